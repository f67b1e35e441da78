#include "test/differential/world.hpp"

namespace nodetide::test::generated {
namespace {

const std::vector<std::string> app_names{"web", "web", "db", "cache"};
const std::vector<std::string> topology_keys{"kubernetes.io/hostname", "topology.kubernetes.io/zone", "rack"};
const std::string required_terms = "requiredDuringSchedulingIgnoredDuringExecution";

// The amounts are few and round, so that sums often meet a node's room exactly.
Text container_resources(Dice& dice, bool under_pod_level) {
  // A pod-level request must cover the containers'.
  if (under_pod_level)
    return object(
        {{"requests", object({{"cpu", dice.maybe(50, quote("100m"))}, {"memory", dice.maybe(50, quote("128Mi"))}})}});
  const Text memory = dice.maybe(50, dice.word({"256Mi", "0.5Gi", "1Gi", "2e9"}));
  const Text amounts =
      object({{"cpu", dice.maybe(60, dice.word({"0", "250m", "250m", "0.5", "1", "1500m", "249500u"}))},
              {"memory", memory},
              {"ephemeral-storage", dice.maybe(10, dice.word({"1Gi", "2Gi"}))}});
  if (dice.chance(15)) return object({{"limits", amounts}});
  const Text whole = object({{"example.com/gpu", dice.maybe(6, dice.word({"1", "2"}))},
                             {"hugepages-2Mi", dice.maybe(memory.empty() ? 0 : 10, dice.word({"2Mi", "4Mi"}))}});
  return object({{"requests", amounts}, {"limits", whole}});
}

Text pod_level_resources(Dice& dice) {
  const Text memory = dice.maybe(60, dice.word({"1Gi", "3Gi"}));
  const Text amounts =
      object({{"cpu", dice.maybe(memory.empty() ? 100 : 50, dice.word({"500m", "2"}))}, {"memory", memory}});
  if (dice.chance(25)) return object({{"limits", amounts}});
  return object({{"requests", amounts}, {"limits", dice.maybe(20, R"({"hugepages-2Mi":"4Mi"})")}});
}

Text container_ports(Dice& dice) {
  const Text port = dice.pick({"80", "80", "81"});
  return array({object({{"containerPort", port},
                        {"hostPort", dice.maybe(80, port)},
                        {"hostIP", dice.maybe(40, dice.word({"0.0.0.0", "127.0.0.1", "127.0.0.2", "::"}))},
                        {"protocol", dice.maybe(30, dice.word({"TCP", "UDP"}))}})});
}

Text container(Dice& dice, const std::string& name, bool under_pod_level) {
  return object({{"name", quote(name)},
                 {"image", quote("none")},
                 {"resources", container_resources(dice, under_pod_level)},
                 {"ports", dice.maybe(name == "helper" ? 0 : 22, container_ports(dice))},
                 {"restartPolicy", dice.maybe(name.starts_with("init") ? 50 : 0, quote("Always"))}});
}

Text toleration(Dice& dice) {
  const Text effect = dice.maybe(35, dice.word({"NoSchedule", "NoExecute", "PreferNoSchedule"}));
  const Text key = dice.word({"team", "team", "spot", "node.kubernetes.io/unschedulable"});
  if (dice.chance(60)) return object({{"key", dice.maybe(60, key)}, {"operator", quote("Exists")}, {"effect", effect}});
  return object({{"key", key},
                 {"operator", dice.maybe(50, quote("Equal"))},
                 {"value", dice.maybe(70, dice.word({"x", "y"}))},
                 {"effect", effect}});
}

Text pod_selector(Dice& dice) {
  if (dice.chance(10)) return dice.pick({"{}", ""});
  if (dice.chance(55)) return object({{"matchLabels", object({{"app", dice.word(app_names)}})}});
  const std::string op = dice.pick({"In", "In", "NotIn", "Exists", "DoesNotExist"});
  const Text expression =
      op.ends_with("In") ? object({{"key", quote("app")}, {"operator", quote(op)}, {"values", dice.words(app_names)}})
                         : object({{"key", quote("tier")}, {"operator", quote(op)}});
  return object({{"matchExpressions", array({expression})}, {"matchLabels", dice.maybe(15, R"({"tier":"front"})")}});
}

Text affinity_term(Dice& dice) {
  const Text selector = pod_selector(dice);
  return object(
      {{"labelSelector", selector},
       {"topologyKey", dice.word(topology_keys)},
       {"namespaces", dice.maybe(20, dice.words(namespace_names))},
       {"namespaceSelector", dice.maybe(30, dice.pick({"{}", R"({"matchLabels":{"team":"red"}})"}))},
       {dice.pick({"matchLabelKeys", "mismatchLabelKeys"}), dice.maybe(selector.empty() ? 0 : 20, R"(["revision"])")}});
}

Text affinity_terms(Dice& dice) {
  const Text preferred = array({object({{"weight", "1"}, {"podAffinityTerm", affinity_term(dice)}})});
  return object({{required_terms, array({affinity_term(dice), dice.maybe(25, affinity_term(dice))})},
                 {"preferredDuringSchedulingIgnoredDuringExecution", dice.maybe(10, preferred)}});
}

Text spread_constraint(Dice& dice, const std::string& key) {
  const Text selector = pod_selector(dice);
  const bool hard = dice.chance(90);
  return object({{"labelSelector", selector},
                 {"topologyKey", quote(key)},
                 {"whenUnsatisfiable", quote(hard ? "DoNotSchedule" : "ScheduleAnyway")},
                 {"maxSkew", dice.pick({"1", "1", "1", "2"})},
                 {"minDomains", dice.maybe(hard ? 25 : 0, dice.pick({"2", "3", "5"}))},
                 {"nodeAffinityPolicy", dice.maybe(50, dice.word({"Honor", "Ignore"}))},
                 {"nodeTaintsPolicy", dice.maybe(60, dice.word({"Honor", "Honor", "Ignore"}))},
                 {"matchLabelKeys", dice.maybe(selector.empty() ? 0 : 20, R"(["revision"])")}});
}

Text spread_constraints(Dice& dice) {
  std::vector<Text> constraints;
  for (const std::string& key : topology_keys) {
    if (dice.chance(key == "rack" ? 20 : 55)) constraints.push_back(spread_constraint(dice, key));
  }
  return array(constraints);
}

Text inline_disk(Dice& dice) {
  const std::string kind = dice.pick({"awsElasticBlockStore", "gcePersistentDisk", "iscsi", "rbd", "azureDisk"});
  const std::string number = dice.pick({"1", "1", "1", "2"});
  const auto only = [&](const char* wanted, const Text& text) { return kind == wanted ? text : Text(); };
  const Text disk = object({{"volumeID", only("awsElasticBlockStore", quote("vol-" + number))},
                            {"pdName", only("gcePersistentDisk", quote("disk-" + number))},
                            {"iqn", only("iscsi", quote("iqn.2001-04.com.example:disk" + number))},
                            {"targetPortal", only("iscsi", quote("127.0.0.1:3260"))},
                            {"image", only("rbd", quote("disk-" + number))},
                            {"monitors", only("rbd", R"(["127.0.0.1:6789"])")},
                            {"diskName", only("azureDisk", quote("disk-" + number))},
                            {"diskURI", only("azureDisk", quote("/subscriptions/s/disks/disk-" + number))},
                            {"kind", only("azureDisk", quote("Managed"))},
                            {"readOnly", dice.maybe(55, "true")}});
  return object({{"name", quote("disk")}, {kind, disk}});
}

Text claimed_volume(Dice& dice, const std::string& name) {
  // The highest number names no claim.
  const Text claim = quote(claim_name(dice.between(0, claim_count)));
  return object({{"name", quote(name)}, {"persistentVolumeClaim", object({{"claimName", claim}})}});
}

Text pod_volumes(Dice& dice, bool may_claim, bool ephemeral) {
  const bool claims = may_claim && dice.chance(45);
  const Text scratch = R"({"name":"scratch","ephemeral":{"volumeClaimTemplate":{"spec":)"
                       R"({"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}}})";
  return array({claims ? claimed_volume(dice, "first") : "",
                dice.maybe(claims ? 35 : 0, claimed_volume(dice, "second")), ephemeral ? scratch : "",
                dice.maybe(18, inline_disk(dice))});
}

// A pod that has ended, or one in the middle of a resize.
Text resident_status(Dice& dice) {
  if (dice.chance(25)) return object({{"phase", dice.word({"Succeeded", "Failed"})}});
  const Text granted = object({{"cpu", dice.word({"250m", "1", "2"})}});
  const Text status = object({{"name", quote("main")},
                              {"resources", dice.maybe(85, object({{"requests", granted}}))},
                              {"allocatedResources", dice.maybe(50, object({{"cpu", dice.word({"250m", "1500m"})}}))}});
  const Text pending = object({{"type", quote("PodResizePending")},
                               {"status", quote("True")},
                               {"reason", dice.word({"Infeasible", "Deferred"})}});
  return object({{"phase", quote("Running")},
                 {"containerStatuses", array({status})},
                 {"conditions", dice.maybe(60, array({pending}))}});
}

Text pod_affinities(Dice& dice, bool probe) {
  return object({{"nodeAffinity", dice.maybe(18, object({{required_terms, node_selector(dice)}}))},
                 {"podAffinity", dice.maybe(20, affinity_terms(dice))},
                 {"podAntiAffinity", dice.maybe(probe ? 25 : 12, affinity_terms(dice))}});
}

Text pod_spec(Dice& dice, bool probe, const Text& volumes) {
  const bool pod_level = dice.chance(12);
  const Text node = dice.chance(95) ? some_node(dice) : quote("gone");
  return object({{"nodeName", probe ? "" : node},
                 {"containers",
                  array({container(dice, "main", pod_level), dice.maybe(20, container(dice, "helper", pod_level))})},
                 {"initContainers", dice.maybe(25, array({container(dice, "init-1", pod_level),
                                                          dice.maybe(60, container(dice, "init-2", pod_level))}))},
                 {"resources", pod_level ? pod_level_resources(dice) : ""},
                 {"runtimeClassName", dice.maybe(12, quote(sandbox_class))},
                 {"hostNetwork", dice.maybe(15, "true")},
                 {"nodeSelector", dice.maybe(10, object({{"disk", dice.word({"ssd", "hdd"})}}))},
                 {"tolerations", array({dice.maybe(50, toleration(dice)), dice.maybe(30, toleration(dice))})},
                 {"affinity", pod_affinities(dice, probe)},
                 {"topologySpreadConstraints", dice.maybe(40, spread_constraints(dice))},
                 {"volumes", volumes}});
}

}  // namespace

void add_pod(Dice& dice, World& world, const std::string& name, bool probe) {
  const ObjectName id{dice.chance(70) ? namespace_names.front() : dice.pick(namespace_names), name};
  const bool ephemeral = dice.chance(8);
  const Text volumes = pod_volumes(dice, id.namespace_name == namespace_names.front(), ephemeral);
  const Text labels = object({{"app", dice.maybe(95, dice.word(app_names))},
                              {"tier", dice.maybe(50, dice.word({"front", "back"}))},
                              {"revision", dice.maybe(70, dice.word({"1", "2"}))}});
  world.manifests.push_back(
      {Source::Pods, id, object({{"metadata", object({{"labels", labels}})}, {"spec", pod_spec(dice, probe, volumes)}}),
       dice.maybe(probe ? 0 : 20, resident_status(dice)), !probe && dice.chance(12)});
  if (ephemeral && dice.chance(90)) add_claim(dice, world, {id.namespace_name, name + "-scratch"}, name);
  if (probe) world.probes.push_back(id);
}

}  // namespace nodetide::test::generated
