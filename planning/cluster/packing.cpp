#include "planning/cluster/packing.hpp"

namespace nodetide {

void HostRow::add(Host& host) {
  room_.set(hosts_.size(), host.state);
  hosts_.push_back(&host);
}

std::size_t HostRow::next(std::size_t from, const Resources& requests) {
  // The tree may promise room that has gone since, so each find is confirmed.
  for (std::size_t at = room_.next(from, requests); at < hosts_.size();) {
    room_.set(at, hosts_[at]->state);
    if (const std::size_t found = std::exchange(at, room_.next(at, requests)); found == at) return at;
  }
  return hosts_.size();
}

void Packer::fill(Host& host) {
  if (host.needs_preemption && !pods_.front()->shape->may_preempt) return;
  while (!finished()) {
    ++work_;
    if (const std::optional<Rule> rule = fit.check(*host.state)) {
      if (may_relent(*rule)) relenting.push_back(&host);
      return;
    }
    const Fit::Placed placed = fit.place_some(*host.state, pods_.subspan(placed_));
    host.state = placed.node;
    placed_ += placed.pods.size();
    on_placed_(host, placed.pods);
  }
}

void Packer::fill(HostRow& row, std::size_t from) {
  const Resources& requests = pods_.front()->shape->requests;
  for (std::size_t at = from; !finished(); ++at) {
    at = row.next(at, requests);
    if (at == row.size()) return;
    fill(row[at]);
  }
}

void Packer::retry() {
  while (std::exchange(placed_at_retry_, placed_) != placed_ && !finished()) {
    for (Host* host : std::exchange(relenting, {})) fill(*host);
  }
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
