#include "providers/aws/api.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "providers/aws/describe.hpp"

namespace nodetide::aws {
namespace {

using cloud::Caller;
using cloud::Description;
using cloud::Tree;

constexpr std::size_t names_per_call = 50;
// Auto Scaling takes no more. The other tags are checked here.
constexpr std::size_t most_filters = 5;

void flatten(const Tree& tree, std::string& text) {
  text.append(tree.name).append("=").append(tree.text).append("(");
  for (const Tree& child : tree.children) flatten(child, text);
  text += ")";
}

std::string fingerprint_of(const Tree& group) {
  std::string text;
  flatten(group, text);
  return std::to_string(std::hash<std::string>()(text));
}

// Runs a call that a description can do without, and returns its failure. Only throttling is thrown, to be obeyed.
std::optional<CallError> failure_in(const std::function<void()>& call) {
  try {
    call();
  } catch (const cloud::ApiError& error) {
    if (error.failure() == CallFailure::Throttled) throw;
    // Without the server's own words, which may differ each time.
    const std::string_view text = error.what();
    return CallError(error.failure(), std::string(text.substr(0, text.find(':', text.find(':') + 1))));
  } catch (const CallError& error) {
    return CallError(error.failure(),
                     error.failure() == CallFailure::Unreachable ? "AWS is out of reach" : error.what());
  }
  return std::nullopt;
}

class AutoScaling final : public cloud::Api {
 public:
  explicit AutoScaling(const cloud::Options& options)
      : discovery_(parse_discovery(options.discovery)), named_(options.named), client_(options.config_file) {}

  [[nodiscard]] GroupId id_of(const std::string& name) const override { return GroupId(name); }

  std::vector<cloud::Listed> list(const Caller& caller) override {
    std::vector<cloud::Listed> listed;
    for (const http::Query& query : listing_queries()) {
      for (Tree& found : groups(query, caller)) {
        const Shared<Tree> group = share(std::move(found));
        listed.push_back({GroupId(group->need_text("AutoScalingGroupName")), fingerprint_of(*group),
                          [this, group](const Caller& own) { return describe(*group, false, own); }});
      }
    }
    return listed;
  }

  std::optional<Description> read(const GroupId& id, const Caller& caller) override {
    for (const Tree& group : groups({{"AutoScalingGroupNames.member.1", id.value}}, caller)) {
      if (group["AutoScalingGroupName"].text == id.value) return describe(group, true, caller);
    }
    return std::nullopt;
  }

  void resize(const GroupReading& reading, int target, const Caller& caller) override {
    client_.autoscaling("SetDesiredCapacity",
                        {{"AutoScalingGroupName", reading.group.id.value},
                         {"DesiredCapacity", std::to_string(target)},
                         {"HonorCooldown", "false"}},
                        caller);
  }

  void remove(const GroupReading& /*reading*/, const MachineId& machine, const Caller& caller) override {
    client_.autoscaling("TerminateInstanceInAutoScalingGroup",
                        {{"InstanceId", machine.value}, {"ShouldDecrementDesiredCapacity", "true"}}, caller);
  }

 private:
  // The last answers about one group, which stand in for a call that fails.
  struct Memory {
    std::optional<std::string> refresh;
    std::optional<Tree> node_group;
    std::optional<CallError> shape_failure;
    // While it rolls: the instances that it had when that was first seen. AWS does not say which it will replace.
    std::optional<std::set<MachineId>> outgoing;
  };

  // With neither names nor filters, a call would list every group of the account.
  [[nodiscard]] std::vector<http::Query> listing_queries() const {
    std::vector<http::Query> queries;
    for (std::size_t at = 0; at < named_.size(); ++at) {
      if (at % names_per_call == 0) queries.emplace_back();
      queries.back().emplace_back(fmt::format("AutoScalingGroupNames.member.{}", at % names_per_call + 1),
                                  named_[at].name);
    }
    std::size_t filters = 0;
    for (const auto& [key, value] : discovery_) {
      if (filters == 0) queries.emplace_back();
      if (++filters > most_filters) break;
      queries.back().emplace_back(fmt::format("Filters.member.{}.Name", filters),
                                  value.empty() ? "tag-key" : "tag:" + key);
      queries.back().emplace_back(fmt::format("Filters.member.{}.Values.member.1", filters),
                                  value.empty() ? key : value);
    }
    return queries;
  }

  std::vector<Tree> groups(http::Query query, const Caller& caller) {
    query.emplace_back("MaxRecords", "100");
    return client_.all(&Client::autoscaling, "DescribeAutoScalingGroups", query, "AutoScalingGroups", caller);
  }

  Description describe(const Tree& group, bool for_command, const Caller& patient) {
    Description description = describe_group(group, discovery_);
    const GroupId& id = description.group.id;
    if (!description.matches && std::ranges::count(named_, id.value, &cloud::NamedGroup::name) == 0) return description;
    const Caller caller = patient.within(cloud::optional_call_timeout);
    const Shape shape = shape_of(description, group, for_command, caller);
    if (description.group.alive() < description.group.target) add_activities(description, caller);
    const Tree node_group = add_rollout(description, for_command, caller);
    declare(description, group, shape, node_group, client_.region());
    return description;
  }

  Shape shape_of(Description& description, const Tree& group, bool for_command, const Caller& caller) {
    std::unique_lock lock(mutex_);
    Memory& memory = memories_[description.group.id];
    // Only polls try again, so that no command waits for an endpoint that is out of reach.
    if (!for_command || !memory.shape_failure) {
      lock.unlock();
      Shape shape;
      std::optional<CallError> failure = failure_in([&] { shape = shapes_.of(group, caller); });
      lock.lock();
      memory.shape_failure = std::move(failure);
      if (!memory.shape_failure) return shape;
    }
    description.notices.push_back(
        fmt::format("its instance type is not known ({}), so it grows from zero only if tags give its cpu and memory",
                    memory.shape_failure->what()));
    description.busy = description.busy || memory.shape_failure->failure() == CallFailure::Uncertain;
    return {};
  }

  void add_activities(Description& description, const Caller& caller) {
    const std::string& name = description.group.id.value;
    const auto read_them = [&] {
      const Tree page = client_.autoscaling("DescribeScalingActivities",
                                            {{"AutoScalingGroupName", name}, {"MaxRecords", "100"}}, caller);
      read_activities(description, page["Activities"], caller.now());
    };
    if (failure_in([&] { activities_.attempt(name, read_them); })) description.launching = true;
  }

  // Each answer is left empty if its call fails.
  Memory ask_about_rollout(const Group& group, const Caller& caller) {
    Memory answers;
    failure_in([&] {
      const bool asked = refreshes_.attempt(group.id.value, [&] {
        const http::Query query{{"AutoScalingGroupName", group.id.value}};
        answers.refresh =
            refresh_under_way(client_.autoscaling("DescribeInstanceRefreshes", query, caller)["InstanceRefreshes"]);
      });
      if (!asked) answers.refresh = "";
    });
    const std::string* name = group.labels.find("eks:nodegroup-name");
    failure_in([&] {
      const auto ask = [&] { answers.node_group = client_.describe_node_group(group.cluster, *name, caller); };
      if (name == nullptr || group.cluster.empty() || !node_groups_.attempt(group.id.value, ask))
        answers.node_group = Tree{};
    });
    return answers;
  }

  // Returns EKS's account of the group.
  Tree add_rollout(Description& description, bool for_command, const Caller& caller) {
    Group& group = description.group;
    Memory answers = ask_about_rollout(group, caller);
    const bool answered = answers.refresh && answers.node_group;
    const std::lock_guard lock(mutex_);
    Memory& memory = memories_[group.id];
    if (answers.refresh) memory.refresh = std::move(answers.refresh);
    if (answers.node_group) memory.node_group = std::move(answers.node_group);
    // A poll goes by the last answer, so that one failure does not start every idle timer anew.
    if (!answered && (for_command || !memory.refresh || !memory.node_group)) {
      group.cannot_shrink = "AWS does not say just now whether it is being rolled";
    }
    description.busy = description.busy || !answered;
    Tree node_group = memory.node_group.value_or(Tree{});
    group.rolling =
        node_group["status"].text == "UPDATING" ? "EKS is updating its node group" : memory.refresh.value_or("");
    if (node_group["status"].text == "DELETING") group.paused = "its EKS node group is being deleted";
    if (group.rolling.empty()) {
      memory.outgoing.reset();
      return node_group;
    }
    const bool first_sight = !memory.outgoing;
    std::set<MachineId>& outgoing = memory.outgoing ? *memory.outgoing : memory.outgoing.emplace();
    for (Machine& machine : group.machines) {
      if (first_sight) outgoing.insert(machine.id);
      machine.outdated = outgoing.contains(machine.id);
    }
    return node_group;
  }

  const Labels discovery_;
  const std::vector<cloud::NamedGroup> named_;
  Client client_;
  Shapes shapes_{client_};
  cloud::OptionalCall activities_{"autoscaling:DescribeScalingActivities",
                                  "a lack of stock or quota is noticed only after --max-node-provision-time"};
  cloud::OptionalCall refreshes_{"autoscaling:DescribeInstanceRefreshes",
                                 "a group may shrink during an instance refresh"};
  cloud::OptionalCall node_groups_{"eks:DescribeNodegroup",
                                   "a managed node group's own labels, taints and updates are not seen"};
  std::mutex mutex_;
  std::map<GroupId, Memory> memories_;
};

}  // namespace

std::unique_ptr<cloud::Api> make_api(const cloud::Options& options) { return std::make_unique<AutoScaling>(options); }

}  // namespace nodetide::aws
