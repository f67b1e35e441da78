#include "test/differential/world.hpp"

namespace nodetide::test::generated {
namespace {

const std::string counted_driver = "counted.example.com";
const std::string plain_driver = "plain.example.com";

Text storage_amount(Dice& dice) { return object({{"storage", dice.word({"1Gi", "2Gi", "3G"})}}); }

Text zone_topology(Dice& dice) {
  const Text zones =
      object({{"key", quote("topology.kubernetes.io/zone")}, {"values", array({dice.word({"a", "b", "c"})})}});
  return object({{"matchLabelExpressions", array({zones})}});
}

void add_class(Dice& dice, World& world, const std::string& name, const std::string& provisioner) {
  const Text by_disk = R"({"matchLabelExpressions":[{"key":"disk","values":["ssd"]}]})";
  const Text body =
      object({{"provisioner", quote(provisioner)},
              {"volumeBindingMode", quote(name == "eager" ? "Immediate" : "WaitForFirstConsumer")},
              {"allowedTopologies", dice.maybe(40, array({zone_topology(dice), dice.maybe(60, by_disk)}))}});
  world.manifests.push_back({Source::StorageClasses, {.name = name}, body});
}

void add_capacity(Dice& dice, World& world, const std::string& name) {
  const Text zone = dice.maybe(80, object({{"topology.kubernetes.io/zone", dice.word({"a", "b", "c"})}}));
  const Text body = object({{"storageClassName", dice.word({"counted", "counted", "counted", "plain"})},
                            {"nodeTopology", dice.maybe(90, object({{"matchLabels", zone}}))},
                            {"capacity", dice.maybe(90, dice.word({"1Gi", "2Gi", "9Gi"}))},
                            {"maximumVolumeSize", dice.maybe(30, dice.word({"1Gi", "3G"}))}});
  world.manifests.push_back({Source::StorageCapacities, {namespace_names.front(), name}, body});
}

void add_attach_limits(Dice& dice, World& world, const std::string& node) {
  std::vector<Text> drivers;
  for (const std::string& driver : std::vector<std::string>{counted_driver, plain_driver, "ebs.csi.aws.com",
                                                            "pd.csi.storage.gke.io", "disk.csi.azure.com"}) {
    drivers.push_back(
        object({{"name", quote(driver)},
                {"nodeID", quote(node)},
                {"allocatable", dice.maybe(70, object({{"count", dice.pick({"0", "1", "1", "2", "2", "3"})}}))}}));
  }
  // As every current kubelet writes it.
  const Text migrated = object({{"storage.alpha.kubernetes.io/migrated-plugins",
                                 quote("kubernetes.io/aws-ebs,kubernetes.io/azure-disk,kubernetes.io/gce-pd")}});
  world.manifests.push_back(
      {Source::CsiNodes,
       {.name = node},
       object({{"metadata", object({{"annotations", migrated}})}, {"spec", object({{"drivers", array(drivers)}})}})});
}

Text volume_labels(Dice& dice) {
  return object({{"topology.kubernetes.io/zone", dice.maybe(30, dice.word({"a", "b", "a__c"}))},
                 {"failure-domain.beta.kubernetes.io/zone", dice.maybe(15, dice.word({"a", "b__c"}))},
                 {"failure-domain.beta.kubernetes.io/region", dice.maybe(10, quote("north"))},
                 {"grade", dice.maybe(60, quote("gold"))}});
}

Text claim_reference(Dice& dice, const ObjectName& claim) {
  return object({{"namespace", quote(claim.namespace_name)},
                 {"name", quote(claim.name)},
                 {"uid", dice.maybe(15, quote("earlier"))}});
}

void add_csi_volume(Dice& dice, World& world, const std::string& name, const Text& claim) {
  const std::string driver = dice.pick({counted_driver, plain_driver});
  const Text spec =
      object({{"capacity", object({{"storage", dice.word({"1Gi", "2Gi", "3G", "4Gi"})}})},
              {"accessModes", dice.pick({R"(["ReadWriteOnce"])", R"(["ReadWriteOnce","ReadWriteMany"])",
                                         R"(["ReadWriteOnce","ReadWriteMany"])", R"(["ReadWriteOncePod"])"})},
              {"storageClassName", dice.word({"static", "static", "static", "counted"})},
              {"volumeMode", dice.maybe(10, quote("Block"))},
              {"volumeAttributesClassName", dice.maybe(8, quote("quick"))},
              {"claimRef", claim},
              {"nodeAffinity", dice.maybe(45, object({{"required", node_selector(dice)}}))},
              {"csi", object({{"driver", quote(driver)}, {"volumeHandle", quote(dice.chance(10) ? "twin" : name)}})}});
  world.manifests.push_back({Source::Volumes,
                             {.name = name},
                             object({{"metadata", object({{"labels", volume_labels(dice)}})}, {"spec", spec}}),
                             claim.empty() ? dice.maybe(90, R"({"phase":"Available"})") : "",
                             dice.chance(5)});
  if (!dice.chance(20)) return;
  const Text attachment = object({{"attacher", quote(driver)},
                                  {"nodeName", some_node(dice)},
                                  {"source", object({{"persistentVolumeName", quote(name)}})}});
  world.manifests.push_back({Source::VolumeAttachments, {.name = name}, object({{"spec", attachment}})});
}

void add_in_tree_volume(Dice& dice, World& world, const std::string& name) {
  const Text zone = object({{"key", quote("topology.kubernetes.io/zone")},
                            {"operator", quote("In")},
                            {"values", dice.words({"a", "b", "c"})}});
  const Text terms = array({object({{"matchExpressions", array({zone})}})});
  const Text spec =
      object({{"capacity", storage_amount(dice)},
              {"accessModes", R"(["ReadWriteOnce"])"},
              {"nodeAffinity", object({{"required", object({{"nodeSelectorTerms", terms}})}})},
              {"awsElasticBlockStore", object({{"volumeID", dice.word({"vol-1", "aws://a/vol-2", "vol-3"})}})}});
  world.manifests.push_back({Source::Volumes, {.name = name}, object({{"spec", spec}})});
}

}  // namespace

void add_claim(Dice& dice, World& world, const ObjectName& id, const std::string& owner) {
  const bool bound = dice.chance(45);
  const std::string volume = "for-" + id.name;
  if (bound && dice.chance(15)) {
    add_in_tree_volume(dice, world, volume);
  } else if (bound ? !owner.empty() || dice.chance(95) : dice.chance(20)) {
    add_csi_volume(dice, world, volume, claim_reference(dice, id));
  }
  const Text annotations = object({{"pv.kubernetes.io/bind-completed", dice.maybe(bound ? 97 : 0, quote("yes"))},
                                   {"volume.kubernetes.io/selected-node", dice.maybe(12, some_node(dice))}});
  const Text storage_class = dice.chance(6) ? dice.word({"eager", "absent", ""})
                                            : dice.word({"static", "static", "counted", "counted", "plain", "in-tree"});
  const Text spec = object(
      {{"accessModes", array({dice.word({"ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"})})},
       {"resources", object({{"requests", storage_amount(dice)}})},
       {"storageClassName", storage_class},
       {"volumeMode", dice.maybe(10, quote("Block"))},
       {"volumeAttributesClassName", dice.maybe(8, quote("quick"))},
       {"selector", dice.maybe(15, R"({"matchLabels":{"grade":"gold"}})")},
       {"volumeName", bound ? quote(volume) : ""}});
  world.manifests.push_back({Source::Claims, id,
                             object({{"metadata", object({{"annotations", annotations}})}, {"spec", spec}}),
                             dice.maybe(2, R"({"phase":"Lost"})"), dice.chance(2), owner});
}

void add_storage(Dice& dice, World& world) {
  add_class(dice, world, "static", "kubernetes.io/no-provisioner");
  add_class(dice, world, "counted", counted_driver);
  add_class(dice, world, "plain", plain_driver);
  add_class(dice, world, "eager", plain_driver);
  add_class(dice, world, "in-tree", "kubernetes.io/aws-ebs");
  world.manifests.push_back({Source::CsiDrivers,
                             {.name = counted_driver},
                             object({{"spec", object({{"storageCapacity", dice.maybe(85, "true")}})}})});
  for (int index = 0; index < 3; ++index) add_capacity(dice, world, "room-" + std::to_string(index));
  for (int index = 0; index < node_count; ++index) {
    if (dice.chance(65)) add_attach_limits(dice, world, node_name(index));
  }
  for (int index = 0; index < 6; ++index) add_csi_volume(dice, world, "free-" + std::to_string(index), "");
  for (int index = 0; index < claim_count; ++index)
    add_claim(dice, world, {namespace_names.front(), claim_name(index)});
}

}  // namespace nodetide::test::generated
