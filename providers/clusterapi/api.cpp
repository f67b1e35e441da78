#include "providers/clusterapi/api.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "providers/clusterapi/decode.hpp"

namespace nodetide::clusterapi {
namespace {

using kubernetes::path_segment;

std::optional<Api> first_api_serving(kubernetes::Client& client, const std::string& group, const std::string& pinned,
                                     const std::vector<std::string>& kinds, const std::stop_token& stop) {
  const std::string root = "/apis/" + path_segment(group);
  const CallGuard call_guard{.lane = "discovery/" + group + "/" + kinds.front()};
  const auto get = [&](const std::string& path) {
    return client.call({.path = path, .timeout = 10s, .stop = stop}, call_guard);
  };
  try {
    for (const std::string& version : pinned.empty() ? decode_versions(get(root)) : std::vector{pinned}) {
      Api api{group, version, decode_plurals(get(root + "/" + path_segment(version)))};
      if (std::ranges::all_of(kinds, [&](const std::string& kind) { return api.serves(kind); })) return api;
    }
  } catch (const CallError& error) {
    if (error.failure() != CallFailure::NotFound) throw;
  } catch (const InputError& error) {
    throw CallError(CallFailure::Rejected, fmt::format("the reply from {} cannot be read: {}", root, error.what()));
  }
  return std::nullopt;
}

}  // namespace

std::string Api::collection(std::string_view kind, const std::string& namespace_name) const {
  const std::string* plural = plurals.find(kind);
  if (plural == nullptr) throw CallError(CallFailure::NotFound, fmt::format("{}/{} has no {}", group, version, kind));
  return fmt::format("/apis/{}/{}{}/{}", path_segment(group), path_segment(version),
                     namespace_name.empty() ? "" : "/namespaces/" + path_segment(namespace_name),
                     path_segment(*plural));
}

std::string Api::path(const Ref& ref) const {
  return collection(name_of(ref.kind), ref.name.namespace_name) + "/" + path_segment(ref.name.name);
}

Api discover_cluster_api(kubernetes::Client& client, const Options& options, const std::stop_token& stop) {
  std::optional<Api> api =
      first_api_serving(client, options.api_group, options.api_version, {"Machine", "MachineSet"}, stop);
  if (!api) {
    throw CallError(CallFailure::NotFound,
                    fmt::format("the management cluster serves no Machines and MachineSets in {}{}{}; install Cluster "
                                "API there, or check --cloud-config, CAPI_GROUP and CAPI_VERSION",
                                options.api_group, options.api_version.empty() ? "" : "/", options.api_version));
  }
  // Other kinds come and go without mattering here.
  api->plurals.erase_if([](const Labels::Entry& entry) {
    Kind kind{};
    return !parse_name(entry.first, kind);
  });
  return std::move(*api);
}

Api discover_template_api(kubernetes::Client& client, const TemplateKind& kind, const std::stop_token& stop) {
  std::optional<Api> api = first_api_serving(client, kind.api_group, "", {kind.kind}, stop);
  if (!api) throw CallError(CallFailure::NotFound, "the management cluster does not serve this kind");
  api->plurals.erase_if([&](const Labels::Entry& entry) { return entry.first != kind.kind; });
  return std::move(*api);
}

}  // namespace nodetide::clusterapi
