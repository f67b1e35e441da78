#include "providers/azure/paths.hpp"

#include "messages/model/text.hpp"
#include "providers/azure/credentials.hpp"

namespace nodetide::azure {

std::string address(const std::string& path, http::Query query, const char* version) {
  query.emplace_back("api-version", version);
  return path + "?" + http::format_query(query);
}

std::string Paths::subscription(const cloud::Caller& caller) {
  const auto ask = [&] { return own_subscription(config_, caller); };
  return "/subscriptions/" +
         http::escape(config_.subscription.empty() ? facts_.get("subscription", ask) : config_.subscription);
}

std::string Paths::resource_group(const std::string& name, const cloud::Caller& caller) {
  return subscription(caller) + "/resourceGroups/" + http::escape(name);
}

std::string Paths::compute(const cloud::Caller& caller) {
  return resource_group(config_.resource_group, caller) + "/providers/Microsoft.Compute";
}

std::string Paths::scale_set(const std::string& name, const cloud::Caller& caller) {
  return compute(caller) + "/virtualMachineScaleSets/" + http::escape(name);
}

std::string Paths::cluster(const cloud::Caller& caller) {
  const std::string clusters = "/providers/Microsoft.ContainerService/managedClusters/";
  if (!config_.cluster_name.empty() && !config_.cluster_resource_group.empty()) {
    return resource_group(config_.cluster_resource_group, caller) + clusters + http::escape(config_.cluster_name);
  }
  return facts_.get("cluster", [&] {
    const Document group =
        manager_.get(address(resource_group(config_.resource_group, caller), {}, "2021-04-01"), caller);
    const std::vector<std::string_view> parts = split_list(group["managedBy"].text, '/');
    if (parts.size() != 8 || !same(parts[6], "managedClusters")) return std::string();
    return resource_group(std::string(parts[3]), caller) + clusters + http::escape(parts[7]);
  });
}

}  // namespace nodetide::azure
