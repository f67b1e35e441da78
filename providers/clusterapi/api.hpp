#pragma once

#include <stop_token>
#include <string>

#include "providers/clusterapi/objects.hpp"
#include "providers/clusterapi/provider.hpp"

namespace nodetide::clusterapi {

// One version of an API group, as the server offers it.
struct Api {
  std::string group;
  std::string version;
  // By kind.
  Labels plurals;

  [[nodiscard]] bool serves(std::string_view kind) const { return plurals.contains(kind); }
  // An empty `namespace_name` means every namespace. Throws CallError (NotFound) for a kind that is not served.
  [[nodiscard]] std::string collection(std::string_view kind, const std::string& namespace_name) const;
  [[nodiscard]] std::string path(const Ref& ref) const;
  bool operator==(const Api&) const = default;
};

// Each takes the first version that serves what is needed, and throws CallError if there is none.
Api discover_cluster_api(kubernetes::Client& client, const Options& options, const std::stop_token& stop);
Api discover_template_api(kubernetes::Client& client, const TemplateKind& kind, const std::stop_token& stop);

}  // namespace nodetide::clusterapi
