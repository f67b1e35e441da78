#include "providers/gce/node_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "messages/model/node.hpp"
#include "messages/model/text.hpp"
#include "providers/gce/names.hpp"

namespace nodetide::gce {
namespace {

constexpr std::int64_t mib = std::int64_t{1} << 20;
constexpr std::int64_t gib = std::int64_t{1} << 30;

enum class Image : std::uint8_t { Cos, Ubuntu, Windows };

Image image_of(const KubeEnv& env) {
  if (env.os == "windows") return Image::Windows;
  return env.distribution.starts_with("ubuntu") ? Image::Ubuntu : Image::Cos;
}

std::int64_t part_of(std::int64_t bytes, double share) { return Threshold{.share = share}.of(bytes); }

// What the kernel leaves of the physical memory. The figures are those that upstream measured.
std::int64_t usable_memory(std::int64_t physical, Image image, bool arm) {
  if (image == Image::Windows) return physical;
  std::int64_t lost = physical / 64 + 16 * mib + std::min(part_of(physical, 0.00175), 248 * mib);
  if (physical > 3 * gib) lost += 64 * mib;
  if (physical <= 8 * gib) lost += 8 * mib;
  if (image == Image::Ubuntu) lost += 4 * mib;
  if (image == Image::Cos && arm) lost = std::llround(static_cast<double>(lost) * 0.9971);
  return physical - lost;
}

std::int64_t usable_boot_disk(std::int64_t size, Image image, bool arm) {
  if (image == Image::Windows) return size - part_of(gib, 0.1233);
  size -= std::min(100 * mib, part_of(size, 0.001)) + part_of(size, image == Image::Ubuntu ? 0.03083 : 0.015635);
  if (image == Image::Ubuntu) return size - part_of(gib, 0.171);
  return size - part_of(gib, 4.148) - (arm ? 64 * mib : 0);
}

std::int64_t usable_local_ssds(int count, Image image) {
  // In KiB, for 1 to 8 disks, up to 16, and more.
  constexpr auto cos = std::to_array<std::int64_t>(
      {7289472, 13725224, 20031312, 26332924, 32634536, 38946604, 45254008, 51556096, 52837800, 78686620});
  constexpr auto ubuntu = std::to_array<std::int64_t>(
      {7219840, 13651496, 19953488, 26255100, 32556712, 38860588, 45163896, 51465984, 52747688, 78601704});
  const auto column = static_cast<std::size_t>(count > 16 ? 9 : std::min(count - 1, 8));
  return count * (375 * gib) - (image == Image::Ubuntu ? ubuntu : cos).at(column) * 1024;
}

std::int64_t usable_storage(const InstanceTemplate& from, bool arm) {
  const Image image = image_of(from.env);
  // Some machine types bring disks that the template does not list.
  const int ssds = from.local_ssds > 0 ? std::min(from.env.local_ssds, from.local_ssds) : from.env.local_ssds;
  if (ssds > 0) return usable_local_ssds(ssds, image);
  return from.env.boot_disk_holds_pods ? usable_boot_disk(from.boot_disk_gib * gib, image, arm) : 0;
}

Resources capacity_of(const InstanceTemplate& from, const MachineType& type, bool arm) {
  const std::string* pods = from.env.labels.find("cloud.google.com/gke-max-pods-per-node");
  Resources capacity{.millicores = std::int64_t{type.cpus} * 1000,
                     .memory_bytes = usable_memory(type.memory_mib * mib, image_of(from.env), arm),
                     .storage_bytes = std::max<std::int64_t>(usable_storage(from, arm), 0)};
  capacity.set("pods", pods != nullptr ? parse_integer(*pods).value_or(110) : 110);
  capacity.set("nvidia.com/gpu", from.gpus > 0 ? from.gpus : type.gpus);
  return capacity;
}

Resources room_for_pods(const Resources& capacity, const KubeEnv& env) {
  // kube-proxy is a static pod here, so no DaemonSet accounts for it.
  Resources taken{.millicores = 100,
                  .memory_bytes = env.memory_eviction.of(capacity.memory_bytes),
                  .storage_bytes = env.storage_eviction.of(capacity.storage_bytes),
                  .pods = 1};
  taken += env.reserved;
  Resources room;
  capacity.for_each([&](std::string_view name, std::int64_t amount) {
    room.set(name, std::max<std::int64_t>(amount - taken.get(name), 0));
  });
  return room;
}

std::string architecture_of(const KubeEnv& env, const std::optional<MachineType>& type) {
  if (type && !type->architecture.empty()) return type->architecture;
  return env.architecture == "arm64" || env.architecture == "amd64" ? env.architecture : "";
}

}  // namespace

std::optional<MachineType> MachineType::custom(std::string_view name) {
  const std::size_t at = name.find("custom-");
  if (at == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> parts = split_list(name.substr(at), '-');
  if (parts.size() < 3) return std::nullopt;
  const bool shared_core = parts[1] == "micro" || parts[1] == "small" || parts[1] == "medium";
  const std::int64_t cpus = shared_core ? 2 : parse_integer(parts[1]).value_or(0);
  const std::int64_t memory = parse_integer(parts[2]).value_or(0);
  if (cpus < 1 || cpus > 100'000 || memory < 1 || memory > gib) return std::nullopt;
  return MachineType{.cpus = static_cast<int>(cpus), .memory_mib = memory};
}

DeclaredNode declare_node(const InstanceTemplate& from, const std::optional<MachineType>& type,
                          const std::string& zone) {
  const KubeEnv& env = from.env;
  DeclaredNode node{.labels = env.labels, .taints = env.taints, .revision = from.path};
  const std::string architecture = architecture_of(env, type);
  if (!architecture.empty()) node.labels["kubernetes.io/arch"] = architecture;
  if (!node.labels.contains("kubernetes.io/arch")) node.default_labels["kubernetes.io/arch"] = "amd64";
  node.labels["kubernetes.io/os"] = env.os == "windows" ? "windows" : "linux";
  node.labels["node.kubernetes.io/instance-type"] = from.machine_type;
  node.labels["topology.kubernetes.io/region"] = region_of(zone);
  node.labels[std::string(zone_label)] = zone;
  node.labels["topology.gke.io/zone"] = zone;

  Resources capacity = type ? capacity_of(from, *type, architecture == "arm64") : Resources{};
  env.extended.for_each([&](std::string_view name, std::int64_t amount) { capacity.set(name, amount); });
  node.resources = room_for_pods(capacity, env);
  return node;
}

}  // namespace nodetide::gce
