#include "test/differential/world.hpp"

namespace nodetide::test::generated {
namespace {

Text node_labels(Dice& dice, const std::string& name) {
  const Text zone = dice.maybe(85, dice.word({"a", "b", "c"}));
  return object({{"kubernetes.io/hostname", dice.maybe(95, quote(name))},
                 {"topology.kubernetes.io/zone", zone},
                 {"topology.ebs.csi.aws.com/zone", zone},
                 {"failure-domain.beta.kubernetes.io/zone", dice.maybe(15, dice.word({"a", "b"}))},
                 {"topology.kubernetes.io/region", dice.maybe(50, dice.word({"north", "north", "south"}))},
                 {"rack", dice.maybe(80, dice.word({"1", "2", "10", "top", ""}))},
                 {"disk", dice.maybe(70, dice.word({"ssd", "hdd"}))}});
}

Text node_taint(Dice& dice, const std::string& key) {
  return object({{"key", quote(key)},
                 {"value", dice.maybe(70, dice.word({"x", "y"}))},
                 {"effect", dice.word({"NoSchedule", "NoExecute", "PreferNoSchedule"})}});
}

void add_node(Dice& dice, World& world, const std::string& name) {
  const Text room = object({{"cpu", dice.word({"2", "3500m", "4", "8"})},
                            {"memory", dice.word({"4Gi", "6G", "16Gi"})},
                            {"pods", dice.word({"3", "5", "110", "110", "110", "110"})},
                            {"ephemeral-storage", dice.maybe(85, dice.word({"2Gi", "10Gi"}))},
                            {"hugepages-2Mi", dice.maybe(60, dice.word({"4Mi", "8Mi"}))},
                            {"example.com/gpu", dice.maybe(60, dice.word({"0", "2", "4"}))}});
  const Text body = object({{"metadata", object({{"labels", node_labels(dice, name)}})},
                            {"spec", object({{"unschedulable", dice.maybe(8, "true")},
                                             {"taints", array({dice.maybe(15, node_taint(dice, "team")),
                                                               dice.maybe(8, node_taint(dice, "spot"))})}})},
                            {"status", object({{"capacity", room}, {"allocatable", room}})}});
  world.manifests.push_back({Source::Nodes, {.name = name}, body});
}

Text node_requirement(Dice& dice) {
  const std::string op = dice.pick({"In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
  if (op == "Gt" || op == "Lt") {
    return object(
        {{"key", quote("rack")}, {"operator", quote(op)}, {"values", array({dice.word({"1", "2", "9", "top"})})}});
  }
  const bool zonal = dice.chance(60);
  const Text values = zonal ? dice.words({"a", "b", "c"}) : dice.words({"ssd", "hdd"});
  return object({{"key", quote(zonal ? "topology.kubernetes.io/zone" : "disk")},
                 {"operator", quote(op)},
                 {"values", op.ends_with("In") ? values : ""}});
}

Text node_term(Dice& dice) {
  const Text field = object({{"key", quote("metadata.name")},
                             {"operator", dice.word({"In", "NotIn"})},
                             {"values", array({some_node(dice)})}});
  return object(
      {{"matchExpressions", array({dice.maybe(90, node_requirement(dice)), dice.maybe(20, node_requirement(dice))})},
       {"matchFields", dice.maybe(15, array({field}))}});
}

}  // namespace

Text node_selector(Dice& dice) {
  return object({{"nodeSelectorTerms", array({node_term(dice), dice.maybe(40, node_term(dice))})}});
}

World generate_world(Seed seed, int probes) {
  Dice dice(seed);
  World world;
  for (const std::string& namespace_name : namespace_names) {
    const Text labels = object({{"team", dice.word({"red", "blue"})}});
    world.manifests.push_back(
        {Source::Namespaces, {.name = namespace_name}, object({{"metadata", object({{"labels", labels}})}})});
  }
  for (int index = 0; index < node_count; ++index) add_node(dice, world, node_name(index));
  add_storage(dice, world);
  for (int left = dice.between(6, 20); left > 0; --left)
    add_pod(dice, world, "resident-" + std::to_string(left), false);
  for (int index = 0; index < probes; ++index) add_pod(dice, world, "probe-" + std::to_string(index), true);
  return world;
}

}  // namespace nodetide::test::generated
