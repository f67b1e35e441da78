#include "providers/gce/blue_green.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "providers/gce/compute.hpp"
#include "support/log.hpp"

namespace nodetide::gce {
namespace {

// From gke-CLUSTER-POOL-HASH-grp, all before the hash. Empty for any other name.
std::string_view name_stem(std::string_view name) {
  constexpr std::string_view suffix = "-grp";
  if (!name.ends_with(suffix)) return {};
  name.remove_suffix(suffix.size());
  return name.substr(0, name.rfind('-') + 1);
}

// Empty if the template does not say enough.
std::string node_pool_path(const Manager& manager, const InstanceTemplate& from) {
  const std::string pool = from.node_pool();
  if (!is_name(from.cluster.location) || !is_name(from.cluster.name) || !is_name(pool)) return {};
  return fmt::format("projects/{}/locations/{}/clusters/{}/nodePools/{}", manager.name.zone.project,
                     from.cluster.location, from.cluster.name, pool);
}

BlueGreenUpgrade upgrade_in(const Document& node_pool) {
  if (!node_pool["name"].present()) throw CallError(CallFailure::Uncertain, "GKE's reply is no node pool");
  const Document& info = node_pool["updateInfo"]["blueGreenInfo"];
  if (info.children.empty()) return {};
  const bool rollback = info["phase"].text.starts_with("ROLLBACK");
  BlueGreenUpgrade upgrade{.why = rollback ? "GKE is rolling back a blue-green upgrade of its node pool"
                                           : "GKE is running a blue-green upgrade of its node pool"};
  for (const Document& url : info[rollback ? "greenInstanceGroupUrls" : "blueInstanceGroupUrls"].children) {
    if (std::optional<GroupName> name = GroupName::parse(url.text)) upgrade.outgoing.insert(std::move(*name));
  }
  return upgrade;
}

}  // namespace

std::vector<Manager> namesakes(const Manager& manager, const std::vector<Manager>& in_zone) {
  const std::string_view stem = name_stem(manager.name.name);
  std::vector<Manager> found;
  if (stem.empty()) return found;
  std::ranges::copy_if(in_zone, std::back_inserter(found), [&](const Manager& other) {
    return other.name != manager.name && name_stem(other.name.name) == stem;
  });
  return found;
}

BlueGreenUpgrade BlueGreenUpgrade::infer(const Manager& manager, const std::vector<Manager>& siblings) {
  if (siblings.empty()) return {};
  BlueGreenUpgrade upgrade{.why =
                               "its node pool has two groups in one zone, as in a blue-green upgrade; with the "
                               "permission container.clusters.get nodetide could tell"};
  if (std::ranges::any_of(siblings, [&](const Manager& other) { return other.created > manager.created; })) {
    upgrade.outgoing.insert(manager.name);
  }
  return upgrade;
}

void BlueGreenUpgrade::apply(const GroupName& name, Group& group) const {
  if (why.empty()) return;
  group.rolling = Impediment(why);
  // A project has both an id and a number, and a node pool lies in one project.
  const auto is_this = [&](const GroupName& other) {
    return other.name == name.name && other.zone.name == name.zone.name;
  };
  if (std::ranges::none_of(outgoing, is_this)) return;
  group.cannot_grow = Impediment("it is on the outgoing side of a blue-green upgrade");
  for (Machine& machine : group.machines) machine.outdated = true;
}

std::optional<BlueGreenUpgrade> NodePools::read(const Manager& manager, const InstanceTemplate& from,
                                                const cloud::Caller& caller) {
  const std::string path = node_pool_path(manager, from);
  if (endpoint_.empty() || path.empty()) return std::nullopt;
  std::optional<BlueGreenUpgrade> upgrade;
  try {
    call_.attempt(path, [&] {
      const http::Reply reply =
          bearer_.send(caller.within(cloud::optional_call_timeout), {.url = endpoint_ + "/v1/" + path});
      if (!reply.ok()) throw api_error(reply, "GKE", path);
      upgrade = upgrade_in(json_reply(reply.body, "a node pool"));
    });
  } catch (const CallError& error) {
    // Throttling is ignored too: GKE's quota is separate from Compute Engine's, and an upgrade can also be inferred
    // from the groups.
    log::debug("a node pool could not be read", {{"pool", path}, {"error", error.what()}});
  }
  return upgrade;
}

std::optional<BlueGreenUpgrade> NodePools::recall(const Manager& manager, const InstanceTemplate& from,
                                                  std::size_t namesake_count, const cloud::Caller& caller) {
  return recent_.get(fmt::format("{} {}", node_pool_path(manager, from), namesake_count),
                     [&] { return read(manager, from, caller); });
}

}  // namespace nodetide::gce
