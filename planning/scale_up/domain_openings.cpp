#include "planning/scale_up/domain_openings.hpp"

namespace nodetide {

void DomainOpenings::note_place(Cluster& cluster, const Shared<PodShape>& shape, const Node& node) {
  if (shape->spread.empty() || !shapes_.insert(shape->digest).second) return;
  for (const SpreadConstraint& constraint : shape->spread) {
    // Where each node is a domain, every new node opens one.
    const std::string* domain = node.labels.find(constraint.topology_key);
    if (domain == nullptr || *domain == node.name.value) continue;
    const SpreadScope scope(shape, constraint);
    if (!counts_.contains(scope.digest())) counts_.emplace(scope.digest(), Count{scope, cluster.count_domains(scope)});
  }
}

bool DomainOpenings::find_openers(Cluster& cluster, const std::deque<Host>& hosts, std::set<GroupId>& openers) const {
  const std::size_t before = openers.size();
  for (const auto& [digest, count] : counts_) {
    if (cluster.count_domains(count.scope) <= count.domains) continue;
    std::set<std::string> open;
    for (const Host& host : hosts) {
      const std::string* domain = count.scope.domain_of(*host.state->node);
      if (domain == nullptr || *domain == host.name().value) continue;
      if (open.insert(*domain).second && host.kind == Host::Kind::Planned) openers.insert(host.group);
    }
  }
  return openers.size() > before;
}

}  // namespace nodetide
