#include <gmock/gmock.h>

#include "actors/executor/group_gate.hpp"
#include "messages/model/text.hpp"
#include "providers/refusal.hpp"
#include "support/clock.hpp"
#include "test/providers/aws/fake_aws.hpp"
#include "test/providers/contract/rig.hpp"

namespace nodetide::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class AwsRig final : public CloudRig {
 public:
  GroupId add_group(const std::string& name, int size) override {
    resize(GroupId(name), size);
    return GroupId(name);
  }
  std::unique_ptr<Provider> connect() override { return FakeAws::connect(); }
  GroupId unknown_group() override { return GroupId("unknown"); }
  int target(const GroupId& id) override {
    int desired = 0;
    aws_.edit(id.value, [&](FakeGroup& group) { desired = group.desired; });
    return desired;
  }
  void resize(const GroupId& id, int target) override {
    aws_.edit(id.value, [&](FakeGroup& group) { group.desired = target; });
  }
  void set_discovered(const GroupId& id, bool discovered) override {
    aws_.edit(id.value, [&](FakeGroup& group) { group.tags = discovered ? FakeGroup().tags : Labels{}; });
  }
  void roll(const GroupId& id) override {
    aws_.edit(id.value, [](FakeGroup& group) { group.refresh = "InProgress"; });
  }
  void hang_calls(const GroupId& id) override {
    aws_.edit([&](FakeAws::State& state) {
      state.intercept = [id](Form& form) {
        return form["AutoScalingGroupName"] == id.value ? std::optional(Answer{.delay = for_ever}) : std::nullopt;
      };
    });
  }
  void sell_out(const GroupId& id) override {
    aws_.edit(id.value, [](FakeGroup& group) { group.sold_out = true; });
  }
  void lose_next_reply() override {
    aws_.edit([](FakeAws::State& state) { state.lose_next_reply = true; });
  }
  void blank_listings(bool blank) override {
    aws_.edit([&](FakeAws::State& state) { state.blank = blank; });
  }

 private:
  FakeAws aws_;
};

INSTANTIATE_TEST_SUITE_P(Aws, Contract, testing::Values(make_rig<AwsRig>));
INSTANTIATE_TEST_SUITE_P(Aws, CloudContract, testing::Values(make_rig<AwsRig>));

class Aws : public testing::Test {
 protected:
  void start(const cloud::Options& options = {.scan_interval = 100ms}) {
    provider_ = FakeAws::connect(options);
    provider_->start(view_);
    EXPECT_TRUE(reaches(SourceState::Live));
  }
  bool reaches(SourceState state) {
    return eventually([&] { return view_.now().source.state == state; }, 20s);
  }
  Group read(const std::string& name = "pool") {
    if (!provider_) provider_ = FakeAws::connect();
    return provider_->read_group(GroupId(name), Freshness::Everything, {}).value_or(GroupReading{}).group;
  }
  // The next calls of this action get this answer. An answer of 200 ends that.
  void answer(const std::string& action, const Answer& given, int times = 1'000'000) {
    aws_.edit([&](FakeAws::State& state) {
      state.intercept = [=](Form& form) mutable {
        return given.status != 200 && form["Action"] == action && times-- > 0 ? std::optional(given) : std::nullopt;
      };
    });
  }
  Cause resize(int from, int to) {
    try {
      GroupGate(GroupId("pool"), *provider_, clock_).resize({GroupId("pool"), from, to}, {});
    } catch (const Refusal& refusal) {
      return refusal.result().reason.cause;
    }
    return Cause::None;
  }
  void remove(const std::string& instance) {
    read();
    provider_->delete_machines(
        provider_->read_group(GroupId("pool"), Freshness::Everything, {}).value_or(GroupReading{}),
        {MachineId(instance)}, {});
  }
  std::vector<std::string> ids_where(const std::function<bool(const Machine&)>& condition) {
    std::vector<std::string> ids;
    for (const Machine& machine : read().machines) {
      if (condition(machine)) ids.push_back(machine.id.value);
    }
    return ids;
  }
  std::vector<std::string> with_upkeep(Upkeep upkeep) {
    return ids_where([&](const Machine& machine) { return machine.upkeep == upkeep; });
  }

  FakeAws aws_;
  GroupView view_;
  LiveClock clock_;
  std::unique_ptr<Provider> provider_;
};

std::string mixed(const std::string& overrides) {
  return element("MixedInstancesPolicy", element("LaunchTemplate", element("LaunchTemplateSpecification",
                                                                           element("LaunchTemplateName", "m9.xlarge")) +
                                                                       element("Overrides", overrides)));
}

std::string of_type(const std::string& type) { return element("member", element("InstanceType", type)); }

std::string requiring(const std::string& allowed) {
  return element("member", element("InstanceRequirements",
                                   "<VCpuCount><Min>2</Min></VCpuCount><MemoryMiB><Min>8192</Min></MemoryMiB>" +
                                       element("AllowedInstanceTypes", allowed)));
}

TEST_F(Aws, AsksEc2WhatEachKindOfGroupLaunches) {
  struct Case {
    std::string launches;
    std::int64_t cpus;
    std::int64_t gibibytes;
    FlatMap<std::string, std::int64_t> other;
    std::string architecture = "amd64";
  };
  const std::vector<Case> cases{
      {element("LaunchConfigurationName", "m9g.2xlarge"), 8, 32, {}, "arm64"},
      {element("LaunchTemplate", element("LaunchTemplateName", "g9.xlarge")), 4, 16, {{"nvidia.com/gpu", 1}}},
      {element("LaunchConfigurationName", "g9a.xlarge"), 4, 16, {{"amd.com/gpu", 1}}},
      {element("LaunchConfigurationName", "g9f.xlarge"), 4, 16, {{"nvidia.com/gpu", 1}}},
      {mixed(""), 4, 16},
      {mixed(of_type("g9.2xlarge") + of_type("c9.3xlarge")), 8, 24},
      {mixed(requiring("<member>m9.4xlarge</member><member>m9.2xlarge</member>")), 8, 32},
      {mixed(requiring("")), 2, 8}};
  for (const Case& one : cases) {
    SCOPED_TRACE(one.launches);
    aws_.edit("pool", [&](FakeGroup& group) { group.launches = one.launches; });
    DeclaredNode node = read().declared;
    EXPECT_EQ(node.resources, (Resources{one.cpus * 1000, one.gibibytes << 30U, 0, 110, one.other}));
    EXPECT_EQ(node.labels["kubernetes.io/arch"], one.architecture);
    EXPECT_EQ(node.labels["topology.kubernetes.io/region"], "us-west-2");
    EXPECT_EQ(node.labels["topology.kubernetes.io/zone"], "us-west-2-lax-1a");
  }
}

TEST_F(Aws, ResolvesAnImageAliasOnlyWhereTheImageDecidesTheArchitecture) {
  aws_.edit([](FakeAws::State& state) { state.image = "resolve:ssm:/images/latest"; });
  aws_.edit("pool", [](FakeGroup&) {});
  EXPECT_EQ(read().declared.resources.millicores, 4000);
  EXPECT_FALSE(form_of(aws_.calls("DescribeLaunchTemplateVersions").at(0)).contains("ResolveAlias"));
  aws_.edit("pool", [](FakeGroup& group) { group.launches = mixed(requiring("<member>m9g.2xlarge</member>")); });
  DeclaredNode node = read().declared;
  EXPECT_EQ(node.labels["kubernetes.io/arch"], "arm64");
  EXPECT_EQ(node.resources.millicores, 8000);
}

TEST_F(Aws, TheNodeGroupWinsOverTagsAndBadOnesAreReported) {
  const std::string prefix = "k8s.io/cluster-autoscaler/node-template/";
  aws_.edit([](FakeAws::State& state) {
    state.node_group = R"({"status":"UPDATING","amiType":"WINDOWS_CORE_2022_x86_64","labels":{"team":"eks","tier":"1"},
                           "taints":[{"key":"bare","effect":"NO_EXECUTE"}]})";
  });
  aws_.edit("pool", [&](FakeGroup& group) {
    group.tags = {{"enabled", ""},
                  {"eks:cluster-name", "east"},
                  {"eks:nodegroup-name", "a/b"},
                  {prefix + "label/team", "tag"},
                  {prefix + "taint/example.com/gpu", ":NoSchedule"},
                  {prefix + "taint/bare", "stale:NoExecute"},
                  {prefix + "taint/broken", "true"},
                  {prefix + "resources/example.com/dongle", "2"},
                  {prefix + "resources/pods", "17"},
                  {prefix + "autoscaling-options/scaledownunneededtime", "90s"}};
  });
  start();
  Group group = view_.now().groups["pool"];
  EXPECT_EQ(group.declared.labels["team"] + group.declared.labels["tier"] + group.declared.labels["kubernetes.io/os"],
            "eks1windows");
  EXPECT_EQ(group.declared.taints, (std::vector<Taint>{{"example.com/gpu"}, {"bare", "", TaintEffect::NoExecute}}));
  EXPECT_EQ(std::pair(group.declared.resources.get("example.com/dongle"), group.declared.resources.pods),
            std::pair(2L, 17L));
  EXPECT_EQ(group.options.unneeded_time, 90s);
  EXPECT_THAT(group.rolling.why(), HasSubstr("EKS"));
  EXPECT_THAT(view_.now().notices, ElementsAre(HasSubstr("taint/broken")));
  EXPECT_EQ(aws_.calls("DescribeNodegroup").at(0).target, "/clusters/east/node-groups/a%2Fb");
}

TEST_F(Aws, CountsOnlyTheInstancesThatFillItsCapacity) {
  aws_.edit("pool", [](FakeGroup& group) {
    group.instances = {
        {"i-a", {"Pending:Wait"}}, {"i-b", {"Terminating:Wait"}}, {"i-c", {"Standby"}}, {"i-d", {"Warmed:Stopped"}}};
  });
  EXPECT_EQ(read().machines, (std::vector<Machine>{{MachineId("i-a"), "i-a"},
                                                   {.id = MachineId("i-b"), .node_key = "i-b", .deleting = true}}));
  aws_.edit("pool",
            [](FakeGroup& group) { group.launches = mixed(element("member", element("WeightedCapacity", "2"))); });
  EXPECT_THAT(read().problem.why(), HasSubstr("does not count instances"));
}

TEST_F(Aws, NamesItsProviderIdSchemeAndTheZonesThatItRebalances) {
  aws_.edit("pool", [](FakeGroup&) {});
  EXPECT_EQ(read().provider_id_scheme, "aws://");
  EXPECT_THAT(read().rebalanced_zones, IsEmpty());
  aws_.edit("pool", [](FakeGroup& group) { group = {.desired = 3, .zones = {"b", "a"}}; });
  const Group uneven = read();
  EXPECT_THAT(uneven.rebalanced_zones, ElementsAre("a", "b"));
  EXPECT_THAT(ids_where([&](const Machine& machine) { return uneven.would_unbalance(machine, {}); }),
              ElementsAre("i-0002"));
  aws_.edit("pool", [](FakeGroup& group) { group.suspended = {"AZRebalance"}; });
  EXPECT_THAT(read().rebalanced_zones, IsEmpty());
}

TEST_F(Aws, ATerminationNeverSetsOffZoneRebalancing) {
  aws_.edit("pool", [](FakeGroup& group) { group = {.max = 9, .desired = 9, .zones = {"a", "b", "c"}}; });
  // Both are in zone a, so the second is replaced.
  for (const char* instance : {"i-0001", "i-0004"}) {
    remove(instance);
    EXPECT_EQ(read().target, 8);
  }
  EXPECT_THAT(ids_where(&Machine::deleting), ElementsAre("i-0001", "i-0004"));
  aws_.edit("pool", [](FakeGroup& group) { group.suspended = {"AZRebalance"}; });
  remove("i-0007");
  EXPECT_EQ(read().target, 7);
}

TEST_F(Aws, AtItsMinimumSizeAnInstanceIsReplacedAndNotTakenToHaveVanished) {
  aws_.edit("pool", [](FakeGroup& group) { group = {.min = 2, .desired = 2}; });
  aws_.edit("pool", [](FakeGroup& group) { group.sold_out = true; });
  remove("i-0001");
  aws_.edit("pool", [](FakeGroup& group) { group.instances.erase("i-0001"); });
  const Group after = read();
  EXPECT_EQ(std::tuple(after.target, after.alive(), after.cannot_shrink.why()), std::tuple(2, 1, ""));
}

TEST_F(Aws, BelowAMinimumThatIsOnlyOursTheCapacityFalls) {
  aws_.edit("pool", [](FakeGroup& group) { group = {.min = 1, .desired = 2}; });
  provider_ = FakeAws::connect({.named = {{2, 5, "pool"}}});
  remove("i-0001");
  EXPECT_EQ(read().target, 1);
}

TEST_F(Aws, AnInstanceThatAwsIsReplacingOrReimagingIsBeingRepaired) {
  aws_.edit("pool", [](FakeGroup& group) {
    group.instances = {{"i-a", {}}, {"i-b", {.healthy = false}}, {"i-c", {"ReplacingRootVolume:Wait"}}};
  });
  EXPECT_THAT(with_upkeep(Upkeep::Repairing), ElementsAre("i-b", "i-c"));
  EXPECT_THAT(aws_.calls("DescribeInstances"), IsEmpty());
}

TEST_F(Aws, AStoppedInstanceThatAwsMayNotReplaceIsParked) {
  for (const char* process : {"HealthCheck", "ReplaceUnhealthy", "Terminate"}) {
    aws_.edit("pool", [&](FakeGroup& group) {
      group.suspended = {process};
      group.instances = {{"i-a", {}}, {"i-b", {.stopped = true}}, {"i-c", {.healthy = false}}};
    });
    EXPECT_THAT(with_upkeep(Upkeep::Parked), ElementsAre("i-b")) << process;
    EXPECT_THAT(with_upkeep(Upkeep::Repairing), IsEmpty()) << process;
  }
  answer("DescribeInstances", {.status = 503});
  EXPECT_THAT(read().cannot_shrink.why(), HasSubstr("stopped"));
  // Without EC2's word, any unhealthy instance may be a stopped one.
  answer("DescribeInstances", aws_error(403, "UnauthorizedOperation"));
  EXPECT_THAT(with_upkeep(Upkeep::Parked), ElementsAre("i-c"));
  EXPECT_EQ(read().cannot_shrink.why(), "");
}

std::string template_version(const std::string& version, const std::string& name = "m9.xlarge") {
  return element("LaunchTemplate", element("LaunchTemplateName", name) + element("Version", version));
}

TEST_F(Aws, AnInstanceRefreshThatMayNotBeReadShowsInWhatInstancesWereLaunchedFrom) {
  const auto configuration = [](const char* name) { return element("LaunchConfigurationName", name); };
  const std::string arm_override =
      element("member", element("InstanceType", "m9g.xlarge") +
                            element("LaunchTemplateSpecification", element("LaunchTemplateName", "arm")));
  struct Case {
    std::string launches;
    std::string old_origin;
    std::string new_origin;
  };
  const std::vector<Case> cases{{template_version("2"), template_version("3"), template_version("2")},
                                {template_version("$Latest"), template_version("9"), template_version("10")},
                                {template_version("1"), template_version("1", "former"), template_version("1")},
                                {template_version("1"), configuration("m9.xlarge"), template_version("1")},
                                {configuration("m9.2xlarge"), configuration("m9.xlarge"), configuration("m9.2xlarge")},
                                {mixed(arm_override), template_version("1", "former"), template_version("1", "arm")}};
  for (const Case& one : cases) {
    SCOPED_TRACE(one.launches + one.old_origin);
    provider_.reset();
    answer("", {});
    aws_.edit("pool", [&](FakeGroup& group) {
      group.launches = one.launches;
      // The last was attached by hand.
      group.instances = {{"i-a", {.origin = one.old_origin}}, {"i-b", {.origin = one.new_origin}}, {"i-c", {}}};
    });
    EXPECT_EQ(read().rolling.why(), "");
    EXPECT_THAT(ids_where(&Machine::outdated), IsEmpty());
    answer("DescribeInstanceRefreshes", aws_error(403, "AccessDenied"));
    EXPECT_THAT(read().rolling.why(), HasSubstr("autoscaling:DescribeInstanceRefreshes"));
    EXPECT_THAT(ids_where(&Machine::outdated), ElementsAre("i-a"));
    provider_.reset();
    aws_.edit("pool", [](FakeGroup& group) { group.instances.erase("i-a"); });
    EXPECT_EQ(read().rolling.why(), "");
  }
}

TEST_F(Aws, ANewLaunchTemplateVersionAloneIsNoRollout) {
  answer("DescribeInstanceRefreshes", aws_error(403, "AccessDenied"));
  aws_.edit("pool", [](FakeGroup& group) {
    group.launches = template_version("2");
    group.instances = {{"i-a", {.origin = template_version("1")}}};
  });
  EXPECT_EQ(read().rolling.why(), "");
  aws_.edit("pool", [](FakeGroup& group) { group.instances["i-b"] = {"Pending", "", template_version("2")}; });
  EXPECT_NE(read().rolling.why(), "");
}

TEST_F(Aws, ALaunchOutOfAWarmPoolCountsAndOneIntoItDoesNot) {
  aws_.edit("pool", [](FakeGroup& group) { group = {.sold_out = true, .warm_pool = true}; });
  read();
  EXPECT_EQ(resize(0, 1), Cause::None);
  EXPECT_EQ(read().shortage.why(), "there is no capacity");
  EXPECT_EQ(resize(1, 0), Cause::None);
  aws_.edit("pool", [&](FakeGroup& group) {
    group.desired = 1;
    group.activities = activity("InProgress", clock_.now(), "Launching a new EC2 instance from warm pool: i-w");
  });
  EXPECT_EQ(resize(1, 0), Cause::GroupChanging);
}

TEST_F(Aws, PagesThroughDiscoveryAndKeepsNamedGroupsWithinAwssBounds) {
  for (const char* name : {"a", "b", "c", "d", "e"})
    aws_.edit(name, [](FakeGroup& group) { group.tags["cluster"] = "east"; });
  aws_.edit("other", [](FakeGroup& group) { group.tags["cluster"] = "west"; });
  aws_.edit("named", [](FakeGroup& group) { group = {.min = 1, .desired = 1, .tags = {}}; });
  start({.discovery = {"asg:tag=enabled", "asg:tag= cluster=east,"},
         .named = {{0, 3, "named"}, {0, 1, "typo"}},
         .scan_interval = 100ms});
  auto groups = view_.now().groups;
  EXPECT_EQ(groups.size(), 6U);
  EXPECT_EQ(std::pair(groups["named"].min_size, groups["named"].max_size), std::pair(1, 3));
  EXPECT_THAT(view_.now().notices, Contains(HasSubstr("no such group")));
}

TEST_F(Aws, AListingThatFailsOnItsSecondPageIsStaleAndDropsNoGroup) {
  for (const char* name : {"a", "b", "c"}) aws_.edit(name, [](FakeGroup& group) { group.desired = 1; });
  start();
  aws_.edit([](FakeAws::State& state) {
    state.intercept = [](Form& form) {
      return form["NextToken"].empty() ? std::nullopt : std::optional(Answer{.body = "<html/>"});
    };
  });
  EXPECT_TRUE(reaches(SourceState::Stale));
  answer("", {});
  EXPECT_TRUE(reaches(SourceState::Live));
  EXPECT_EQ(view_.now().departures, 0);
}

TEST_F(Aws, PollsQuicklyOnlyWhileSomethingIsInFlight) {
  aws_.edit("pool", [](FakeGroup& group) { group.sold_out = true; });
  start({.scan_interval = 1h});
  EXPECT_FALSE(eventually([&] { return aws_.calls("DescribeAutoScalingGroups").size() > 1; }, 2500ms));
  EXPECT_EQ(resize(0, 1), Cause::None);
  aws_.edit("pool", [](FakeGroup& group) { group.sold_out = false; });
  EXPECT_TRUE(eventually([&] { return view_.now().groups["pool"].alive() == 1; }, 20s));
}

TEST_F(Aws, AThrottledWriteWaitsAsToldAndIsCheckedAgain) {
  aws_.edit("pool", [](FakeGroup&) {});
  read();
  Answer throttled = aws_error(400, "Throttling");
  throttled.headers["Retry-After"] = "1";
  answer("SetDesiredCapacity", throttled, 1);
  const Time began = clock_.now();
  EXPECT_EQ(resize(0, 2), Cause::None);
  EXPECT_GE(clock_.now() - began, 1s);
  EXPECT_EQ(aws_.calls("SetDesiredCapacity").size(), 2U);
  EXPECT_EQ(aws_.calls("DescribeAutoScalingGroups").size(), 4U);
}

TEST_F(Aws, OnlyAFailureOfThisAttemptIsAShortage) {
  aws_.edit("pool", [&](FakeGroup& group) {
    group = {.desired = 1, .activities = activity("Failed", clock_.now() - 1min), .sold_out = true};
  });
  EXPECT_EQ(read().shortage.why(), "");
  aws_.edit("pool", [&](FakeGroup& group) {
    group.activities += activity("Failed", clock_.now(), "Terminating EC2 instance: i-1");
  });
  EXPECT_EQ(read().shortage.why(), "");
  EXPECT_EQ(resize(1, 2), Cause::None);
  EXPECT_EQ(read().shortage.why(), "there is no capacity");
}

TEST_F(Aws, APlaceIsNotCancelledWhileItsInstanceIsBeingLaunched) {
  aws_.edit("pool", [&](FakeGroup& group) {
    group = {.desired = 1, .activities = activity("PreInService", clock_.now()), .sold_out = true};
  });
  read();
  EXPECT_EQ(resize(1, 0), Cause::GroupChanging);
  aws_.edit("pool", [](FakeGroup& group) { group.activities.clear(); });
  EXPECT_EQ(resize(1, 0), Cause::None);
}

TEST_F(Aws, AnInstanceThatComesWhileItsPlaceIsCancelledGetsItBack) {
  aws_.edit("pool", [](FakeGroup& group) { group = {.desired = 3, .sold_out = true}; });
  read();
  aws_.edit([](FakeAws::State& state) {
    state.intercept = [&state](Form& form) {
      if (form["Action"] == "SetDesiredCapacity") state.groups["pool"].instances["i-late"] = {"Pending"};
      return std::nullopt;
    };
  });
  EXPECT_EQ(resize(3, 0), Cause::Unexpected);
  EXPECT_EQ(read().target, 1);
}

TEST_F(Aws, ADeniedOrUnsupportedCheckWarnsOnceAndAFailingOneBlocksScaleDown) {
  const std::string action = "DescribeInstanceRefreshes";
  for (const char* name : {"pool", "other"}) aws_.edit(name, [](FakeGroup&) {});
  for (const Answer& refusal : {aws_error(403, "AccessDenied"), Answer{.status = 500}}) {
    provider_.reset();
    answer(action, refusal);
    testing::internal::CaptureStderr();
    EXPECT_EQ(read().cannot_shrink.why() + read("other").cannot_shrink.why(), "");
    EXPECT_EQ(split_list(testing::internal::GetCapturedStderr(), '\n').size(), 1U);
  }
  provider_.reset();
  answer(action, {});
  EXPECT_EQ(read().cannot_shrink.why(), "");
  answer(action, {.status = 500});
  EXPECT_THAT(read().cannot_shrink.why(), HasSubstr("whether it is being rolled"));
}

TEST_F(Aws, ATemplateThatCannotBeReadCostsOnlyItsOwnGroupItsShape) {
  aws_.edit("pool", [](FakeGroup& group) { group.desired = 1; });
  aws_.edit("other", [](FakeGroup& group) { group.launches = mixed(of_type("m9.xlarge")); });
  answer("DescribeLaunchTemplateVersions", aws_error(403, "UnauthorizedOperation"));
  start();
  EXPECT_EQ(view_.now().groups["pool"].alive(), 1);
  EXPECT_EQ(view_.now().groups["other"].declared.resources.millicores, 4000);
  EXPECT_THAT(view_.now().notices, ElementsAre(HasSubstr("UnauthorizedOperation")));
}

}  // namespace
}  // namespace nodetide::test
