#include "test/simulation/storm/cost_features.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "test/simulation/storm/generate.hpp"
#include "test/support/builders.hpp"

namespace nodetide::storm {
namespace {

// Longer than a whole run, and shorter than the age of its first nodes.
constexpr Duration restful_age = 12h;

Duration some_age(Rng& rng) { return rng.one_of<Duration>({6min, 15min, restful_age, restful_age}); }

std::string spelled_budget(const NodeBudget& budget) {
  std::string text = fmt::format("a budget of {}{}", budget.nodes, budget.percent ? "%" : "");
  for (const Cause cause : budget.reasons) text += fmt::format(" {}", name_of(cause));
  return budget.schedule ? text + " for " + format_duration(budget.schedule->length) + " in every 10m" : text;
}

}  // namespace

void CostFeatures::start(Settings& settings) {
  choose_flags(settings);
  eviction_time_ = settings.drain.eviction_time;
  if (rng_.percent(50)) world_.scheduler.score_like_kube_scheduler();
  if (rng_.percent(50)) world_.workloads.thin_out_crowded_nodes();
  priced_ = rng_.one_of({0, 50, 100, 100});
  budgeted_ = rng_.one_of({0, 0, 40, 100});
  retiring_ = rng_.one_of({0, 30});
  with_own_options_ = rng_.one_of({0, 50});
  for (const GroupId& id : world_.cloud.ids()) {
    Rule& rule = rules_[id];
    if (rng_.percent(priced_)) rule.price = some_price(id);
    if (rng_.percent(budgeted_)) rule.budgets = some_budgets();
    rule.retired = rng_.percent(retiring_ / 2);
    if (rng_.percent(with_own_options_)) choose_options(id);
    publish(id);
  }
  for (int left = rng_.between(0, 4); left > 0; --left) add_service();
  editing_ = true;
  edit_again();
}

void CostFeatures::choose_flags(Settings& settings) {
  settings.scale_down.consolidate = rng_.percent(60);
  if (rng_.percent(35)) settings.scale_down.max_node_age = max_node_age_ = some_age(rng_);
  settings.drain.surge_before_evict = rng_.percent(50);
  using Expanders = std::vector<Expander>;
  Expanders& expanders = settings.scale_up.expanders;
  expanders = rng_.one_of<Expanders>({expanders,
                                      expanders,
                                      {Expander::Price},
                                      {Expander::Priority, Expander::Price},
                                      {Expander::Price, Expander::Priority}});
  std::string names;
  for (const Expander expander : expanders) names += fmt::format(" {}", name_of(expander));
  world_.history.remark(fmt::format("consolidate={}, max-node-age={}, surge-before-evict={}, expanders{}",
                                    settings.scale_down.consolidate, format_duration(max_node_age_),
                                    settings.drain.surge_before_evict, names));
}

void CostFeatures::choose_options(const GroupId& id) {
  world_.cloud.change(id, [&](simulated::GroupSpec& spec) {
    const bool consolidate = rng_.percent(70);
    const Duration age = rng_.percent(35) ? some_age(rng_) : 0s;
    spec.options.consolidate = consolidate;
    spec.options.max_node_age = age;
    world_.history.remark(
        fmt::format("group {} has consolidate={}, max-node-age={}", id.value, consolidate, format_duration(age)));
  });
}

// Few rates, so that ties are common.
Price CostFeatures::some_price(const GroupId& id) {
  return Price(world_.cloud.spec(id).node.capacity.millicores * rng_.one_of({10, 30, 40, 40, 50, 120}));
}

std::vector<NodeBudget> CostFeatures::some_budgets() {
  std::vector<NodeBudget> budgets(static_cast<std::size_t>(rng_.between(1, 2)));
  for (NodeBudget& budget : budgets) {
    budget.percent = rng_.percent(30);
    budget.nodes = budget.percent ? rng_.one_of({0, 10, 50}) : rng_.between(0, 2);
    if (rng_.percent(50)) budget.schedule = {Cron::parse("*/10 * * * *"), rng_.between(1, 4) * 1min};
    if (rng_.percent(60)) continue;
    for (const Cause cause : {Cause::Empty, Cause::Underused, Cause::Consolidated, Cause::Expired, Cause::Retired}) {
      if (rng_.percent(40)) budget.reasons.push_back(cause);
    }
  }
  return budgets;
}

void CostFeatures::publish(const GroupId& id) {
  const Rule& rule = rules_.at(id);
  std::vector<std::string> notes{rule.price ? fmt::format("price {}", rule.price->value) : "no price"};
  for (const NodeBudget& budget : rule.budgets) notes.push_back(spelled_budget(budget));
  if (rule.retired) notes.emplace_back("retired");
  world_.history.remark(fmt::format("the rule of {}: {}", id.value, join(notes, ", ")));
  world_.cloud.change(id, [&](simulated::GroupSpec& spec) {
    spec.amend = [rule](Group& group) {
      group.prices.own = rule.price;
      group.budgets = rule.budgets;
      group.retired = rule.retired;
      group.headroom = rule.headroom;
      if (!rule.retired) return;
      group.min_size = 0;
      group.cannot_grow = Impediment("it is retired");
    };
  });
}

void CostFeatures::add_service() {
  const ObjectName id{"default", fmt::format("s{}", services_.size() + 1)};
  const double cores = rng_.one_of({0.25, 0.5, 0.5, 1.0, 1.5});
  test::ShapeBuilder shape = test::a_shape(id.name).cpu(cores).memory_gib(1).tolerates(team_taint);
  simulated::Workload workload{.id = id, .shape = *shape.build(), .deployment = Deployment{}};
  workload.replicas = rng_.percent(50) ? 1 : rng_.between(2, 8);
  // A drain gives up on a budget that takes longer than this to recover, and would then be tried again for ever.
  workload.times = {.start = std::min(rng_.between(1s, 40s), eviction_time_ / 2),
                    .stop = rng_.one_of<Duration>({0s, 10s})};
  const int unavailable = rng_.one_of({0, 1, 1, 100, 100, 100});
  world_.budgets.apply(
      {.id = id, .selector = test::app_is(id.name), .counts_unavailable = true, .amount = unavailable});
  world_.history.remark(fmt::format("Deployment {} with {} pods: {} cores, maxUnavailable {}", id.name,
                                    workload.replicas, cores, unavailable));
  world_.workloads.apply(std::move(workload));
  services_.push_back(id);
}

void CostFeatures::edit_again() {
  world_.virtual_clock.after(rng_.between(10s, 4min), [this] {
    if (!editing_) return;
    edit();
    edit_again();
  });
}

void CostFeatures::edit() {
  const GroupId id = rng_.one_of(world_.cloud.ids());
  Rule& rule = rules_.at(id);
  if (rule.price && rng_.percent(40)) rule.price = some_price(id);
  if (rng_.percent(budgeted_ / 3)) rule.budgets = some_budgets();
  if (rng_.percent(rule.retired ? 60 : 2 * retiring_)) rule.retired = !rule.retired;
  if (rng_.percent(with_own_options_ / 2)) choose_options(id);
  publish(id);
  if (services_.empty()) return;
  const ObjectName service = rng_.one_of(services_);
  const int replicas = rng_.percent(50) ? 1 : rng_.between(0, 10);
  world_.history.remark(fmt::format("scale {} to {}", service.name, replicas));
  world_.workloads.scale(service, replicas);
}

void CostFeatures::adopt(const std::vector<ObjectName>& controllers) {
  simulated::Workload workload = *world_.workloads.find(controllers.front());
  if (controllers.size() > 1 || workload.shape.owner.kind != OwnerKind::ReplicaSet || rng_.percent(20)) return;
  const bool recreates = rng_.percent(20);
  workload.deployment = Deployment{.cannot_surge = recreates ? Impediment("its strategy is Recreate") : Impediment()};
  if (rng_.percent(40)) workload.replicas = 1;
  world_.history.remark(fmt::format("{} is a Deployment of {}{}", workload.id.name, workload.replicas,
                                    recreates ? " that cannot surge" : ""));
  world_.workloads.apply(std::move(workload));
}

void CostFeatures::set_headroom(const GroupId& id, const Headroom& headroom) {
  rules_.at(id).headroom = {headroom};
  publish(id);
}

void CostFeatures::slow_rotation() {
  for (const GroupId& id : world_.cloud.ids()) {
    world_.cloud.change(id, [&](simulated::GroupSpec& spec) {
      if (spec.options.max_node_age.value_or(max_node_age_) > 0s) spec.options.max_node_age = restful_age;
    });
  }
}

}  // namespace nodetide::storm
