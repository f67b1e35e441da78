#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/group.hpp"
#include "providers/cloud/tree.hpp"

// Azure's resources, reduced to what decisions need. Each `read_` throws CallError if something is missing.
namespace nodetide::azure {

struct ScaleSet {
  std::string name;
  // Its resource id.
  std::string id;
  std::string etag;
  std::string location;
  std::vector<std::string> zones;
  Labels tags;
  std::string size;
  int capacity = 0;
  std::string state;
  bool flexible = false;
  // Azure itself brings its machines to a new model.
  bool upgrades_itself = false;
  bool windows = false;
  bool spot = false;
  bool ephemeral_disk = false;
  std::string disk_type;
  int disk_gib = 0;
  NODETIDE_RECORD(ScaleSet, name, id, etag, location, zones, tags, size, capacity, state, flexible, upgrades_itself,
                  windows, spot, ephemeral_disk, disk_type, disk_gib);

  // By a name in any case. Null if there is none.
  [[nodiscard]] const std::string* tag(std::string_view key) const;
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

ScaleSet read_scale_set(const cloud::Tree& tree);
Fault read_fault(const cloud::Tree& error);
Instance read_instance(const cloud::Tree& tree, bool flexible);
// Empty unless the SKU is a machine size.
std::optional<Shape> read_shape(const cloud::Tree& sku);

}  // namespace nodetide::azure
