#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/model/text.hpp"
#include "providers/clusterapi/provider.hpp"
#include "providers/clusterapi/scope.hpp"
#include "support/environment.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::clusterapi {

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
  options.api_group = environment_variable("CAPI_GROUP", options.api_group);
  options.api_version = environment_variable("CAPI_VERSION");
  options.default_architecture = environment_variable("CAPI_SCALE_ZERO_DEFAULT_ARCH", options.default_architecture);
  validate(options);
  return options;
}

}  // namespace nodetide::clusterapi
