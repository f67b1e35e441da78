#include "test/support/scenario/scenario.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <exception>

#include "tools/nodetide/simulate/timeline.hpp"

namespace nodetide::test {

Scenario::Scenario(Seed seed) : seed_(seed), world_(seed), simulation_(world_, {.seed = seed}, *this) {
  simulated::write_timeline(world_, simulated::Detail::Everything,
                            [this](const std::string& line) { timeline_ += line + "\n"; });
  world_.history.listen([this](const simulated::Happening& happening) {
    checker_.witness(happening);
    const auto* issued = std::get_if<simulated::Issued>(&happening);
    const auto* announce = issued != nullptr ? std::get_if<Announce>(&issued->command->action) : nullptr;
    if (announce != nullptr) decisions_.push_back(announce->decision);
  });
  world_.add_control_plane();
}

Scenario::~Scenario() {
  for (const checking::Violation& violation : checker_.violations()) {
    ADD_FAILURE() << "invariant " << violation.invariant << " at " << simulated::format_elapsed(violation.time) << ": "
                  << violation.text;
  }
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  std::ignore = std::printf("seed %llu\n%s", static_cast<unsigned long long>(seed_.value), timeline_.c_str());
}

void Scenario::add_group(const std::string& name, const GroupPlan& plan) {
  NodeBuilder node = a_node(name).cpu(plan.cpu).memory_gib(plan.memory_gib).resource(gpu_resource, plan.gpus);
  node.label("group", name).with([](Node& made) { made.labels.erase(hostname_label); });
  if (!plan.zone.empty()) node.zone(plan.zone);
  if (!plan.taint.empty()) node.taint(plan.taint);
  const Node& made = node.value();
  world_.cloud.add({.id = GroupId(name),
                    .min_size = plan.min,
                    .max_size = plan.max,
                    .node = {.capacity = made.capacity, .labels = made.labels, .taints = made.taints},
                    .boot_time = plan.boot_time,
                    .deletes_directly = plan.direct,
                    .boot = plan.boot,
                    .calls = plan.calls},
                   plan.size);
  if (plan.priority == 0) return;
  auto tier = std::ranges::find_if(tiers_, [&](const PriorityTier& other) { return other.priority <= plan.priority; });
  if (tier == tiers_.end() || tier->priority != plan.priority) tier = tiers_.insert(tier, {.priority = plan.priority});
  tier->patterns.push_back("^" + name + "$");
  world_.set_priorities(tiers_);
}

void Scenario::change_group(const std::string& name, const std::function<void(GroupSpec&)>& edit) {
  world_.history.remark("change group " + name);
  world_.cloud.change(GroupId(name), edit);
}

void Scenario::deploy(const std::string& name, int replicas, const PodPlan& plan) {
  ShapeBuilder shape = a_shape(name).cpu(plan.cpu).memory_gib(plan.memory_gib).priority(plan.priority);
  shape.resource(gpu_resource, plan.gpus);
  if (!plan.group.empty()) shape.selects("group", plan.group);
  deploy(name, replicas, shape);
}

void Scenario::deploy(const std::string& name, int replicas, const ShapeBuilder& shape) {
  const Shared<PodShape> built = shape.build();
  world_.history.remark(fmt::format("deploy {} of {}", replicas, name));
  world_.workloads.apply({.id = {built->namespace_name, name}, .shape = *built, .replicas = replicas});
}

void Scenario::deploy_on(const std::string& node, const std::string& name, const ShapeBuilder& shape) {
  const Shared<PodShape> built = shape.build();
  world_.history.remark(fmt::format("bind {} to {}", name, node));
  world_.workloads.apply(
      {.id = {built->namespace_name, name}, .shape = *built, .node = NodeName(node), .binds_once = true});
}

void Scenario::add_budget(const std::string& name, int max_unavailable) {
  world_.budgets.apply(
      {.id = {"default", name}, .selector = app_is(name), .counts_unavailable = true, .amount = max_unavailable});
}

Fate Scenario::fate_of(const simulated::Call& call) {
  const auto found = std::ranges::find(fates_, call.index(), &std::pair<std::size_t, Fate>::first);
  if (found == fates_.end()) return {};
  const Fate fate = found->second;
  fates_.erase(found);
  return fate;
}

void Scenario::restart(Duration downtime) {
  simulation_.plan_restart(downtime);
  simulation_.kill();
}

void Scenario::run_for(Duration duration) { simulation_.run_until(world_.now() + duration); }

bool Scenario::run_until(const std::function<bool()>& done, Duration patience) {
  for (const Time end = world_.now() + patience; !done(); run_for(100ms)) {
    if (world_.now() >= end) return false;
  }
  return true;
}

std::vector<std::string> Scenario::nodes(const std::string& group) const {
  std::vector<std::string> names;
  for (const Shared<Node>& node : world_.objects.list<Node>(Source::Nodes)) {
    if (world_.cloud.group_of(node->name).value == group) names.push_back(node->name.value);
  }
  return names;
}

int Scenario::pending() const {
  const auto unbound = [](const Shared<Pod>& pod) { return pod->node.empty(); };
  return static_cast<int>(std::ranges::count_if(world_.objects.list<Pod>(Source::Pods), unbound));
}

std::string Scenario::group_hosting(const std::string& workload) const {
  for (const Shared<Pod>& pod : world_.objects.list<Pod>(Source::Pods)) {
    const bool belongs = pod->shape->owner.name == workload || pod->name == workload;
    if (belongs && !pod->node.empty() && !pod->deleted) return world_.cloud.group_of(pod->node).value;
  }
  return "";
}

std::vector<Decision> Scenario::decisions(Act act, const std::string& subject) const {
  std::vector<Decision> found;
  for (const Decision& decision : decisions_) {
    const bool about = subject.empty() || decision.group.value == subject || decision.node.value == subject;
    if (decision.act == act && about) found.push_back(decision);
  }
  return found;
}

Cause Scenario::last_cause(Act act, const std::string& subject) const {
  const std::vector<Decision> found = decisions(act, subject);
  return found.empty() ? Cause::None : found.back().reason.cause;
}

}  // namespace nodetide::test
