#include "planning/shopping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "messages/sorting.hpp"
#include "planning/balancing.hpp"
#include "planning/node_template.hpp"
#include "planning/probation.hpp"
#include "planning/probes.hpp"
#include "planning/purchase_review.hpp"
#include "planning/sketch.hpp"

namespace nodetide {

struct Shopping::Basket {
  Cluster& cluster;
  std::deque<Host>& hosts;
  Allowance& allowance;
  // New nodes go to the smallest of these that takes the pod.
  std::vector<Supplier*> sources;
  OnPlaced placed;
  HostRow opened;
};

namespace {

// Starting on a shape costs an offer about as much as placing this many pods.
constexpr std::int64_t shape_cost = 10;

// Adds what does not depend on how the pods were packed.
Option complete(Option option, const Supplier& supplier) {
  option.group = supplier.view->group->id;
  option.priority = supplier.priority;
  option.price = price_of(*supplier.view);
  const auto idle_share = [&](double requested, std::int64_t capacity) {
    return capacity > 0 && option.nodes > 0 ? 1 - requested / (static_cast<double>(capacity) * option.nodes) : 0;
  };
  const Resources& capacity = supplier.view->blueprint->node.capacity;
  option.waste =
      idle_share(option.millicores, capacity.millicores) + idle_share(option.memory_bytes, capacity.memory_bytes);
  return option;
}

const Supplier::Match* match_for(const Supplier& supplier, const Demand& demand) {
  const auto found = std::ranges::lower_bound(supplier.matches, &demand, {}, &Supplier::Match::demand);
  return found != supplier.matches.end() && found->demand == &demand ? &*found : nullptr;
}

// Whether the expanders that judge the group itself, and not its packing, see no difference.
bool rank_alike(const Supplier& one, const Supplier& other, const std::vector<Expander>& expanders) {
  return std::ranges::none_of(expanders, [&](Expander expander) {
    return (expander == Expander::Priority && one.priority != other.priority) ||
           (expander == Expander::Price && price_of(*one.view) != price_of(*other.view));
  });
}

}  // namespace

bool Shopping::ran_out_of_work(const Demand& demand) const {
  return demand.work > work_budget && trails_[index_of(demand)].progressed;
}

std::optional<Reason> Shopping::no_room(const Supplier& supplier, const Allowance& allowance) const {
  const Group& group = *supplier.view->group;
  if (supplier.size >= group.max_size) {
    return Reason{Cause::GroupAtMaximum, fmt::format("it is at its maximum size of {}", group.max_size)};
  }
  if (const int most = settings_.growth.max_nodes_per_scale_up; most > 0 && supplier.added >= most) {
    return Reason{Cause::WorkBudgetSpent,
                  fmt::format("one step adds at most {} nodes (--max-nodes-per-scaleup)", most)};
  }
  if (std::optional<Reason> limit = allowance.totals.exceeded_by(&supplier.view->blueprint->node)) return limit;
  return allowance.shares.exceeded_by(group.id);
}

bool Shopping::is_open(const Supplier::Match& match) const {
  const Demand& demand = *match.demand;
  return demand.shape->priority == priority_ && match.stage() <= stage_ && !demand.waiting().empty() &&
         demand.awaits_probe.empty() && !ran_out_of_work(demand);
}

void Shopping::run(std::vector<Demand>& demands) {
  demands_ = demands;
  trails_.resize(demands.size());
  const auto is_planned = [](const Host& host) { return host.kind == Host::Kind::Planned; };
  first_planned_ = static_cast<std::size_t>(std::ranges::find_if(outlook_.hosts, is_planned) - outlook_.hosts.begin());
  std::set<Supplier::Match::Stage> stages;
  for (const Supplier& supplier : suppliers_) {
    for (const Supplier::Match& match : supplier.matches) stages.insert(match.stage());
  }
  // Higher priorities shop first, so that a limit is never spent on less important pods.
  for (auto first = demands.begin(); first != demands.end();) {
    priority_ = first->shape->priority;
    const auto last =
        std::find_if(first, demands.end(), [&](const Demand& d) { return d.shape->priority != priority_; });
    const std::span<Demand> tier(first, last);
    first = last;
    for (Demand& demand : tier) top_up(demand);
    for (const Supplier::Match::Stage& stage : stages) {
      stage_ = stage;
      await_arriving_probes(true);
      shop(tier);
    }
    // A group at its maximum makes no offer, though its nodes may be on their way.
    await_arriving_probes(false);
  }
  share_planned_probes();
}

void Shopping::shop(std::span<Demand> tier) {
  for (Supplier& supplier : suppliers_) supplier.option = supplier.sketch = std::nullopt;
  const auto count_waiting = [&] {
    std::size_t pods = 0;
    for (const Demand& demand : tier) pods += demand.waiting().size();
    return pods;
  };
  std::size_t sketched = count_waiting();
  while (Supplier* chosen = pick()) {
    if (!buy_from(*chosen)) continue;
    for (Demand& demand : tier) top_up(demand);
    // A spread over zones takes many rounds, which differ little.
    if (const std::size_t waiting = count_waiting(); waiting <= sketched / 4) {
      sketched = waiting;
      for (Supplier& supplier : suppliers_) supplier.sketch.reset();
    }
  }
}

ShareTotals Shopping::wish(std::vector<Demand>& demands) {
  ShareTotals& wished = wished_.emplace(allowance_.shares);
  placed_ = [](Host&, Pods) {};
  run(demands);
  wished.keep_highest(allowance_.shares);
  return wished;
}

// Uses what room the nodes bought so far have left. They may also have opened a zone for a spread.
void Shopping::top_up(Demand& demand) {
  if (demand.waiting().empty() || ran_out_of_work(demand) || first_planned_ == outlook_.hosts.size()) return;
  while (hosts_.size() < outlook_.hosts.size()) hosts_.add(outlook_.hosts[hosts_.size()]);
  Trail& trail = trails_[index_of(demand)];
  const std::size_t from = std::max(trail.searched, depends_on_topology(*demand.shape) ? 0 : first_planned_);
  trail.searched = hosts_.size();
  if (trail.relenting.empty() && hosts_.next(from, demand.shape->requests) == hosts_.size()) return;
  Packer packer(outlook_.cluster, demand.waiting(), placed_, demand.work);
  for (Host* host : trail.relenting) packer.fill(*host);
  fill_certain(packer, hosts_, from, demand);
  packer.retry();
  trail.relenting = std::move(packer.relenting);
  note_progress(demand, packer.placed());
}

void Shopping::note_progress(Demand& demand, std::size_t pods) {
  if (pods == 0) return;
  demand.placed += pods;
  Trail& trail = trails_[index_of(demand)];
  trail.progressed = trail.changed = progressed_since_offers_ = true;
}

void Shopping::withdraw_stale_offers() {
  if (!std::exchange(progressed_since_offers_, false)) return;
  const auto is_affected = [&](const Supplier::Match& match) {
    return trails_[index_of(*match.demand)].changed || (is_open(match) && depends_on_topology(*match.demand->shape));
  };
  for (Supplier& supplier : suppliers_) {
    if (supplier.option && std::ranges::any_of(supplier.matches, is_affected)) supplier.option.reset();
    std::erase_if(supplier.matches, [](const Supplier::Match& match) { return match.demand->waiting().empty(); });
  }
  for (Trail& trail : trails_) trail.changed = false;
}

// The groups that may have something to offer. Adds to `cost` until that is past the budget.
std::vector<Supplier*> Shopping::find_bidders(std::int64_t& cost) {
  std::vector<Supplier*> bidders;
  for (Supplier& supplier : suppliers_) {
    if ((supplier.option && supplier.option->pods == 0) || no_room(supplier, allowance_)) continue;
    bool any_open = false;
    for (const Supplier::Match& match : supplier.matches) {
      if (!is_open(match)) continue;
      any_open = true;
      if (supplier.option || cost > offer_budget) break;
      cost += shape_cost + std::ssize(match.demand->waiting());
    }
    if (any_open) bidders.push_back(&supplier);
  }
  return bidders;
}

// Null once no group has anything to offer.
Supplier* Shopping::pick() {
  withdraw_stale_offers();
  std::int64_t cost = 0;
  const std::vector<Supplier*> bidders = find_bidders(cost);
  if (bidders.size() == 1) return bidders.front();
  // A wish is made of the offers themselves.
  const bool sketches = cost > offer_budget && !wished_;
  std::vector<const Option*> options;
  for (Supplier* bidder : bidders) {
    std::optional<Option>& bid = sketches ? bidder->sketch : bidder->option;
    if (!bid) bid = sketches ? make_sketch(*bidder) : make_offer(*bidder);
    if (sketches || bid->pods > 0) options.push_back(&*bid);
  }
  if (options.empty()) return nullptr;
  const GroupId& winner = choose(std::move(options), settings_.growth.expanders, random_).group;
  return *std::ranges::find(bidders, winner, [](const Supplier* s) -> const GroupId& { return s->view->group->id; });
}

// False if the group turns out to take no pod.
bool Shopping::buy_from(Supplier& chosen) {
  Basket basket{outlook_.cluster, outlook_.hosts, allowance_, peers_of(chosen), placed_};
  // A group that has won without an offer must not buy through its peers what it could not hold itself.
  if (basket.sources.size() > 1 && !chosen.option) chosen.option = make_offer(chosen);
  if (chosen.option && chosen.option->pods == 0) return false;
  // A node that is bought for other pods serves as the probe too.
  for (const bool probes : {false, true}) {
    for (const Supplier::Match& match : chosen.matches) {
      if (match.needs_probe != probes || !is_open(match)) continue;
      // The pods that were just placed may have opened room that already exists.
      if (basket.opened.size() > 0 && depends_on_topology(*match.demand->shape)) top_up(*match.demand);
      if (is_open(match)) note_progress(*match.demand, pack(basket, *match.demand));
    }
  }
  if (basket.opened.size() > 0) return true;
  // It is not asked again until something changes, so the rounds always end.
  chosen.option = Option{};
  return false;
}

Option Shopping::make_offer(const Supplier& supplier) {
  Option option;
  Cluster cluster = outlook_.cluster;
  std::deque<Host> hosts;
  Allowance allowance = allowance_;
  Supplier trial{.view = supplier.view, .size = supplier.size, .added = supplier.added};
  Basket basket{cluster, hosts, allowance, {&trial}, [](Host&, Pods) {}};
  for (const Supplier::Match& match : supplier.matches) {
    const auto pods = static_cast<int>(is_open(match) ? pack(basket, *match.demand) : 0);
    option.pods += pods;
    add_requests(option, match.demand->shape->requests, pods);
  }
  if (wished_) wished_->keep_highest(allowance.shares);
  option.nodes = static_cast<int>(basket.opened.size());
  return complete(std::move(option), supplier);
}

Option Shopping::make_sketch(const Supplier& supplier) const {
  const auto sketch_onto = [&](int most_nodes) {
    Sketch sketch(supplier.empty, most_nodes);
    for (const Supplier::Match& match : supplier.matches) {
      if (is_open(match)) sketch.add(*match.demand);
    }
    return complete(sketch.option(), supplier);
  };
  Option option = sketch_onto(supplier.view->group->max_size - supplier.size);
  Allowance allowance = allowance_;
  Supplier trial{.view = supplier.view, .size = supplier.size, .added = supplier.added};
  for (int nodes = 0; nodes < option.nodes; ++nodes, ++trial.added) {
    if (no_room(trial, allowance)) return sketch_onto(nodes);
    allowance.add(*supplier.view);
  }
  return option;
}

std::vector<Supplier*> Shopping::peers_of(Supplier& chosen) {
  std::vector<Supplier*> peers{&chosen};
  if (!settings_.balance.enabled) return peers;
  for (Supplier& other : suppliers_) {
    if (&other == &chosen || !rank_alike(chosen, other, settings_.growth.expanders)) continue;
    if (!similar(*chosen.view->blueprint, *other.view->blueprint, settings_.balance)) continue;
    const bool takes_the_same = std::ranges::all_of(chosen.matches, [&](const Supplier::Match& match) {
      const Supplier::Match* twin = match_for(other, *match.demand);
      return !is_open(match) || (twin != nullptr && is_open(*twin));
    });
    if (takes_the_same) peers.push_back(&other);
  }
  return peers;
}

// Returns how many of the demand's waiting pods went onto the basket's nodes, old and new.
std::size_t Shopping::pack(Basket& basket, Demand& demand) {
  Packer packer(basket.cluster, demand.waiting(), basket.placed, demand.work);
  // An offer takes the guess for granted, so that the group is judged by how it would pack.
  if (&basket.cluster == &outlook_.cluster) {
    fill_certain(packer, basket.opened, 0, demand);
  } else {
    packer.fill(basket.opened);
  }
  for (packer.retry(); !packer.finished(); packer.retry()) {
    // Room that already exists may have opened up too, and `top_up` must try that before more is bought.
    if (packer.placed() > 0 && depends_on_topology(*demand.shape) && basket.sources.size() > 1) break;
    Host* host = open_node(basket, packer.fit, demand);
    if (host == nullptr) break;
    packer.fill(*host);
    basket.opened.add(*host);
  }
  return packer.placed();
}

// True if the group has a node on its way that will show what these pods need to know. They then buy nothing more.
bool Shopping::await_probe(const Supplier& source, Demand& demand) {
  const GroupId& group = source.view->group->id;
  const Supplier::Match* match = match_for(source, demand);
  if (match == nullptr || !match->needs_probe || source.added + outlook_.arriving(group) == 0) return false;
  demand.awaits_probe = group;
  trails_[index_of(demand)].changed = progressed_since_offers_ = true;
  return true;
}

void Shopping::await_arriving_probes(bool volumes_only) {
  for (const Supplier& supplier : suppliers_) {
    if (supplier.added + outlook_.arriving(supplier.view->group->id) == 0) continue;
    for (const Supplier::Match& match : supplier.matches) {
      if ((volumes_only ? match.guesses_volume : match.needs_probe) && is_open(match) &&
          !try_template(outlook_.cluster, *outlook_.blueprint(*supplier.view), match.demand->shape))
        await_probe(supplier, *match.demand);
    }
  }
}

// Pods that wait for a node which this pass buys for others get what room those have left on one.
void Shopping::share_planned_probes() {
  for (Demand& demand : demands_) {
    if (demand.awaits_probe.empty() || outlook_.arriving(demand.awaits_probe) > 0) continue;
    if (!std::exchange(trails_[index_of(demand)].probed, true))
      place_on_probe(outlook_, demand, demand.awaits_probe, Host::Kind::Planned, placed_);
  }
}

bool Shopping::is_guess(const Host& host, const Demand& demand) const {
  if (host.kind == Host::Kind::Present) return false;
  const auto id_of = [](const Supplier& supplier) -> const GroupId& { return supplier.view->group->id; };
  const auto supplier = std::ranges::lower_bound(suppliers_, host.group, {}, id_of);
  return supplier != suppliers_.end() && id_of(*supplier) == host.group &&
         outlook_.needs_probe(*supplier->view, *demand.shape);
}

// Passes over the hosts whose storage is a guess.
void Shopping::fill_certain(Packer& packer, HostRow& row, std::size_t from, const Demand& demand) const {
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
Host* Shopping::open_node(Basket& basket, Fit& fit, Demand& demand) {
  if (basket.sources.size() > 1) stable_sort_by(basket.sources, &Supplier::size);
  for (Supplier* source : basket.sources) {
    if (no_room(*source, basket.allowance)) continue;
    const NodeTemplate& blueprint = *outlook_.blueprint(*source->view);
    const NodeName name = outlook_.next_name(source->view->group->id);
    fit.add_node(instantiate(blueprint, name), blueprint.attach_limits);
    const NodeState* state = basket.cluster.find(name);
    // Making a node costs about as much as this many checks.
    demand.work += 50;
    const bool fits = !fit.check(*state);
    const bool premature =
        fits && outlook_.has_probation() && relies_on_probation(basket.cluster, *demand.shape, *state->node);
    demand.awaits_probation = demand.awaits_probation || premature;
    if (!fits || premature || await_probe(*source, demand)) {
      fit.drop_node(name);
      if (!demand.awaits_probe.empty()) return nullptr;
      continue;
    }
    if (const Supplier::Match* match = match_for(*source, demand); match != nullptr && match->needs_probe)
      trails_[index_of(demand)].probed = true;
    basket.allowance.add(*source->view);
    ++source->size;
    ++source->added;
    return &basket.hosts.emplace_back(
        Host{.state = state, .kind = Host::Kind::Planned, .group = source->view->group->id, .registered = false});
  }
  return nullptr;
}

}  // namespace nodetide
