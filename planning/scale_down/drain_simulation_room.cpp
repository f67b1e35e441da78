#include <algorithm>

#include "planning/capacity/foreseen.hpp"
#include "planning/scale_down/drain_simulation.hpp"
#include "planning/fit/filter_node.hpp"

// The room that is kept for foreseen pods. They are all taken off for each drain, and put back afterwards in the way of
// the scale-up planner. So it will find their room too, and buy nothing back.
namespace nodetide {
namespace {

// After this many, only the pods on the vacated nodes are taken off.
constexpr std::size_t most_lifts = 100'000;

}  // namespace

NodeName DrainSimulation::place_kept(const Shared<Pod>& pod, KeptSearch& search) {
  const PodShape& shape = *pod->shape;
  while (by_name_.size() < scratch_.hosts.size()) by_name_.add(scratch_.hosts[by_name_.size()]);
  if (!search.fit || search.shape != shape.digest) {
    search.fit.emplace(scratch_.cluster, pod->shape);
    search.shape = shape.digest;
    search.from = 0;
  }
  Fit& fit = *search.fit;
  search.from = by_name_.search(depends_on_topology(shape) ? 0 : search.from, by_name_.size(), shape.requests,
                                [&](const Host& host) { return host.is_open_to(shape) && !fit.check(*host.state) && may_keep_(*pod, host); });
  if (search.from == by_name_.size()) return {};
  NodeName node = by_name_[search.from].name();
  scratch_.edit(node, [&] { fit.place(node, pod); });
  return node;
}

void DrainSimulation::take_off(const Reservation& kept) {
  scratch_.edit(kept.node, [&] { scratch_.cluster.remove_pod(kept.node, *kept.pod); });
  note_more_room(kept.node);
}

std::size_t DrainSimulation::keep_room(const KeptRoom& room) {
  may_keep_ = room.may_use;
  KeptSearch search;
  for (const Shared<Pod>& pod : room.pods) {
    if (NodeName node = place_kept(pod, search); !node.empty()) kept_.push_back({pod, std::move(node)});
  }
  return kept_.size();
}

std::vector<std::size_t> DrainSimulation::lift_kept(std::span<const NodeName> vacated, bool pods_move) {
  const auto is_vacated = [&](const Reservation& kept) { return std::ranges::count(vacated, kept.node) > 0; };
  const auto holds_any = [&](const NodeName& node) {
    return std::ranges::any_of(scratch_.cluster.find(node)->pods, [](const auto& pod) { return is_foreseen(*pod); });
  };
  std::vector<std::size_t> lifted;
  const bool all = lifts_ < most_lifts;
  if (kept_.empty() || (!(all && pods_move) && std::ranges::none_of(vacated, holds_any))) return lifted;
  for (std::size_t index = 0; index < kept_.size(); ++index) {
    // It could not be put back on a closed node.
    if (!is_vacated(kept_[index]) && (!all || open_host(kept_[index].node) == nullptr)) continue;
    take_off(kept_[index]);
    lifted.push_back(index);
  }
  lifts_ += lifted.size();
  return lifted;
}

std::optional<Reason> DrainSimulation::settle_kept(const std::vector<std::size_t>& lifted) {
  std::vector<Reservation> placed;
  KeptSearch search;
  for (const std::size_t index : lifted) {
    const Shared<Pod>& pod = kept_[index].pod;
    if (NodeName node = place_kept(pod, search); !node.empty()) {
      placed.push_back({pod, std::move(node)});
      continue;
    }
    for (const Reservation& each : placed) take_off(each);
    return Reason{Cause::RoomKept, "without it, too little room would be left for " + wanted_by(*pod)};
  }
  for (std::size_t position = 0; position < lifted.size(); ++position) kept_[lifted[position]] = placed[position];
  return std::nullopt;
}

void DrainSimulation::restore_kept(const std::vector<std::size_t>& lifted) {
  for (const std::size_t index : lifted) {
    const Reservation& kept = kept_[index];
    scratch_.edit(kept.node, [&] { scratch_.cluster.add_pod(kept.node, kept.pod); });
  }
}

Host* DrainSimulation::find_likely_place(const Fit& fit, const PodShape& shape, const std::vector<std::size_t>& lifted) {
  static const PodShape nothing;
  Host* best = nullptr;
  std::pair<bool, double> worst;
  for (std::size_t at = 0; at < lifted.size();) {
    const NodeName& node = kept_[lifted[at]].node;
    Resources wanted = shape.requests;
    for (; at < lifted.size() && kept_[lifted[at]].node == node; ++at) wanted += kept_[lifted[at]].pod->shape->requests;
    const std::optional<std::size_t> position = scratch_.host_index(node);
    if (!position) continue;
    Host& host = scratch_.hosts[*position];
    // Where it would push a foreseen pod out, and of those the emptiest.
    const std::pair harm(filters::room_for(wanted, *host.state) == 0, share_left(*host.state, nothing));
    if ((best != nullptr && harm < worst) || !host.is_open_to(shape) || fit.check(*host.state)) continue;
    best = &host;
    worst = harm;
  }
  return best;
}

}  // namespace nodetide
