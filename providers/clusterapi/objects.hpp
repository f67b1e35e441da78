#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/group.hpp"
#include "messages/model/selector.hpp"

// Cluster API's objects, reduced to the fields that matter and with v1beta1 and v1beta2 read alike.
namespace nodetide::clusterapi {

NODETIDE_STORED_ENUM(Kind, (MachineDeployment, "MachineDeployment"), (MachineSet, "MachineSet"),
                     (MachinePool, "MachinePool"), (Machine, "Machine"));

struct Ref {
  Kind kind = Kind::MachineDeployment;
  ObjectName name;

  // "Kind/namespace/name".
  [[nodiscard]] GroupId id() const;
  static std::optional<Ref> parse(const GroupId& id);
  auto operator<=>(const Ref&) const = default;
};

// An infrastructure provider's kind, such as DockerMachineTemplate.
struct TemplateKind {
  std::string api_group;
  std::string kind;
  auto operator<=>(const TemplateKind&) const = default;
};

// What new machines are made from.
struct MachineSpec {
  TemplateKind infrastructure;
  std::string infrastructure_name;
  std::string bootstrap;
  std::string version;
  std::string failure_domain;
  bool operator==(const MachineSpec&) const = default;
};

// A MachineDeployment, MachineSet or MachinePool.
struct Scalable {
  Ref ref;
  Uid uid;
  std::int64_t generation = 0;
  std::optional<std::int64_t> observed_generation;
  // The MachineDeployment of a MachineSet.
  std::optional<Ref> owner;
  Labels labels;
  Labels annotations;
  bool deleting = false;
  std::string cluster_name;

  std::optional<int> replicas;
  std::int64_t status_replicas = 0;
  LabelSelector selector;
  MachineSpec machine;
  Labels machine_labels;
  std::vector<Taint> machine_taints;

  // By its conditions, which also show a pause of the whole Cluster.
  bool reports_paused = false;
  bool rolling_out = false;
  // A MachinePool's instances, and how many nodes they have.
  std::vector<std::string> provider_ids;
  std::size_t node_count = 0;
  // The first field of the wrong type, or empty.
  std::string fault;
};

struct MachineObject {
  ObjectName name;
  // Its MachineSet or MachinePool.
  std::optional<Ref> owner;
  Labels labels;
  // It keeps its group from scaling down. The text follows "Machine NAME".
  Impediment obstacle;
  // As `scheme_of` gives it.
  std::string provider_id_scheme;
  Machine machine;
  bool operator==(const MachineObject&) const = default;
};

// The status of an infrastructure template.
struct TemplateStatus {
  ObjectName name;
  Resources capacity;
  std::string architecture;
  std::string operating_system;
  // The first field that was skipped as malformed, or empty.
  std::string fault;
  bool operator==(const TemplateStatus&) const = default;
};

// The value of the delete-machine annotation when nodetide sets it.
inline constexpr std::string_view own_mark = "nodetide";
// The value alternates when the mark is written anew, since only a change raises the resource version.
inline constexpr std::string_view renewed_mark = "nodetide-renewed";

// With "true", says that a MachinePool's infrastructure provider removes the Machines that are marked.
inline constexpr std::string_view obeys_mark_annotation = "nodetide.io/obeys-delete-machine";

// How a provider id begins, such as "aws://". Empty if it has no scheme.
std::string scheme_of(std::string_view provider_id);

// "GROUP/name", the form of Cluster API's annotations and labels.
std::string key_of(std::string_view api_group, std::string_view name);

}  // namespace nodetide::clusterapi
