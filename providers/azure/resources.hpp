#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/group.hpp"
#include "support/text/document.hpp"

// Azure's resources, reduced to what decisions need. Each `read_` throws CallError if something is missing.
namespace nodetide::azure {

inline constexpr std::string_view provider_id_scheme = "azure://";

struct ScaleSet {
  std::string name;
  // Its resource id.
  std::string id;
  std::string etag;
  std::string location;
  std::vector<std::string> zones;
  Labels tags;
  // "Mix" for an instance mix, whose sizes follow.
  std::string size;
  std::vector<std::string> mix;
  int capacity = 0;
  std::string state;
  bool flexible = false;
  // Azure itself brings its machines to a new model.
  bool upgrades_itself = false;
  bool windows = false;
  bool spot = false;
  // Its machines are deallocated, not deleted, when Azure evicts them.
  bool keeps_evicted = false;
  bool ephemeral_disk = false;
  std::string disk_type;
  int disk_gib = 0;
  NODETIDE_RECORD(ScaleSet, name, id, etag, location, zones, tags, size, mix, capacity, state, flexible,
                  upgrades_itself, windows, spot, keeps_evicted, ephemeral_disk, disk_type, disk_gib);

  // By a name in any case. Null if there is none.
  [[nodiscard]] const std::string* tag(std::string_view key) const;
  // Those that a new machine may have.
  [[nodiscard]] std::vector<std::string> sizes() const { return mix.empty() ? std::vector{size} : mix; }
};

// What AKS says of a node pool.
struct AgentPool {
  std::string state;
  bool stopped = false;
  // AKS scales it down by parking machines, and up by starting them.
  bool deallocates = false;
  Labels labels;
  // "key=value:Effect".
  std::vector<std::string> taints;
  std::optional<int> max_pods;
};

// An error of a call, an operation or a machine.
struct Fault {
  std::string code;
  // With the code.
  std::string text;
  // No stock, or no quota.
  bool shortage = false;
};

struct Instance {
  // Its id is what the call to delete it takes.
  Machine machine;
  // Empty if it is not told.
  std::string size;
  bool creating = false;
  bool updating = false;
  bool shortage = false;
};

struct Shape {
  int cpus = 0;
  std::int64_t memory_bytes = 0;
  int gpus = 0;
  bool arm = false;
};

// For a provisioning state: no operation is running.
bool is_at_rest(std::string_view state);

ScaleSet read_scale_set(const Document& document);
Fault read_fault(const Document& error);
AgentPool read_agent_pool(const Document& document);
// `now` is on Azure's clock.
Instance read_instance(const Document& document, const ScaleSet& set, Time now);
// Empty unless the SKU is a machine size.
std::optional<Shape> read_shape(const Document& sku);

}  // namespace nodetide::azure
