#include "planning/shopping.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/sorting.hpp"
#include "planning/balancing.hpp"
#include "planning/node_template.hpp"

namespace nodetide {

struct Shopping::Basket {
  Cluster& cluster;
  std::deque<Host>& hosts;
  Allowance& allowance;
  // New nodes go to the smallest of these that takes the pod.
  std::vector<Supplier*> sources;
  OnPlaced placed;
  std::vector<Host*> opened;
};

namespace {

double idle_share(std::int64_t requested, std::int64_t capacity, int nodes) {
  return capacity > 0 ? 1 - static_cast<double>(requested) / (static_cast<double>(capacity) * nodes) : 0;
}

const Supplier::Match* match_for(const Supplier& supplier, const Demand& demand) {
  const auto found = std::ranges::find(supplier.matches, &demand, &Supplier::Match::demand);
  return found != supplier.matches.end() ? &*found : nullptr;
}

}  // namespace

bool Shopping::ran_out_of_work(const Demand& demand) const {
  return demand.work > work_budget && progressed_.contains(&demand);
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
  return demand.shape->priority == priority_ && match.failed <= failed_by_ && !demand.waiting().empty() &&
         !ran_out_of_work(demand);
}

void Shopping::run(std::vector<Demand>& demands) {
  std::set<std::optional<Time>> stages;
  for (const Supplier& supplier : suppliers_) {
    for (const Supplier::Match& match : supplier.matches) stages.insert(match.failed);
  }
  // Higher priorities shop first, so that a limit is never spent on less important pods.
  for (auto first = demands.begin(); first != demands.end();) {
    priority_ = first->shape->priority;
    const auto last =
        std::find_if(first, demands.end(), [&](const Demand& d) { return d.shape->priority != priority_; });
    const std::span<Demand> tier(first, last);
    first = last;
    for (Demand& demand : tier) top_up(demand);
    for (const std::optional<Time>& stage : stages) {
      failed_by_ = stage;
      for (Supplier& supplier : suppliers_) supplier.option.reset();
      while (buy_once()) {
        for (Demand& demand : tier) top_up(demand);
      }
    }
  }
}

ShareTotals Shopping::wish(std::vector<Demand>& demands) {
  ShareTotals& wished = wished_.emplace(allowance_.shares);
  placed_ = [](Host&, const Shared<Pod>&) {};
  run(demands);
  wished.keep_highest(allowance_.shares);
  return wished;
}

// Uses what room the nodes bought so far have left. They may also have opened a zone for a spread.
void Shopping::top_up(Demand& demand) {
  if (demand.waiting().empty() || ran_out_of_work(demand)) return;
  std::vector<Host*> hosts;
  bool any_planned = false;
  for (Host& host : outlook_.hosts) {
    const bool planned = host.kind == Host::Kind::Planned;
    any_planned = any_planned || planned;
    if ((planned || depends_on_topology(*demand.shape)) && !check_locally(*demand.shape, *host.state))
      hosts.push_back(&host);
  }
  if (!any_planned || hosts.empty()) return;
  Fit fit(outlook_.cluster, demand.shape);
  note_progress(demand, place_pods(outlook_.cluster, fit, demand.waiting(), hosts, placed_, demand.work));
}

void Shopping::note_progress(Demand& demand, std::size_t pods) {
  if (pods == 0) return;
  demand.placed += pods;
  progressed_.insert(&demand);
  for (Supplier& supplier : suppliers_) {
    const bool affected = std::ranges::any_of(supplier.matches, [&](const Supplier::Match& match) {
      return match.demand == &demand || (is_open(match) && depends_on_topology(*match.demand->shape));
    });
    if (affected) supplier.option.reset();
  }
}

bool Shopping::buy_once() {
  std::vector<const Option*> options;
  for (Supplier& supplier : suppliers_) {
    if (no_room(supplier, allowance_)) continue;
    if (!supplier.option) supplier.option = make_offer(supplier);
    if (supplier.option->pods > 0) options.push_back(&*supplier.option);
  }
  if (options.empty()) return false;
  const GroupId winner = choose(std::move(options), settings_.growth.expanders, random_).group;
  Supplier& chosen = *std::ranges::find(suppliers_, winner, [](const Supplier& s) { return s.view->group->id; });

  Basket basket{outlook_.cluster, outlook_.hosts, allowance_, peers_of(chosen), placed_};
  for (const Supplier::Match& match : chosen.matches) {
    if (is_open(match)) note_progress(*match.demand, pack(basket, *match.demand));
  }
  // An offer that has gone stale is not made again until something changes, so the rounds always end.
  if (basket.opened.empty()) chosen.option = Option{};
  return true;
}

Option Shopping::make_offer(Supplier& supplier) {
  Option option{.group = supplier.view->group->id, .priority = supplier.priority, .price = price_of(*supplier.view)};
  Cluster cluster = outlook_.cluster;
  std::deque<Host> hosts;
  Allowance allowance = allowance_;
  Supplier trial{.view = supplier.view, .size = supplier.size, .added = supplier.added};
  Resources requested;
  Basket basket{
      cluster, hosts, allowance, {&trial}, [&](Host&, const Shared<Pod>& pod) { requested += pod->shape->requests; }};
  for (const Supplier::Match& match : supplier.matches) {
    if (is_open(match)) option.pods += static_cast<int>(pack(basket, *match.demand));
  }
  if (wished_) wished_->keep_highest(allowance.shares);
  option.nodes = static_cast<int>(basket.opened.size());
  option.requested = std::move(requested);
  const Resources& capacity = supplier.view->blueprint->node.capacity;
  if (option.nodes > 0) {
    option.waste = idle_share(option.requested.millicores, capacity.millicores, option.nodes) +
                   idle_share(option.requested.memory_bytes, capacity.memory_bytes, option.nodes);
  }
  return option;
}

std::vector<Supplier*> Shopping::peers_of(Supplier& chosen) {
  std::vector<Supplier*> peers{&chosen};
  if (!settings_.balance.enabled) return peers;
  for (Supplier& other : suppliers_) {
    if (&other == &chosen || !similar(*chosen.view->blueprint, *other.view->blueprint, settings_.balance)) continue;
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
  Fit fit(basket.cluster, demand.shape);
  const Pods pods = demand.waiting();
  std::vector<Host*> roomy = basket.opened;
  std::size_t done = 0;
  while (true) {
    done += place_pods(basket.cluster, fit, pods.subspan(done), roomy, basket.placed, demand.work);
    if (done == pods.size()) break;
    std::erase_if(roomy, [&](const Host* host) {
      const std::optional<Rule> rule = fit.check(*host->state);
      return rule && !may_relent(*rule);
    });
    // Room that already exists may have opened up too, and `top_up` must try that before more is bought.
    if (done > 0 && depends_on_topology(*demand.shape) && basket.sources.size() > 1) break;
    if (!open_node(basket, fit, demand)) break;
    roomy.insert(roomy.begin(), basket.opened.back());
  }
  return done;
}

bool Shopping::open_node(Basket& basket, Fit& fit, Demand& demand) {
  stable_sort_by(basket.sources, &Supplier::size);
  for (Supplier* source : basket.sources) {
    if (no_room(*source, basket.allowance)) continue;
    const NodeTemplate& blueprint = *source->view->blueprint;
    const NodeName name = outlook_.next_name(source->view->group->id);
    fit.add_node(instantiate(blueprint, name), blueprint.attach_limits);
    const NodeState* state = basket.cluster.find(name);
    // Making a node costs about as much as this many checks.
    demand.work += 50;
    if (fit.check(*state)) {
      fit.drop_node(name);
      continue;
    }
    basket.opened.push_back(&basket.hosts.emplace_back(
        Host{.state = state, .kind = Host::Kind::Planned, .group = source->view->group->id, .registered = false}));
    basket.allowance.add(*source->view);
    ++source->size;
    ++source->added;
    return true;
  }
  return false;
}

}  // namespace nodetide
