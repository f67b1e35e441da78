#include "planning/scale_up/group_selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "messages/model/sorting.hpp"
#include "planning/scale_up/balancing.hpp"
#include "planning/scale_up/binpack_estimate.hpp"
#include "planning/scale_up/scale_up_review.hpp"
#include "planning/templates/node_template.hpp"
#include "planning/templates/probation.hpp"
#include "planning/templates/probes.hpp"

namespace nodetide {

struct GroupSelector::TrialPacking {
  Cluster& cluster;
  std::deque<Host>& hosts;
  LimitUsage& allowance;
  // New nodes go to the smallest of these that takes the pod.
  std::vector<CandidateGroup*> sources;
  OnPlaced placed;
  HostRow opened;
};

namespace {

// Starting on a shape costs an offer about as much as placing this many pods.
constexpr std::int64_t shape_cost = 10;

// Adds what does not depend on how the pods were packed.
Option complete(Option option, const CandidateGroup& candidate) {
  option.group = candidate.view->group->id;
  option.priority = candidate.priority;
  option.price = price_of(*candidate.view);
  const auto idle_share = [&](double requested, std::int64_t capacity) {
    return capacity > 0 && option.nodes > 0 ? 1 - requested / (static_cast<double>(capacity) * option.nodes) : 0;
  };
  const Resources& capacity = candidate.view->node_template->node.capacity;
  option.waste =
      idle_share(option.millicores, capacity.millicores) + idle_share(option.memory_bytes, capacity.memory_bytes);
  return option;
}

const CandidateGroup::Match* match_for(const CandidateGroup& candidate, const Demand& demand) {
  const auto found = std::ranges::lower_bound(candidate.matches, &demand, {}, &CandidateGroup::Match::demand);
  return found != candidate.matches.end() && found->demand == &demand ? &*found : nullptr;
}

// Whether the expanders that judge the group itself, and not its packing, see no difference.
bool rank_alike(const CandidateGroup& one, const CandidateGroup& other, const std::vector<Expander>& expanders) {
  return std::ranges::none_of(expanders, [&](Expander expander) {
    return (expander == Expander::Priority && one.priority != other.priority) ||
           (expander == Expander::Price && price_of(*one.view) != price_of(*other.view));
  });
}

}  // namespace

bool GroupSelector::ran_out_of_work(const Demand& demand) const {
  return demand.work > work_budget && trails_[index_of(demand)].progressed;
}

std::optional<Reason> GroupSelector::no_room(const CandidateGroup& candidate, const LimitUsage& allowance) const {
  const Group& group = *candidate.view->group;
  if (candidate.size >= group.max_size) {
    return Reason{Cause::GroupAtMaximum, fmt::format("it is at its maximum size of {}", group.max_size)};
  }
  if (const int most = settings_.growth.max_nodes_per_scale_up; most > 0 && candidate.added >= most) {
    return Reason{Cause::WorkBudgetSpent,
                  fmt::format("one step adds at most {} nodes (--max-nodes-per-scaleup)", most)};
  }
  if (std::optional<Reason> limit = allowance.totals.exceeded_by(&candidate.view->node_template->node)) return limit;
  return allowance.shares.exceeded_by(group.id);
}

bool GroupSelector::is_open(const CandidateGroup::Match& match) const {
  const Demand& demand = *match.demand;
  return demand.shape->priority == priority_ && match.stage() <= stage_ && !demand.waiting().empty() &&
         demand.awaits_probe.empty() && !ran_out_of_work(demand);
}

void GroupSelector::run(std::vector<Demand>& demands) {
  demands_ = demands;
  trails_.resize(demands.size());
  const auto is_planned = [](const Host& host) { return host.kind == Host::Kind::Planned; };
  first_planned_ =
      static_cast<std::size_t>(std::ranges::find_if(projected_.hosts, is_planned) - projected_.hosts.begin());
  std::set<CandidateGroup::Match::Stage> stages;
  for (const CandidateGroup& candidate : candidates_) {
    for (const CandidateGroup::Match& match : candidate.matches) stages.insert(match.stage());
  }
  // Higher priorities shop first, so that a limit is never spent on less important pods.
  for (auto first = demands.begin(); first != demands.end();) {
    priority_ = first->shape->priority;
    const auto last =
        std::find_if(first, demands.end(), [&](const Demand& d) { return d.shape->priority != priority_; });
    const std::span<Demand> tier(first, last);
    first = last;
    for (Demand& demand : tier) top_up(demand);
    for (const CandidateGroup::Match::Stage& stage : stages) {
      stage_ = stage;
      await_arriving_probes(true);
      shop(tier);
    }
    // A group at its maximum makes no offer, though its nodes may be on their way.
    await_arriving_probes(false);
  }
  share_planned_probes();
}

void GroupSelector::shop(std::span<Demand> tier) {
  for (CandidateGroup& candidate : candidates_) candidate.option = candidate.estimate = std::nullopt;
  const auto count_waiting = [&] {
    std::size_t pods = 0;
    for (const Demand& demand : tier) pods += demand.waiting().size();
    return pods;
  };
  std::size_t sketched = count_waiting();
  while (CandidateGroup* chosen = pick()) {
    if (!buy_from(*chosen)) continue;
    for (Demand& demand : tier) top_up(demand);
    // A spread over zones takes many rounds, which differ little.
    if (const std::size_t waiting = count_waiting(); waiting <= sketched / 4) {
      sketched = waiting;
      for (CandidateGroup& candidate : candidates_) candidate.estimate.reset();
    }
  }
}

ShareTotals GroupSelector::wish(std::vector<Demand>& demands) {
  ShareTotals& wished = wished_.emplace(allowance_.shares);
  placed_ = [](Host&, Pods) {};
  run(demands);
  wished.keep_highest(allowance_.shares);
  return wished;
}

// Uses what room the nodes bought so far have left. They may also have opened a zone for a spread.
void GroupSelector::top_up(Demand& demand) {
  if (demand.waiting().empty() || ran_out_of_work(demand) || first_planned_ == projected_.hosts.size()) return;
  while (hosts_.size() < projected_.hosts.size()) hosts_.add(projected_.hosts[hosts_.size()]);
  Trail& trail = trails_[index_of(demand)];
  const std::size_t from = std::max(trail.searched, depends_on_topology(*demand.shape) ? 0 : first_planned_);
  trail.searched = hosts_.size();
  if (trail.relenting.empty() && hosts_.next(from, demand.shape->requests) == hosts_.size()) return;
  Packer packer(projected_.cluster, demand.waiting(), placed_, demand.work);
  for (Host* host : trail.relenting) packer.fill(*host);
  fill_certain(packer, hosts_, from, demand);
  packer.retry();
  trail.relenting = std::move(packer.relenting);
  note_progress(demand, packer.placed());
}

void GroupSelector::note_progress(Demand& demand, std::size_t pods) {
  if (pods == 0) return;
  demand.placed += pods;
  Trail& trail = trails_[index_of(demand)];
  trail.progressed = trail.changed = progressed_since_offers_ = true;
}

void GroupSelector::withdraw_stale_offers() {
  if (!std::exchange(progressed_since_offers_, false)) return;
  const auto is_affected = [&](const CandidateGroup::Match& match) {
    return trails_[index_of(*match.demand)].changed || (is_open(match) && depends_on_topology(*match.demand->shape));
  };
  for (CandidateGroup& candidate : candidates_) {
    if (candidate.option && std::ranges::any_of(candidate.matches, is_affected)) candidate.option.reset();
    std::erase_if(candidate.matches,
                  [](const CandidateGroup::Match& match) { return match.demand->waiting().empty(); });
  }
  for (Trail& trail : trails_) trail.changed = false;
}

// The groups that may have something to offer. Adds to `cost` until that is past the budget.
std::vector<CandidateGroup*> GroupSelector::find_bidders(std::int64_t& cost) {
  std::vector<CandidateGroup*> bidders;
  for (CandidateGroup& candidate : candidates_) {
    if ((candidate.option && candidate.option->pods == 0) || no_room(candidate, allowance_)) continue;
    bool any_open = false;
    for (const CandidateGroup::Match& match : candidate.matches) {
      if (!is_open(match)) continue;
      any_open = true;
      if (candidate.option || cost > offer_budget) break;
      cost += shape_cost + std::ssize(match.demand->waiting());
    }
    if (any_open) bidders.push_back(&candidate);
  }
  return bidders;
}

// Null once no group has anything to offer.
CandidateGroup* GroupSelector::pick() {
  withdraw_stale_offers();
  std::int64_t cost = 0;
  const std::vector<CandidateGroup*> bidders = find_bidders(cost);
  if (bidders.size() == 1) return bidders.front();
  // A wish is made of the offers themselves.
  const bool sketches = cost > offer_budget && !wished_;
  std::vector<const Option*> options;
  for (CandidateGroup* bidder : bidders) {
    std::optional<Option>& bid = sketches ? bidder->estimate : bidder->option;
    if (!bid) bid = sketches ? make_estimate(*bidder) : make_offer(*bidder);
    if (sketches || bid->pods > 0) options.push_back(&*bid);
  }
  if (options.empty()) return nullptr;
  const GroupId& winner = choose(std::move(options), settings_.growth.expanders, random_).group;
  return *std::ranges::find(bidders, winner,
                            [](const CandidateGroup* s) -> const GroupId& { return s->view->group->id; });
}

// False if the group turns out to take no pod.
bool GroupSelector::buy_from(CandidateGroup& chosen) {
  TrialPacking trial_packing{projected_.cluster, projected_.hosts, allowance_, peers_of(chosen), placed_};
  // A group that has won without an offer must not buy through its peers what it could not hold itself.
  if (trial_packing.sources.size() > 1 && !chosen.option) chosen.option = make_offer(chosen);
  if (chosen.option && chosen.option->pods == 0) return false;
  // A node that is bought for other pods serves as the probe too.
  for (const bool probes : {false, true}) {
    for (const CandidateGroup::Match& match : chosen.matches) {
      if (match.needs_probe != probes || !is_open(match)) continue;
      // The pods that were just placed may have opened room that already exists.
      if (trial_packing.opened.size() > 0 && depends_on_topology(*match.demand->shape)) top_up(*match.demand);
      if (is_open(match)) note_progress(*match.demand, pack(trial_packing, *match.demand));
    }
  }
  if (trial_packing.opened.size() > 0) return true;
  // It is not asked again until something changes, so the rounds always end.
  chosen.option = Option{};
  return false;
}

Option GroupSelector::make_offer(const CandidateGroup& candidate) {
  Option option;
  Cluster cluster = projected_.cluster;
  std::deque<Host> hosts;
  LimitUsage allowance = allowance_;
  CandidateGroup trial{.view = candidate.view, .size = candidate.size, .added = candidate.added};
  TrialPacking trial_packing{cluster, hosts, allowance, {&trial}, [](Host&, Pods) {}};
  for (const CandidateGroup::Match& match : candidate.matches) {
    const auto pods = static_cast<int>(is_open(match) ? pack(trial_packing, *match.demand) : 0);
    option.pods += pods;
    add_requests(option, match.demand->shape->requests, pods);
  }
  if (wished_) wished_->keep_highest(allowance.shares);
  option.nodes = static_cast<int>(trial_packing.opened.size());
  return complete(std::move(option), candidate);
}

Option GroupSelector::make_estimate(const CandidateGroup& candidate) const {
  const auto sketch_onto = [&](int most_nodes) {
    BinpackEstimate estimate(candidate.empty, most_nodes);
    for (const CandidateGroup::Match& match : candidate.matches) {
      if (is_open(match)) estimate.add(*match.demand);
    }
    return complete(estimate.option(), candidate);
  };
  Option option = sketch_onto(candidate.view->group->max_size - candidate.size);
  LimitUsage allowance = allowance_;
  CandidateGroup trial{.view = candidate.view, .size = candidate.size, .added = candidate.added};
  for (int nodes = 0; nodes < option.nodes; ++nodes, ++trial.added) {
    if (no_room(trial, allowance)) return sketch_onto(nodes);
    allowance.add(*candidate.view);
  }
  return option;
}

std::vector<CandidateGroup*> GroupSelector::peers_of(CandidateGroup& chosen) {
  std::vector<CandidateGroup*> peers{&chosen};
  if (!settings_.balance.enabled) return peers;
  for (CandidateGroup& other : candidates_) {
    if (&other == &chosen || !rank_alike(chosen, other, settings_.growth.expanders)) continue;
    if (!similar(*chosen.view->node_template, *other.view->node_template, settings_.balance)) continue;
    const bool takes_the_same = std::ranges::all_of(chosen.matches, [&](const CandidateGroup::Match& match) {
      const CandidateGroup::Match* twin = match_for(other, *match.demand);
      return !is_open(match) || (twin != nullptr && is_open(*twin));
    });
    if (takes_the_same) peers.push_back(&other);
  }
  return peers;
}

// Returns how many of the demand's waiting pods went onto the basket's nodes, old and new.
std::size_t GroupSelector::pack(TrialPacking& trial_packing, Demand& demand) {
  Packer packer(trial_packing.cluster, demand.waiting(), trial_packing.placed, demand.work);
  // An offer takes the guess for granted, so that the group is judged by how it would pack.
  if (&trial_packing.cluster == &projected_.cluster) {
    fill_certain(packer, trial_packing.opened, 0, demand);
  } else {
    packer.fill(trial_packing.opened);
  }
  for (packer.retry(); !packer.finished(); packer.retry()) {
    // Room that already exists may have opened up too, and `top_up` must try that before more is bought.
    if (packer.placed() > 0 && depends_on_topology(*demand.shape) && trial_packing.sources.size() > 1) break;
    Host* host = open_node(trial_packing, packer.fit, demand);
    if (host == nullptr) break;
    packer.fill(*host);
    trial_packing.opened.add(*host);
  }
  return packer.placed();
}

// True if the group has a node on its way that will show what these pods need to know. They then buy nothing more.
bool GroupSelector::await_probe(const CandidateGroup& source, Demand& demand) {
  const GroupId& group = source.view->group->id;
  const CandidateGroup::Match* match = match_for(source, demand);
  if (match == nullptr || !match->needs_probe || source.added + projected_.arriving(group) == 0) return false;
  demand.awaits_probe = group;
  trails_[index_of(demand)].changed = progressed_since_offers_ = true;
  return true;
}

void GroupSelector::await_arriving_probes(bool volumes_only) {
  for (const CandidateGroup& candidate : candidates_) {
    if (candidate.added + projected_.arriving(candidate.view->group->id) == 0) continue;
    for (const CandidateGroup::Match& match : candidate.matches) {
      if ((volumes_only ? match.guesses_volume : match.needs_probe) && is_open(match) &&
          !try_template(projected_.cluster, *projected_.node_template(*candidate.view), match.demand->shape))
        await_probe(candidate, *match.demand);
    }
  }
}

// Pods that wait for a node which this pass buys for others get what room those have left on one.
void GroupSelector::share_planned_probes() {
  for (Demand& demand : demands_) {
    if (demand.awaits_probe.empty() || projected_.arriving(demand.awaits_probe) > 0) continue;
    if (!std::exchange(trails_[index_of(demand)].probed, true))
      place_on_probe(projected_, demand, demand.awaits_probe, Host::Kind::Planned, placed_);
  }
}

bool GroupSelector::is_guess(const Host& host, const Demand& demand) const {
  if (host.kind == Host::Kind::Present) return false;
  const auto id_of = [](const CandidateGroup& candidate) -> const GroupId& { return candidate.view->group->id; };
  const auto candidate = std::ranges::lower_bound(candidates_, host.group, {}, id_of);
  return candidate != candidates_.end() && id_of(*candidate) == host.group &&
         projected_.needs_probe(*candidate->view, *demand.shape);
}

// Passes over the hosts whose storage is a guess.
void GroupSelector::fill_certain(Packer& packer, HostRow& row, std::size_t from, const Demand& demand) const {
  if (!asks_for_storage(*demand.shape)) {
    packer.fill(row, from);
    return;
  }
  for (std::size_t at = from; !packer.finished(); ++at) {
    at = row.next(at, demand.shape->requests);
    if (at == row.size()) return;
    if (!is_guess(row[at], demand)) packer.fill(row[at]);
  }
}

// Null unless a new node would take one of the demand's pods.
Host* GroupSelector::open_node(TrialPacking& trial_packing, Fit& fit, Demand& demand) {
  if (trial_packing.sources.size() > 1) stable_sort_by(trial_packing.sources, &CandidateGroup::size);
  for (CandidateGroup* source : trial_packing.sources) {
    if (no_room(*source, trial_packing.allowance)) continue;
    const NodeTemplate& node_template = *projected_.node_template(*source->view);
    const NodeName name = projected_.next_name(source->view->group->id);
    fit.add_node(instantiate(node_template, name), node_template.attach_limits);
    const NodeState* state = trial_packing.cluster.find(name);
    // Making a node costs about as much as this many checks.
    demand.work += 50;
    const bool fits = !fit.check(*state);
    const bool premature =
        fits && projected_.has_probation() && relies_on_probation(trial_packing.cluster, *demand.shape, *state->node);
    demand.awaits_probation = demand.awaits_probation || premature;
    if (!fits || premature || await_probe(*source, demand)) {
      fit.drop_node(name);
      if (!demand.awaits_probe.empty()) return nullptr;
      continue;
    }
    if (const CandidateGroup::Match* match = match_for(*source, demand); match != nullptr && match->needs_probe)
      trails_[index_of(demand)].probed = true;
    trial_packing.allowance.add(*source->view);
    ++source->size;
    ++source->added;
    return &trial_packing.hosts.emplace_back(
        Host{.state = state, .kind = Host::Kind::Planned, .group = source->view->group->id, .registered = false});
  }
  return nullptr;
}

}  // namespace nodetide
