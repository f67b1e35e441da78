#include "providers/clusterapi/describe.hpp"

#include <gtest/gtest.h>

#include "messages/codec/json.hpp"
#include "providers/clusterapi/decode.hpp"
#include "providers/clusterapi/inventory.hpp"

namespace nodetide::clusterapi {
namespace {

constexpr const char* min_key = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
constexpr const char* max_key = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
constexpr std::int64_t gib = std::int64_t{1} << 30;

std::string capacity(const std::string& name) { return "capacity.cluster-autoscaler.kubernetes.io/" + name; }
std::string option(const std::string& name) { return "cluster.x-k8s.io/autoscaling-options-" + name; }

testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

// Objects go in as JSON, each a merge patch over a healthy one, and come out as the group "team/web".
class Describe : public testing::Test {
 protected:
  Describe() {
    group("{}");
    set("web-1", 1, "{}");
  }

  static std::string manifest(const std::string& name, const char* owner_kind, const std::string& owner,
                              const Json& patch) {
    Json object = parse_json(R"({
      "metadata": {"namespace": "team", "generation": 7, "labels": {"pool": "web"}},
      "spec": {"clusterName": "prod", "replicas": 1, "selector": {"matchLabels": {"pool": "web"}},
               "template": {"spec": {"version": "v1.34.0", "infrastructureRef": {
                 "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "BoxTemplate", "name": "small"}}}}})");
    object["metadata"]["name"] = name;
    if (!owner.empty()) {
      object["metadata"]["ownerReferences"].push_back({{"kind", owner_kind}, {"name", owner}, {"controller", true}});
    }
    object.merge_patch(patch);
    return dump_json(object);
  }

  void group(std::string_view patch) {
    Json object = parse_json(patch);
    for (const auto& [key, value] : annotations_.items()) object["metadata"]["annotations"][key] = value;
    if (kind_ == Kind::MachinePool) object["spec"]["selector"] = nullptr;
    inventory_.put(decode_scalable(kind_, manifest("web", "", "", object), options_.api_group));
  }

  void annotate(const Labels& more) {
    for (const auto& [key, value] : more) annotations_[key] = value;
    group("{}");
  }

  void set(const std::string& name, int revision, std::string_view patch) {
    Json object = parse_json(patch);
    object["metadata"]["annotations"]["machinedeployment.clusters.x-k8s.io/revision"] = std::to_string(revision);
    inventory_.put(
        decode_scalable(Kind::MachineSet, manifest(name, "MachineDeployment", "web", object), options_.api_group));
  }

  void machine(const std::string& name, std::string_view patch, const std::string& owner = "web-1") {
    const char* owner_kind = kind_ == Kind::MachinePool ? "MachinePool" : "MachineSet";
    inventory_.put(decode_machine(manifest(name, owner_kind, owner, parse_json(patch)), options_.api_group));
  }

  void infrastructure(std::string_view status) {
    inventory_.put({"infrastructure.cluster.x-k8s.io", "BoxTemplate"},
                   decode_template_status(manifest("small", "", "", {{"status", parse_json(status)}})));
  }

  [[nodiscard]] Ref ref() const { return {kind_, {"team", "web"}}; }
  [[nodiscard]] Description description() const {
    return describe(inventory_.family_of(inventory_.find(ref())), options_);
  }
  [[nodiscard]] Group result() const { return description().group; }
  [[nodiscard]] bool managed(const std::vector<std::string>& specs = {}) const {
    return is_managed(*inventory_.find(ref()), Scope(specs), options_.api_group);
  }

  Kind kind_ = Kind::MachineDeployment;
  Json annotations_ = {{min_key, "0"}, {max_key, "5"}};
  Options options_;
  Inventory inventory_;
};

TEST_F(Describe, AHealthyDeployment) {
  machine("web-b", "{}");
  machine("web-a", R"({"metadata": {"creationTimestamp": "2026-01-02T03:04:05Z"},
                       "spec": {"providerID": "aws:///zone/i-1"}, "status": {"nodeRef": {"name": "node-a"}}})");
  const Group web = result();
  EXPECT_EQ(web.id.value, "MachineDeployment/team/web");
  EXPECT_EQ(Ref::parse(web.id), ref());
  EXPECT_EQ(web.cluster, "team/prod");
  EXPECT_EQ(std::tuple(web.min_size, web.max_size, web.target, web.generation), std::tuple(0, 5, 1, 7));
  EXPECT_EQ(web.rolling.why() + web.paused.why() + web.cannot_shrink.why() + web.problem.why(), "");
  const std::vector<Machine> expected = {{.id = MachineId("team/web-a"),
                                          .node_key = "i-1",
                                          .node = NodeName("node-a"),
                                          .joined = true,
                                          .created = parse_time("2026-01-02T03:04:05Z")},
                                         {.id = MachineId("team/web-b")}};
  EXPECT_TRUE(web.machines == expected);
  EXPECT_TRUE(web.deleting_fills_target);
  EXPECT_TRUE(description().notices.empty());
}

TEST_F(Describe, MembersNeedTheOwnerAndTheSelector) {
  machine("ours", "{}");
  machine("relabelled", R"({"metadata": {"labels": {"pool": "debug"}}})");
  machine("another-sets", "{}", "api-1");
  machine("another-namespaces", R"({"metadata": {"namespace": "other"}})");
  ASSERT_EQ(result().machines.size(), 1U);
  EXPECT_EQ(result().machines[0].id.value, "team/ours");
}

TEST_F(Describe, AMalformedAnnotationIsAProblemThatNamesIt) {
  const Json healthy = annotations_;
  const std::vector<Labels::Entry> cases = {{max_key, "ten"},
                                            {max_key, ""},
                                            {max_key, "99999999999"},
                                            {min_key, "-1"},
                                            {min_key, "6"},
                                            {capacity("cpu"), "four"},
                                            {capacity("memory"), "-1Gi"},
                                            {capacity("maxPods"), "1.5"},
                                            {capacity("gpu-count"), "two"},
                                            {capacity("gpu-type"), "a gpu"},
                                            {capacity("dra-driver"), "nvidia.com/gpu"},
                                            {capacity("labels"), "a=b,c"},
                                            {capacity("labels"), "a=b;c=d"},
                                            {capacity("taints"), "a=b:Never"},
                                            {capacity("csi-driver"), "ebs.csi.aws.com=many"}};
  for (const auto& [key, value] : cases) {
    SCOPED_TRACE(testing::Message() << key << "=" << value);
    annotations_ = healthy;
    annotate({{key, value}});
    EXPECT_TRUE(managed());
    EXPECT_TRUE(mentions(result().problem.why(), value == "6" ? max_key : key));
    EXPECT_EQ(description().notices.size(), 1U);
  }
}

TEST_F(Describe, AFieldOfTheWrongTypeIsReportedAsNotUnderstood) {
  machine("web-a", R"({"status": {"nodeRef": "node-a"}})");
  EXPECT_TRUE(mentions(result().cannot_shrink.why(), "status.nodeRef"));
  group(R"({"spec": {"replicas": "three"}})");
  EXPECT_TRUE(mentions(result().problem.why(), "spec.replicas"));
  EXPECT_THROW(decode_machine("{}", options_.api_group), InputError);
}

TEST_F(Describe, OnlyAnUnownedObjectWithAMaximumIsAGroup) {
  annotate({{min_key, "5"}});
  EXPECT_TRUE(managed());
  // A MachineDeployment copies its annotations to its MachineSets.
  set("web-1", 1, dump_json({{"metadata", {{"annotations", annotations_}}}}));
  EXPECT_FALSE(is_managed(*inventory_.find({Kind::MachineSet, {"team", "web-1"}}), Scope({}), options_.api_group));
  annotate({{min_key, "0"}, {max_key, "0"}});
  EXPECT_FALSE(managed());
  annotations_ = Json::object();
  group(R"({"metadata": {"annotations": {}}})");
  EXPECT_FALSE(managed());
}

TEST_F(Describe, DiscoveryTestsLabelsOnTheGroupAlone) {
  group(R"({"metadata": {"labels": {"scale": "yes"}}})");
  machine("web-a", "{}");
  EXPECT_TRUE(managed({"clusterapi:namespace=team,clusterName=prod,scale=yes"}));
  EXPECT_EQ(result().machines.size(), 1U);
  EXPECT_TRUE(managed({"clusterapi:namespace=other", "clusterapi: scale = yes ,"}));
  EXPECT_FALSE(managed({"clusterapi:namespace=team,scale=no", "clusterapi:clusterName=test"}));
  group(R"({"metadata": {"labels": {"cluster.x-k8s.io/cluster-name": "test"}}, "spec": {"clusterName": null}})");
  EXPECT_TRUE(managed({"clusterapi:clusterName=test"}));
}

TEST_F(Describe, AnotherApiGroupRenamesTheKeys) {
  options_.api_group = "machine.example.com";
  group("{}");
  EXPECT_FALSE(managed());
  annotate({{"machine.example.com/cluster-api-autoscaler-node-group-max-size", "3"}});
  machine("web-a", R"({"metadata": {"annotations": {"machine.example.com/delete-machine": "nodetide"}}})");
  EXPECT_EQ(result().max_size, 3);
  EXPECT_EQ(result().machines.at(0).mark, Mark::Ours);
}

TEST_F(Describe, AnnotationsAsPeopleWriteThem) {
  annotate({{max_key, " 8\n"},
            {capacity("cpu"), " 4 "},
            {capacity("memory"), "16Gi\r\n"},
            {capacity("ephemeral-disk"), "100Gi"},
            {capacity("gpu-type"), " nvidia.com/gpu"},
            {capacity("gpu-count"), "2 "},
            {capacity("labels"), "tier = gold,\n example.com/empty= ,"},
            {capacity("taints"), " gpu=yes:NoSchedule, spot:NoExecute,"},
            {capacity("csi-driver"), "ebs.csi.aws.com=25, efs.csi.aws.com=0,"}});
  const DeclaredNode node = result().declared;
  EXPECT_EQ(result().max_size, 8);
  EXPECT_TRUE((node.resources == Resources{4000, 16 * gib, 100 * gib, 110, {{"nvidia.com/gpu", 2}}}));
  EXPECT_EQ(node.labels, (Labels{{"tier", "gold"}, {"example.com/empty", ""}}));
  EXPECT_TRUE((node.taints == std::vector<Taint>{{"gpu", "yes"}, {"spot", "", TaintEffect::NoExecute}}));
  EXPECT_EQ(node.attach_limits, (FlatMap<std::string, int>{{"ebs.csi.aws.com", 25}}));
  EXPECT_EQ(node.startup_taints, std::vector<std::string>{"node.cluster.x-k8s.io/uninitialized"});
}

TEST_F(Describe, TemplateCapacityKeepsItsPodsAndItsNumbers) {
  infrastructure(R"({"capacity": {"cpu": 8, "memory": "32Gi", "pods": "58", "example.com/fpga": 1, "odd": "?"}})");
  EXPECT_TRUE((result().declared.resources == Resources{8000, 32 * gib, 0, 58, {{"example.com/fpga", 1}}}));
  EXPECT_TRUE(mentions(description().notices.at(0), "status.capacity.odd"));
  annotate({{capacity("cpu"), "6"}, {capacity("memory"), "0"}, {capacity("maxPods"), "30"}});
  EXPECT_TRUE((result().declared.resources == Resources{6000, 32 * gib, 0, 30, {{"example.com/fpga", 1}}}));
}

TEST_F(Describe, BothVersionsReferToTheSameTemplate) {
  infrastructure(R"({"capacity": {"cpu": "2", "memory": "1Gi"}})");
  const DeclaredNode before = result().declared;
  group(R"({"spec": {"template": {"spec": {"infrastructureRef": {
              "apiVersion": null, "apiGroup": "infrastructure.cluster.x-k8s.io"}}}}})");
  EXPECT_EQ(before.resources.millicores, 2000);
  EXPECT_TRUE(result().declared == before);
}

TEST_F(Describe, HalfAGpuAnnotationIsReported) {
  annotate({{capacity("gpu-count"), "1"}});
  EXPECT_TRUE(result().declared.resources.other.empty());
  EXPECT_TRUE(mentions(description().notices.at(0), "gpu-type"));
}

TEST_F(Describe, ADriverAndACountDeclareDevices) {
  annotate({{capacity("dra-driver"), " gpu.nvidia.com"}});
  EXPECT_TRUE(result().declared.devices.empty());
  EXPECT_TRUE(mentions(description().notices.at(0), "gpu-count"));

  annotate({{capacity("gpu-count"), "2"}});
  const FlatMap<std::string, DeviceAttribute> type{{"gpu.nvidia.com/type", {AttributeKind::String, "gpu"}}};
  const DevicePool pool{.driver = "gpu.nvidia.com", .devices = {{"gpu-0", type}, {"gpu-1", type}}};
  EXPECT_TRUE(result().declared.devices == std::vector{pool});
  EXPECT_TRUE(result().declared.resources.other.empty());
  EXPECT_TRUE(description().notices.empty());

  annotate({{capacity("gpu-count"), "0"}});
  EXPECT_TRUE(result().declared.devices.empty());
  annotate({{capacity("gpu-count"), "2000000000"}});
  EXPECT_TRUE(mentions(result().problem.why(), "at most 128"));
}

TEST_F(Describe, ATemplateWithoutNodeInfoKeepsTheGuesses) {
  options_.default_architecture = "s390x";
  infrastructure(R"({"capacity": {"cpu": "2"}})");
  EXPECT_EQ(result().declared.default_labels, (Labels{{"kubernetes.io/arch", "s390x"}, {"kubernetes.io/os", "linux"}}));
  EXPECT_TRUE(result().declared.labels.empty());
  infrastructure(R"({"nodeInfo": {"architecture": "arm64"}})");
  EXPECT_EQ(result().declared.labels, (Labels{{"kubernetes.io/arch", "arm64"}}));
  EXPECT_EQ(result().declared.default_labels, (Labels{{"kubernetes.io/os", "linux"}}));
}

TEST_F(Describe, MachineTemplateLabelsAndTaintsReachTheNode) {
  annotations_[capacity("taints")] = "gpu=new:NoSchedule";
  group(R"({"spec": {"template": {
    "metadata": {"labels": {"node-role.kubernetes.io/worker": "", "a.node.cluster.x-k8s.io/b": "c", "pool": "web",
                            "node-restriction.kubernetes.io/d": "e", "xnode.cluster.x-k8s.io/f": "g"}},
    "spec": {"taints": [{"key": "gpu", "value": "old", "effect": "NoSchedule"}, {"key": "x", "effect": "NoExecute"}]}}}})");
  EXPECT_EQ(result().declared.labels, (Labels{{"node-role.kubernetes.io/worker", ""},
                                              {"a.node.cluster.x-k8s.io/b", "c"},
                                              {"node-restriction.kubernetes.io/d", "e"}}));
  EXPECT_TRUE((result().declared.taints == std::vector<Taint>{{"x", "", TaintEffect::NoExecute}, {"gpu", "new"}}));
}

TEST_F(Describe, TheZoneComesFromTheFailureDomain) {
  const std::string zone = "topology.kubernetes.io/zone";
  const std::string_view placed = R"({"spec": {"template": {"spec": {"failureDomain": "1"}}}})";
  group(placed);
  EXPECT_EQ(result().declared.default_labels[zone], "1");
  annotations_[capacity("labels")] = zone + "=westeurope-1";
  group(placed);
  EXPECT_EQ(result().declared.labels[zone], "westeurope-1");
  EXPECT_FALSE(result().declared.default_labels.contains(zone));
}

TEST_F(Describe, TheRevisionFollowsWhatMachinesAreMadeFrom) {
  const std::string first = result().declared.revision;
  group(R"({"spec": {"replicas": 3}})");
  EXPECT_EQ(result().declared.revision, first);
  for (const std::string change : {R"("version": "v1.35.0")", R"("infrastructureRef": {"name": "large"})",
                                   R"("bootstrap": {"configRef": {"kind": "K", "name": "b"}})"}) {
    group(R"({"spec": {"template": {"spec": {)" + change + "}}}}");
    EXPECT_NE(result().declared.revision, first) << change;
  }
}

TEST_F(Describe, OptionsOverrideAndBadOnesAreOnlyReported) {
  annotate({{option("scaledownutilizationthreshold"), " 0.25"},
            {option("scaledowngpuutilizationthreshold"), "50%"},
            {option("scaledownunneededtime"), "2M"},
            {option("scaledownunreadytime"), "10"},
            {option("maxnodeprovisiontime"), "1h"},
            {option("maxnodestartuptime"), "3m"},
            {option("scaledowndelayafteradd"), "0s"},
            {option("scaledowndelayafterdelete"), "4s"},
            {option("scaledowndelayafterfailure"), "5s"},
            {option("ignoredaemonsetsutilization"), "True"},
            {option("consolidate"), "true"},
            {option("maxnodeage"), "2562047h"},
            {option("scaledownunneedtime"), "1m"}});
  EXPECT_TRUE((result().options == GroupOptions{0.25, {}, 2min, {}, 1h, 3min, 0s, 4s, 5s, true, true, 876'000h}));
  EXPECT_EQ(result().problem.why(), "");
  EXPECT_EQ(description().notices.size(), 3U);
}

TEST_F(Describe, FailuresShowInBothVersions) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("failureMessage": "no room", "failureReason": "CreateError")", "no room"},
      {R"("failureReason": "CreateError")", "CreateError"},
      {R"("deprecated": {"v1beta1": {"failureMessage": "no room"}})", "no room"},
      {R"("phase": "Failed")", "its phase is Failed"},
      {R"("conditions": [{"type": "InfrastructureReady", "status": "False", "reason": "ObjectDeleted"}])",
       "its condition InfrastructureReady is false: ObjectDeleted"},
      {R"("conditions": [{"type": "InfrastructureReady", "status": "False", "reason": "NotReady"}])", ""}};
  for (const auto& [status, failure] : cases) {
    machine("web-a", R"({"status": {)" + status + "}}");
    EXPECT_EQ(result().machines.at(0).failure.why(), failure) << status;
  }
  machine("web-a", R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"},
                       "status": {"conditions": [{"type": "NodeReady", "status": "False", "reason": "NodeDeleted"}]}})");
  EXPECT_TRUE((result().machines.at(0) == Machine{.id = MachineId("team/web-a"), .deleting = true}));
}

TEST_F(Describe, AnyOtherMarkIsForeign) {
  for (const std::string value : {"", "yes", "2026-01-01 00:00:00"}) {
    machine("web-a", R"({"metadata": {"annotations": {"cluster.x-k8s.io/delete-machine": ")" + value + "\"}}}");
    EXPECT_EQ(result().machines.at(0).mark, Mark::Foreign) << value;
  }
}

TEST_F(Describe, ARolloutLastsUntilTheOldSetIsEmpty) {
  machine("old", "{}");
  set("web-2", 2, R"({"spec": {"replicas": 0}})");
  EXPECT_TRUE(mentions(result().rolling.why(), "web-1"));
  machine("new", "{}", "web-2");
  set("web-1", 1, R"({"spec": {"replicas": 0}})");
  EXPECT_TRUE(mentions(result().rolling.why(), "web-1"));
  EXPECT_FALSE(result().machines.at(0).outdated);
  EXPECT_TRUE(result().machines.at(1).outdated);
  inventory_.erase({Kind::Machine, {"team", "old"}});
  EXPECT_EQ(result().rolling.why(), "");
}

TEST_F(Describe, TwoSetsOfOneRevisionAreARolloutToo) {
  set("web-2", 1, "{}");
  EXPECT_TRUE(mentions(result().rolling.why(), "2 MachineSets"));
}

TEST_F(Describe, AnEditThatTheControllerHasNotSeenStartsTheRollout) {
  group(R"({"spec": {"replicas": 2}, "status": {"observedGeneration": 6}})");
  EXPECT_EQ(result().rolling.why(), "");
  group(R"({"spec": {"template": {"spec": {"version": "v1.35.0"}}}, "status": {"observedGeneration": 6}})");
  EXPECT_NE(result().rolling.why(), "");
}

TEST_F(Describe, EveryKindOfPause) {
  const std::string_view annotated = R"({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}})";
  for (const std::string_view patch : std::vector<std::string_view>{
           annotated, R"({"status": {"conditions": [{"type": "Paused", "status": "True"}]}})",
           R"({"status": {"v1beta2": {"conditions": [{"type": "Paused", "status": "True"}]}}})",
           R"({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})"}) {
    group(patch);
    EXPECT_NE(result().paused.why(), "") << patch;
  }
  // This field stops rollouts only.
  group(R"({"spec": {"paused": true}, "status": {"conditions": [{"type": "Paused", "status": "False"}]}})");
  EXPECT_EQ(result().paused.why(), "");
  machine("web-a", annotated);
  EXPECT_TRUE(mentions(result().cannot_shrink.why(), "team/web-a is paused"));
  set("web-1", 1, annotated);
  EXPECT_TRUE(mentions(result().paused.why(), "MachineSet web-1"));
}

TEST_F(Describe, TheRevertHintKnowsClusterClass) {
  EXPECT_TRUE(mentions(result().revert_hint, "another controller"));
  group(R"({"metadata": {"labels": {"topology.cluster.x-k8s.io/owned": ""}}})");
  EXPECT_TRUE(mentions(result().revert_hint, "spec.topology.workers.machineDeployments"));
}

TEST_F(Describe, AMachineSetOwnsItsMachinesDirectly) {
  kind_ = Kind::MachineSet;
  group("{}");
  machine("web-a", "{}", "web");
  EXPECT_TRUE(managed());
  EXPECT_EQ(result().machines.size(), 1U);
  EXPECT_EQ(result().rolling.why(), "");
}

TEST_F(Describe, APoolScalesDownOnlyWithAMachineForEachInstance) {
  kind_ = Kind::MachinePool;
  annotations_["nodetide.io/obeys-delete-machine"] = "true";
  group(R"({"spec": {"providerIDList": ["x:///i-2", "x:///i-1"], "failureDomains": ["a"]}})");
  EXPECT_TRUE(mentions(result().cannot_shrink.why(), "no MachinePool Machines"));
  EXPECT_EQ(result().machines.at(0).node_key, "i-1");
  EXPECT_EQ(result().declared.default_labels["topology.kubernetes.io/zone"], "a");
  machine("web-a", R"({"spec": {"providerID": "x:///i-1"}})", "web");
  EXPECT_NE(result().cannot_shrink.why(), "");
  machine("web-b", R"({"spec": {"providerID": "x:///i-2"}})", "web");
  EXPECT_EQ(result().cannot_shrink.why(), "");
  EXPECT_EQ(result().machines.size(), 2U);
  annotate({{"cluster.x-k8s.io/replicas-managed-by", "external-autoscaler"}});
  EXPECT_TRUE(mentions(result().paused.why(), "replicas-managed-by"));
}

TEST_F(Describe, AnInstanceThatOutlastsAPoolsLastMachineIsNoMachine) {
  kind_ = Kind::MachinePool;
  group(R"({"spec": {"providerIDList": ["x:///i-1"],
                     "template": {"spec": {"infrastructureRef": {"kind": "DockerMachinePool"}}}}})");
  EXPECT_TRUE(result().machines.empty());
}

TEST_F(Describe, APoolScalesDownOnlyIfItsProviderObeysTheDeleteAnnotation) {
  kind_ = Kind::MachinePool;
  const auto obstacle_with = [&](const std::string& kind) {
    group(R"({"spec": {"template": {"spec": {"infrastructureRef": {"kind": ")" + kind + "\"}}}}}");
    return result().cannot_shrink.why();
  };
  EXPECT_EQ(obstacle_with("AWSMachinePool"), "") << "a pool with no machine can lose no node";
  machine("web-a", "{}", "web");
  EXPECT_EQ(obstacle_with("AzureMachinePool") + obstacle_with("DockerMachinePool"), "");
  EXPECT_TRUE(mentions(obstacle_with("AWSMachinePool"), "nodetide.io/obeys-delete-machine=true"));
  annotations_["nodetide.io/obeys-delete-machine"] = "false";
  EXPECT_TRUE(mentions(obstacle_with("BoxPool"), "BoxPool"));
  annotations_["nodetide.io/obeys-delete-machine"] = "true";
  EXPECT_EQ(obstacle_with("BoxPool"), "");
}

TEST_F(Describe, TheProviderIdSchemeIsTheOneThatItsMachinesShare) {
  machine("web-a", "{}");
  EXPECT_EQ(result().provider_id_scheme, "");
  machine("web-b", R"({"spec": {"providerID": "aws:///zone/i-1"}})");
  EXPECT_EQ(result().provider_id_scheme, "aws://");
  machine("web-c", R"({"spec": {"providerID": "k3s://web-c"}})");
  EXPECT_EQ(result().provider_id_scheme, "");
}

TEST_F(Describe, AMachineIsRepairingWhileAControllerIsAtWorkOnIt) {
  const auto with = [&](const std::string& conditions, const std::string& node = "n") {
    machine("web-a", R"({"status": {"nodeRef": {"name": ")" + node + R"("}, "conditions": [)" + conditions + "]}}");
    return result().machines.at(0);
  };
  const std::string requested =
      R"({"type": "ExternallyRemediated", "status": "False", "reason": "WaitingForRemediation"},)";
  const std::string lost = R"({"type": "HealthCheckSucceeded", "status": "False", "reason": "NodeDeleted"})";
  EXPECT_EQ(with(requested + lost).upkeep, Upkeep::Repairing);
  EXPECT_EQ(with(requested + lost).failure.why(), "");
  EXPECT_EQ(with(requested + lost, "").upkeep, Upkeep::None) << "it never joined";
  EXPECT_EQ(with(requested + R"({"type": "HealthCheckSucceeded", "status": "True"})").upkeep, Upkeep::None);
  EXPECT_EQ(with(lost).upkeep, Upkeep::None);
  EXPECT_EQ(
      with(R"({"type": "ExternallyRemediated", "status": "False", "reason": "RemediationTemplateNotFound"},)" + lost)
          .upkeep,
      Upkeep::None);
  EXPECT_EQ(with(R"({"type": "Updating", "status": "True"})").upkeep, Upkeep::Repairing);
  EXPECT_EQ(with(R"({"type": "Updating", "status": "False"})").upkeep, Upkeep::None);
  machine("web-a",
          R"({"metadata": {"annotations": {"in-place-updates.internal.cluster.x-k8s.io/update-in-progress": ""}},
                       "status": {"nodeRef": {"name": "n"}}})");
  EXPECT_EQ(result().machines.at(0).upkeep, Upkeep::Repairing);
}

TEST_F(Describe, AChangeTouchesOnlyItsGroup) {
  const auto touched = [&] {
    Inventory::Touched taken = std::exchange(inventory_.touched(), {});
    taken.directly.merge(taken.through_members);
    return taken.directly;
  };
  inventory_.put(decode_scalable(kind_, manifest("api", "", "", {{"spec", {{"template", nullptr}}}}), "g"));
  EXPECT_EQ(touched().size(), 2U);
  machine("web-a", "{}");
  EXPECT_EQ(touched(), std::set{ref()});
  machine("web-a", R"({"status": {"lastUpdated": "2026-01-01T00:00:00Z"}})");
  EXPECT_TRUE(touched().empty());
  infrastructure("{}");
  EXPECT_EQ(touched(), std::set{ref()});
  inventory_.erase({Kind::MachineSet, {"team", "web-1"}});
  EXPECT_EQ(touched(), std::set{ref()});
  EXPECT_TRUE(result().machines.empty());
}

}  // namespace
}  // namespace nodetide::clusterapi
