#include "planning/scale_down/drain_simulation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/sorting.hpp"
#include "planning/cluster/projected_cluster.hpp"
#include "planning/fit/filter_affinity.hpp"
#include "planning/fit/filter_node.hpp"
#include "planning/templates/node_template.hpp"

namespace nodetide {
namespace {

// Nodes that their group may take away, or that have not started.
std::vector<NodeName> unreliable_nodes(const Snapshot& snapshot) {
  std::vector<NodeName> nodes;
  for (const auto& [id, view] : snapshot.groups) {
    const bool rolling = view->group->rolling.holds();
    const bool about_to_shrink = !rolling && view->staying > view->group->target;
    for (const Member& member : view->members) {
      if (member.standing != MachineState::Running || about_to_shrink || (rolling && member.outdated))
        nodes.push_back(member.node);
    }
  }
  std::ranges::sort(nodes);
  return nodes;
}

// Pods that seek each other cannot leave their domain, even all at once: each replacement is drawn to those that have
// yet to go. `moving` have been taken off the cluster.
Shared<PodShape> shape_to_move(const Shared<Pod>& pod, const std::vector<Shared<Pod>>& moving, const Node& from,
                               const Cluster& cluster) {
  if (pod->shape->affinity.empty() || pod->node.empty()) return pod->shape;
  const filters::AffinityFilter affinity(cluster, *pod->shape);
  const auto is_anchor = [&](const Shared<Pod>& other) {
    return other->uid != pod->uid && !other->node.empty() && affinity.attracted_to(*other->shape);
  };
  if (!affinity.is_first() || std::ranges::none_of(moving, is_anchor)) return pod->shape;
  PodShape tied = *pod->shape;
  // Its spread still counts the domains that it cannot reach.
  for (SpreadConstraint& constraint : tied.spread) constraint.honor_affinity = false;
  for (const AffinityTerm& term : pod->shape->affinity) {
    if (const std::string* domain = from.labels.find(term.topology_key))
      filters::restrict_to(tied, {{{.labels = {{term.topology_key, Operator::In, {*domain}}}}}});
  }
  return seal(std::move(tied));
}

Reason no_place(const Pod& pod, bool own) {
  if (own) return {Cause::NoPlaceForPod, fmt::format("pod {} fits on no other node that stays", pod.id().text())};
  if (pod.node.empty())
    return {Cause::NeededByPendingPod, fmt::format("pending pod {} needs its room", pod.id().text())};
  return {Cause::NeededByPendingPod, "its room is promised to pod " + pod.id().text()};
}

}  // namespace

DrainSimulation::DrainSimulation(const Snapshot& snapshot, const std::set<NodeName>& leaving, Time now)
    : cluster_(snapshot.cluster), now_(now) {
  const std::vector<NodeName> shared_with_expendable = drop_expendable_pods(cluster_, snapshot);
  for (const NodeName& name : leaving) taint(name);
  const std::vector<NodeName> unreliable = unreliable_nodes(snapshot);
  std::vector<std::size_t> order;
  for (const auto& [name, state] : cluster_.nodes()) {
    const Node* node = state->node.get();
    if (node == nullptr || !node->ready || node->deleting || node->marks.cordoned || node->marks.deletion_taint)
      continue;
    if (node->doubt || std::ranges::binary_search(unreliable, name)) continue;
    order.push_back(destinations_.size());
    destinations_.push_back({name, &*state, true, std::ranges::binary_search(shared_with_expendable, name)});
  }
  set_order(std::move(order), destinations_.size());
}

void DrainSimulation::set_order(std::vector<std::size_t> order, std::size_t lasting) {
  order_ = std::move(order);
  lasting_ = lasting;
  cursor_ = 0;
  room_ = RoomTree(order_.size());
  for (std::size_t position = 0; position < order_.size(); ++position) {
    Destination& next = destinations_[order_[position]];
    next.position = position;
    if (next.open) room_.set(position, next.state);
  }
}

DrainSimulation::Destination* DrainSimulation::destination(const NodeName& name) {
  const auto at = std::ranges::lower_bound(destinations_, name, {}, &Destination::name);
  return at != destinations_.end() && at->name == name ? &*at : nullptr;
}

void DrainSimulation::refresh(Destination& changed) {
  changed.state = cluster_.find(changed.name);
  room_.set(changed.position, changed.open ? changed.state : nullptr);
}

void DrainSimulation::refresh(const NodeName& name) {
  if (Destination* found = destination(name)) refresh(*found);
}

void DrainSimulation::rank_destinations(const std::map<NodeName, int>& ranks) {
  std::vector<std::pair<int, std::size_t>> ranked;
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < destinations_.size(); ++index) {
    const auto rank = ranks.find(destinations_[index].name);
    if (rank == ranks.end())
      order.push_back(index);
    else
      ranked.emplace_back(rank->second, index);
  }
  std::ranges::sort(ranked);
  for (const auto& [rank, index] : ranked) order.push_back(index);
  set_order(std::move(order), destinations_.size() - ranked.size());
}

void DrainSimulation::close(const NodeName& node) {
  if (Destination* found = destination(node)) found->open = false;
  refresh(node);
}

// The node as a removal leaves it while its pods are rescheduled.
void DrainSimulation::taint(const NodeName& name) {
  const NodeState* state = cluster_.find(name);
  if (state == nullptr) return;
  Node node = *state->node;
  NodeMarks marks = node.marks;
  marks.deletion_taint = now_;
  apply_marks(node, marks);
  cluster_.put_node(share(std::move(node)));
  refresh(name);
}

void DrainSimulation::charge(const NodeName& node, const Shared<Pod>& pod) {
  cluster_.add_pod(node, pod);
  guests_[node].push_back(pod);
  refresh(node);
}

DrainSimulation::Destination* DrainSimulation::find_place(const Fit& fit, const PodShape& shape,
                                                          const NodeName& preferred) {
  const auto takes = [&](const Destination& d) {
    return d.open && (shape.may_preempt || !d.needs_preemption) && !fit.check(*d.state);
  };
  if (Destination* first = preferred.empty() ? nullptr : destination(preferred); first != nullptr && takes(*first))
    return first;
  for (const auto& [from, end] :
       {std::pair(cursor_, lasting_), std::pair(std::size_t{0}, cursor_), std::pair(lasting_, order_.size())}) {
    for (std::size_t at = room_.next(from, shape.requests); at < end; at = room_.next(at + 1, shape.requests)) {
      if (!takes(destinations_[order_[at]])) continue;
      if (at < lasting_) cursor_ = at;
      return &destinations_[order_[at]];
    }
  }
  return nullptr;
}

void DrainSimulation::settle(const Shared<Pod>& pod, const NodeName& preferred) {
  const Destination* place = find_place(Fit(cluster_, pod->shape, Fit::Subject::Replacement), *pod->shape, preferred);
  if (place != nullptr) charge(place->name, pod);
}

void DrainSimulation::undo(const NodeName& node, const NodeState& before, const std::vector<Reservation>& made) {
  for (const Reservation& reservation : made) {
    cluster_.remove_pod(reservation.node, *reservation.pod);
    guests_[reservation.node].pop_back();
    refresh(reservation.node);
  }
  cluster_.put_node(before.node);
  for (const Shared<Pod>& pod : before.pods) {
    cluster_.remove_pod(node, *pod);
    cluster_.add_pod(node, pod);
  }
  refresh(node);
}

DrainSimulation::Moves DrainSimulation::vacate(const NodeName& node, std::vector<Shared<Pod>> pods,
                                               const std::vector<Reservation>& earlier) {
  const NodeState before = *cluster_.find(node);
  Destination* self = destination(node);
  const bool was_open = self != nullptr && std::exchange(self->open, false);
  const std::vector<Shared<Pod>> guests = std::exchange(guests_[node], {});
  pods.insert(pods.end(), guests.begin(), guests.end());
  stable_sort_by(pods, [](const Shared<Pod>& pod) { return packing_rank(*pod->shape); });
  taint(node);
  for (const Shared<Pod>& pod : pods) cluster_.remove_pod(node, *pod);
  refresh(node);

  Moves moves;
  std::optional<Fit> fit;
  Digest fitted;
  for (const Shared<Pod>& pod : pods) {
    if (!fit || fitted != pod->shape->digest) {
      fit.emplace(cluster_, shape_to_move(pod, pods, *before.node, cluster_),
                  pod->node.empty() ? Fit::Subject::Pod : Fit::Subject::Replacement);
      fitted = pod->shape->digest;
    }
    const auto kept = std::ranges::find(earlier, pod->uid, [](const Reservation& r) { return r.pod->uid; });
    Destination* place = find_place(*fit, *pod->shape, kept != earlier.end() ? kept->node : NodeName());
    if (place == nullptr) {
      fit.reset();
      if (self != nullptr) self->open = was_open;
      undo(node, before, moves.reservations);
      guests_[node] = guests;
      return {.failure = no_place(*pod, pod->node == node)};
    }
    fit->place(place->name, pod);
    refresh(*place);
    guests_[place->name].push_back(pod);
    moves.reservations.push_back({pod, place->name});
  }
  std::erase_if(moves.reservations, [&](const Reservation& r) { return r.pod->node != node; });
  return moves;
}

std::map<NodeName, std::vector<Reservation>> DrainSimulation::places() const {
  std::map<NodeName, std::vector<Reservation>> by_origin;
  for (const auto& [host, pods] : guests_) {
    for (const Shared<Pod>& pod : pods) by_origin[pod->node].push_back({pod, host});
  }
  return by_origin;
}

}  // namespace nodetide
