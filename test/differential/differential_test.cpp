#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <set>

#include "planning/fit/fit.hpp"
#include "test/differential/real_scheduler.hpp"

namespace nodetide::test {
namespace {

constexpr std::int64_t probes_per_world = 40;
constexpr std::int64_t usual_cases = 400;
constexpr std::int64_t probes_per_device_world = 50;
constexpr std::int64_t usual_claim_cases = 200;
const std::string message_start = fmt::format("0/{} nodes are available: ", generated::node_count);
const std::string refused_outright = "refused before any node was looked at";

std::int64_t number_from_environment(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  const auto number = parse_integer(trim(text));
  if (!number || *number < 1)
    throw InputError(fmt::format("{} is \"{}\"; set it to a positive whole number", name, text));
  return *number;
}

// If every term names a node, the scheduler runs no filter on the others, and words their rejection differently.
bool pinned_elsewhere(const PodShape& shape, const Node& node) {
  return shape.node_affinity && std::ranges::all_of(shape.node_affinity->terms, [&](const NodeSelectorTerm& term) {
           return std::ranges::any_of(term.fields, [&](const Requirement& field) {
             return field.op == Operator::In && field.values.front() != node.name.value;
           });
         });
}

bool any_pod_on(const NodeState& node, bool (*test)(const PodShape&)) {
  return std::ranges::any_of(node.pods, [&](const Shared<Pod>& pod) { return test(*pod->shape); });
}

// The rules that had something to judge, so that passing them means more than that they did not apply.
std::map<Rule, bool> rules_at_stake(const Cluster& cluster, const PodShape& shape, const NodeState& state) {
  const Node& node = *state.node;
  const bool zonal = std::ranges::any_of(shape.claims, [&](const ClaimUse& use) {
    const Claim* claim = cluster.storage().claim({shape.namespace_name, use.name});
    const Volume* volume = claim != nullptr ? cluster.storage().volume(claim->volume) : nullptr;
    return volume != nullptr && volume->labels.contains(zone_label) && node.labels.contains(zone_label);
  });
  return {
      {Rule::Unschedulable, node.marks.cordoned},
      {Rule::Taint, !daemon_runs_on({}, node)},
      {Rule::NodeAffinity, shape.node_affinity || !shape.node_selector.empty()},
      {Rule::HostPort,
       !shape.host_ports.empty() && any_pod_on(state, [](const PodShape& s) { return !s.host_ports.empty(); })},
      {Rule::Resources, shape.requests.millicores > 0 && state.requested.millicores > 0},
      {Rule::DiskConflict,
       !shape.disks.empty() && any_pod_on(state, [](const PodShape& s) { return !s.disks.empty(); })},
      {Rule::AttachLimit, !shape.claims.empty() && cluster.attach_limits(node.name) != nullptr},
      {Rule::VolumeBinding, !shape.claims.empty()},
      {Rule::VolumeZone, zonal},
      {Rule::Spread, !shape.spread.empty()},
      {Rule::Affinity, !shape.affinity.empty()},
      {Rule::AntiAffinity, !shape.anti_affinity.empty()},
      {Rule::ExistingAntiAffinity, any_pod_on(state, [](const PodShape& s) { return !s.anti_affinity.empty(); })},
  };
}

// Compares answers, and keeps count of what they covered.
class Comparison {
 public:
  void compare(Cluster& cluster, const SchedulerAnswer& answer, Seed seed) {
    const PodShape& shape = *answer.probe->shape;
    const Fit fit(cluster, answer.probe->shape);
    std::map<std::string, int> reasons;
    std::string details;
    for (const auto& [name, state] : cluster.nodes()) {
      if (!state->node) continue;
      const auto rejection = fit.explain(*state);
      ASSERT_EQ(fit.check(*state), rejection ? std::optional(rejection->rule) : std::nullopt);
      for (const std::string& reason : reasons_for(shape, *state->node, rejection)) ++reasons[reason];
      details += fmt::format("  {}: {}\n", name.value, rejection ? rejection->detail : "fits");
      if (!fit.hopeless()) note_verdict(rules_at_stake(cluster, shape, *state), rejection);
    }
    const auto hopeless = fit.hopeless();
    const bool outright = hopeless && hopeless->rule == Rule::VolumeBinding;
    if (outright) reasons = {{refused_outright, 1}};
    for (const auto& [reason, count] : reasons) reasons_seen_.insert(reason);
    EXPECT_EQ(normalised(answer.message), outright ? refused_outright : message_of(reasons))
        << "NODETIDE_FIT_SEED=" << seed.value << ", " << answer.probe->id().text() << ": " << answer.message << '\n'
        << details << answer.spec;
  }

  void expect_full_coverage() {
    for (const auto& [rule, counts] : verdicts_) {
      EXPECT_GT(counts.passed, 0) << name_of(rule);
      EXPECT_GT(counts.failed, 0) << name_of(rule);
    }
    for (const char* words :
         {"Insufficient cpu", "Insufficient memory", "Insufficient ephemeral-storage", "Insufficient hugepages-2Mi",
          "Insufficient example.com/gpu", "Too many pods", "no available disk", "ReadWriteOncePod",
          "PersistentVolume's node affinity", "persistent volumes to bind", "enough free storage",
          "missing required label", "[NodeAffinity]", "refused before"}) {
      EXPECT_TRUE(std::ranges::any_of(reasons_seen_, [&](const std::string& seen) {
        return seen.find(words) != std::string::npos;
      })) << words;
    }
  }

  void print_coverage() const {
    fmt::print("{} node verdicts were acceptances\n", accepted_);
    for (const auto& [rule, counts] : verdicts_)
      fmt::print("{:<21} passed {:>5}, failed {:>5}\n", name_of(rule), counts.passed, counts.failed);
  }

 private:
  struct Counts {
    int passed = 0;
    int failed = 0;
  };

  static std::vector<std::string> reasons_for(const PodShape& shape, const Node& node,
                                              const std::optional<Rejection>& rejection) {
    if (!rejection) return {std::string(accepted_prefix) + node.name.value};
    if (pinned_elsewhere(shape, node)) return {"node(s) didn't satisfy plugin(s) [NodeAffinity]"};
    std::vector<std::string> reasons = rejection->further;
    reasons.push_back(rejection->summary);
    return reasons;
  }

  static std::string message_of(const std::map<std::string, int>& reasons) {
    std::vector<std::string> parts;
    parts.reserve(reasons.size());
    for (const auto& [reason, count] : reasons) parts.push_back(fmt::format("{} {}", count, reason));
    std::ranges::sort(parts);
    return message_start + join(parts, ", ") + ".";
  }

  // Of several faulty claims, the two sides may name different ones.
  static std::string normalised(const std::string& message) {
    for (const char* start : {"persistentvolume", "pod has unbound immediate", "waiting for ephemeral volume"}) {
      if (message.starts_with(message_start + start)) return refused_outright;
    }
    return message;
  }

  void note_verdict(const std::map<Rule, bool>& at_stake, const std::optional<Rejection>& rejection) {
    for (const auto& [rule, applies] : at_stake)
      verdicts_[rule].passed += applies && (!rejection || rejection->rule > rule) ? 1 : 0;
    ++(rejection ? verdicts_[rejection->rule].failed : accepted_);
  }

  std::map<Rule, Counts> verdicts_;
  std::set<std::string> reasons_seen_;
  int accepted_ = 0;
};

TEST(Differential, FitAgreesWithKubeScheduler) {
  NODETIDE_REQUIRE_CONTROL_PLANE();
  const std::int64_t cases = number_from_environment("NODETIDE_FIT_CASES", usual_cases);
  Seed seed(static_cast<std::uint64_t>(number_from_environment("NODETIDE_FIT_SEED", 1)));
  RealScheduler scheduler;
  Comparison comparison;
  for (std::int64_t left = cases; left > 0; left -= probes_per_world, ++seed.value) {
    SCOPED_TRACE(fmt::format("the world of seed {}", seed.value));
    Hearing hearing;
    ASSERT_NO_THROW(
        hearing = scheduler.hear(generated::generate_world(seed, static_cast<int>(std::min(left, probes_per_world)))));
    for (const SchedulerAnswer& answer : hearing.answers) comparison.compare(hearing.cluster, answer, seed);
  }
  fmt::print("Compared {} pods on {} nodes each with Kubernetes {}\n", cases, generated::node_count,
             scheduler.version());
  comparison.print_coverage();
  if (cases >= usual_cases) comparison.expect_full_coverage();
}

// Only the verdicts are compared, since the scheduler has many wordings for a lack of devices.
class ClaimComparison {
 public:
  void compare(Cluster& cluster, const SchedulerAnswer& answer, const std::string& wish, Seed seed) {
    const Fit fit(cluster, answer.probe->shape);
    std::vector<std::string> ours;
    std::vector<std::string> theirs;
    std::string details;
    for (const auto& [name, state] : cluster.nodes()) {
      const auto rejection = fit.explain(*state);
      ASSERT_EQ(fit.check(*state).has_value(), rejection.has_value());
      if (!rejection) ours.push_back(name.value);
      if (answer.message.find(std::string(accepted_prefix) + name.value) != std::string::npos)
        theirs.push_back(name.value);
      details += fmt::format("  {}: {}\n", name.value, rejection ? rejection->detail : "fits");
    }
    EXPECT_EQ(ours, theirs) << "NODETIDE_FIT_SEED=" << seed.value << ", " << answer.probe->id().text() << ": "
                            << answer.message << '\n'
                            << details << wish;
    note("total", theirs.size());
    if (answer.aborted) note("aborted", theirs.size());
    for (const char* feature : features) {
      if (wish.find(generated::quote(feature)) != std::string::npos) note(feature, theirs.size());
    }
  }

  void expect_full_coverage() {
    for (const char* feature : features) {
      EXPECT_GT(counts_[feature].accepted, 0U) << feature;
      EXPECT_GT(counts_[feature].rejected, 0U) << feature;
    }
    EXPECT_GT(counts_["aborted"].cases, 0U);
    const Counts& all = counts_["total"];
    EXPECT_GT(std::min(all.accepted, all.rejected), (all.accepted + all.rejected) / 4);
  }

  void print_coverage() const {
    for (const auto& [feature, counts] : counts_) {
      fmt::print("{:<18} {:>5} pods: accepted {:>5}, rejected {:>5}\n", feature, counts.cases, counts.accepted,
                 counts.rejected);
    }
  }

 private:
  struct Counts {
    std::size_t cases = 0;
    std::size_t accepted = 0;
    std::size_t rejected = 0;
  };
  // Words in what a probe asks for: fields, values and classes.
  static constexpr std::array features{
      "selectors",   "All",       "firstAvailable",   "matchAttribute", "distinctAttribute",
      "adminAccess", "capacity",  "tolerations",      "fpga",           "part",
      "tpu",         "allocated", "example.com/accel"};

  void note(const std::string& feature, std::size_t accepted) {
    Counts& counts = counts_[feature];
    ++counts.cases;
    counts.accepted += accepted;
    counts.rejected += generated::node_count - accepted;
  }

  std::map<std::string, Counts> counts_;
};

TEST(Differential, ClaimsAgreeWithKubeScheduler) {
  NODETIDE_REQUIRE_CONTROL_PLANE();
  const std::int64_t cases = number_from_environment("NODETIDE_FIT_CASES", usual_claim_cases);
  Seed seed(static_cast<std::uint64_t>(number_from_environment("NODETIDE_FIT_SEED", 1)));
  // With device taints on, the scheduler waits for its list of DeviceTaintRules, which are in the alpha API.
  RealScheduler scheduler(
      {"--feature-gates=" + generated::all_device_gates, "--runtime-config=resource.k8s.io/v1alpha3=true"});
  ClaimComparison comparison;
  for (std::int64_t left = cases; left > 0; left -= probes_per_device_world, ++seed.value) {
    SCOPED_TRACE(fmt::format("the world of seed {}", seed.value));
    const generated::World world =
        generated::generate_device_world(seed, static_cast<int>(std::min(left, probes_per_device_world)));
    Hearing hearing;
    ASSERT_NO_THROW(hearing = scheduler.hear(world));
    for (std::size_t index = 0; index < hearing.answers.size(); ++index)
      comparison.compare(hearing.cluster, hearing.answers[index], world.wishes.at(index), seed);
  }
  fmt::print("Compared {} pods with claims on {} nodes each with Kubernetes {}\n", cases, generated::node_count,
             scheduler.version());
  comparison.print_coverage();
  if (cases >= usual_claim_cases) comparison.expect_full_coverage();
}

}  // namespace
}  // namespace nodetide::test
