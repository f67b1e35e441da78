#include "planning/packing.hpp"

namespace nodetide {

std::size_t place_pods(Cluster& cluster, Fit& fit, Pods pods, std::span<Host* const> hosts, const OnPlaced& placed,
                       std::int64_t& work) {
  std::size_t done = 0;
  std::vector<Host*> relenting;
  const auto fill = [&](Host& host) {
    if (host.needs_preemption && !pods.front()->shape->may_preempt) return;
    while (done < pods.size()) {
      ++work;
      if (const std::optional<Rule> rule = fit.check(*host.state)) {
        if (may_relent(*rule)) relenting.push_back(&host);
        return;
      }
      const NodeName& name = host.name();
      const std::size_t count = fit.place_some(*host.state, pods.subspan(done));
      host.state = cluster.find(name);
      for (const Shared<Pod>& pod : pods.subspan(done, count)) placed(host, pod);
      done += count;
    }
  };
  // A host that spread or affinity rejected may accept a pod once another has been placed elsewhere.
  std::vector<Host*> again;
  while (!hosts.empty() && done < pods.size()) {
    const std::size_t before = done;
    for (auto host = hosts.begin(); host != hosts.end() && done < pods.size(); ++host) fill(**host);
    if (done == before) break;
    again = std::exchange(relenting, {});
    hosts = again;
  }
  return done;
}

bool depends_on_topology(const PodShape& shape) { return !shape.spread.empty() || !shape.affinity.empty(); }

PackingRank packing_rank(const PodShape& shape) {
  const Resources& requests = shape.requests;
  const bool exclusive = !shape.anti_affinity.empty() || !shape.host_ports.empty() || !shape.spread.empty();
  const bool selective = !shape.node_selector.empty() || shape.node_affinity || !shape.claims.empty();
  // Most machines have about 4 GiB for each core.
  const std::int64_t size = requests.millicores + requests.memory_bytes / ((std::int64_t{4} << 30) / 1000);
  // Pods with affinity come last, so that the pods they seek have a place already.
  return {
      -std::int64_t{shape.priority}, !shape.affinity.empty(), requests.other.empty(), !selective, !exclusive, -size};
}

}  // namespace nodetide
