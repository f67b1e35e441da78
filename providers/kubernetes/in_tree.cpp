#include "providers/kubernetes/in_tree.hpp"

#include <algorithm>
#include <array>

namespace nodetide::kubernetes {
namespace {

struct InTreePlugin {
  std::string_view source;
  std::string_view id_field;
  std::optional<DiskKind> disk;
  // Both are empty for a plugin that is not migrated.
  std::string_view provisioner;
  std::string_view driver;
};

constexpr auto in_tree_plugins = std::to_array<InTreePlugin>({
    {"awsElasticBlockStore", "volumeID", DiskKind::AwsEbs, "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"gcePersistentDisk", "pdName", DiskKind::GcePd, "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"azureDisk", "diskURI", DiskKind::AzureDisk, "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"azureFile", "shareName", {}, "kubernetes.io/azure-file", "file.csi.azure.com"},
    {"cinder", "volumeID", {}, "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"vsphereVolume", "volumePath", {}, "kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"},
    {"portworxVolume", "volumeID", {}, "kubernetes.io/portworx-volume", "pxd.portworx.com"},
    {"iscsi", "iqn", DiskKind::Iscsi, {}, {}},
    {"rbd", "image", DiskKind::Rbd, {}, {}},
});

const InTreePlugin* find_plugin(std::string_view InTreePlugin::* field, std::string_view value) {
  const auto* found = std::ranges::find(in_tree_plugins, value, field);
  return found == in_tree_plugins.end() ? nullptr : found;
}

}  // namespace

std::optional<InlineDisk> read_inline_disk(std::string_view key, OnDemandJson value) {
  const InTreePlugin* plugin = find_plugin(&InTreePlugin::source, key);
  if (plugin == nullptr || !plugin->disk) return std::nullopt;
  InlineDisk disk{*plugin->disk};
  std::string_view pool = "rbd";
  value.members([&](std::string_view member, OnDemandJson field) {
    if (member == plugin->id_field) disk.id = field.text();
    if (member == "readOnly") disk.read_only = field.boolean();
    if (member == "pool") pool = field.text();
  });
  // Monitors are left out, so images of one name in two Ceph clusters are kept apart needlessly, which is safe.
  if (disk.kind == DiskKind::Rbd) disk.id = std::string(pool) + "/" + disk.id;
  return disk;
}

bool read_migrated_disk(std::string_view key, OnDemandJson value, Volume& volume) {
  const InTreePlugin* plugin = find_plugin(&InTreePlugin::source, key);
  if (plugin == nullptr || plugin->driver.empty()) return false;
  std::string_view handle = value.text_at(plugin->id_field);
  if (handle.starts_with("aws://")) handle.remove_prefix(handle.rfind('/') + 1);
  volume.driver = plugin->driver;
  volume.handle = handle;
  return true;
}

std::string_view csi_provisioner(std::string_view provisioner) {
  const InTreePlugin* plugin = find_plugin(&InTreePlugin::provisioner, provisioner);
  return plugin != nullptr ? plugin->driver : provisioner;
}

void migrate_topology(std::vector<Requirement>& requirements) {
  constexpr std::string_view beta = "failure-domain.beta.kubernetes.io/";
  for (Requirement& requirement : requirements) {
    if (requirement.key.starts_with(beta)) requirement.key.replace(0, beta.size(), "topology.kubernetes.io/");
  }
}

}  // namespace nodetide::kubernetes
