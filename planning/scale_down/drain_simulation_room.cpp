#include <algorithm>

#include "planning/capacity/foreseen.hpp"
#include "planning/fit/filter_node.hpp"
#include "planning/scale_down/drain_simulation.hpp"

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
  search.from = by_name_.search(
      depends_on_topology(shape) ? 0 : search.from, by_name_.size(), shape.requests, [&](const Host& host) {
        return host.is_open_to(shape) && !fit.check(*host.state) && (search.anywhere || may_keep_(*pod, host));
      });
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
    NodeName node = place_kept(pod, search);
    if (KeptSearch wider{.anywhere = true}; node.empty() && room.booked.contains(pod->shape->digest))
      node = place_kept(pod, wider);
    if (!node.empty())
      kept_.push_back({pod, std::move(node)});
    else if (is_spare(*pod->shape) && (lacking_.empty() || lacking_.back()->shape->digest != pod->shape->digest))
      lacking_.push_back(pod);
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

std::optional<Reason> DrainSimulation::settle_kept(const std::vector<std::size_t>& lifted,
                                                   std::vector<Reservation>& placed) {
  KeptSearch search;
  for (const std::size_t index : lifted) {
    const Shared<Pod>& pod = kept_[index].pod;
    NodeName node = place_kept(pod, search);
    if (node.empty())
      return Reason{Cause::RoomKept, "without it, too little room would be left for " + wanted_by(*pod)};
    placed.push_back({pod, std::move(node)});
  }
  return std::nullopt;
}

std::vector<std::vector<std::size_t>> DrainSimulation::rooms_at_risk(const std::vector<std::size_t>& lifted) const {
  constexpr std::size_t most_trials = 6;
  std::vector<std::vector<std::size_t>> rooms(1);
  for (const std::size_t index : lifted) {
    const bool is_other_shape =
        !rooms.back().empty() && kept_[rooms.back().back()].pod->shape->digest != kept_[index].pod->shape->digest;
    if (is_other_shape && rooms.size() < most_trials) rooms.emplace_back();
    rooms.back().push_back(index);
  }
  return rooms;
}

std::optional<Reason> DrainSimulation::find_lacking_room(std::span<const NodeName> vacated) {
  for (const Shared<Pod>& pod : lacking_) {
    const Fit fit(scratch_.cluster, pod->shape);
    const auto takes_it = [&](const NodeName& node) {
      const NodeState* host = open_host(node);
      return host != nullptr && !fit.check(*host);
    };
    if (std::ranges::any_of(vacated, takes_it))
      return Reason{Cause::RoomKept, "without it, too little room would be left for " + wanted_by(*pod)};
  }
  return std::nullopt;
}

void DrainSimulation::restore_kept(const std::vector<std::size_t>& lifted) {
  for (const std::size_t index : lifted) {
    const Reservation& kept = kept_[index];
    scratch_.edit(kept.node, [&] { scratch_.cluster.add_pod(kept.node, kept.pod); });
  }
}

Host* DrainSimulation::find_likely_place(const Fit& fit, const PodShape& shape,
                                         const std::vector<std::size_t>& at_risk) {
  static const PodShape nothing;
  Host* best = nullptr;
  std::pair<bool, double> worst;
  for (std::size_t at = 0; at < at_risk.size();) {
    const NodeName& node = kept_[at_risk[at]].node;
    Resources wanted = shape.requests;
    for (; at < at_risk.size() && kept_[at_risk[at]].node == node; ++at)
      wanted += kept_[at_risk[at]].pod->shape->requests;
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
