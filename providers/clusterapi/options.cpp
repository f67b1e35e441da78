#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "messages/text.hpp"
#include "providers/clusterapi/provider.hpp"
#include "providers/clusterapi/scope.hpp"
#include "providers/clusterapi/syntax.hpp"

namespace nodetide::clusterapi {
namespace {

void override_from(const char* variable, std::string& value) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  if (text != nullptr && !trim(text).empty()) value = trim(text);
}

}  // namespace

void validate(const Options& options) {
  const Scope parsed(options.auto_discovery);
  const auto require = [](bool valid, std::string_view variable, std::string_view value, std::string_view wanted) {
    if (valid) return;
    throw InputError(fmt::format("the environment variable {} is {}; set it to {}", variable, excerpt(value), wanted));
  };
  require(is_dns_name(options.api_group, true), "CAPI_GROUP", options.api_group,
          "an API group such as cluster.x-k8s.io");
  require(options.api_version.empty() || is_dns_name(options.api_version, false), "CAPI_VERSION", options.api_version,
          "a version such as v1beta2");
  constexpr std::array<std::string_view, 4> architectures = {"amd64", "arm64", "ppc64le", "s390x"};
  require(std::ranges::find(architectures, options.default_architecture) != architectures.end(),
          "CAPI_SCALE_ZERO_DEFAULT_ARCH", options.default_architecture, "amd64, arm64, ppc64le or s390x");
}

Options read_options(std::vector<std::string> auto_discovery) {
  Options options{.auto_discovery = std::move(auto_discovery)};
  override_from("CAPI_GROUP", options.api_group);
  override_from("CAPI_VERSION", options.api_version);
  override_from("CAPI_SCALE_ZERO_DEFAULT_ARCH", options.default_architecture);
  validate(options);
  return options;
}

}  // namespace nodetide::clusterapi
