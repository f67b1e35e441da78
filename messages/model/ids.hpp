#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <utility>

#include "messages/codec/record.hpp"

namespace nodetide {

// A value that cannot be mixed up with another kind of the same representation.
template <class Value, class Tag>
struct Id {
  Value value{};

  Id() = default;
  explicit Id(Value from) : value(std::move(from)) {}
  [[nodiscard]] bool empty() const { return value == Value{}; }
  auto operator<=>(const Id&) const = default;
};

using NodeName = Id<std::string, struct NodeNameTag>;
using GroupId = Id<std::string, struct GroupIdTag>;
using MachineId = Id<std::string, struct MachineIdTag>;
using Uid = Id<std::string, struct UidTag>;
using Digest = Id<std::uint64_t, struct DigestTag>;
using Seed = Id<std::uint64_t, struct SeedTag>;
// One period of leadership, issued by the edge. Empty means that nobody may act.
using Epoch = Id<std::uint64_t, struct EpochTag>;
// One attempt to remove one node.
using RemovalId = Id<std::uint64_t, struct RemovalIdTag>;

// One attempt to replace some nodes by others.
using MoveId = Id<std::uint64_t, struct MoveIdTag>;
// What one machine costs for an hour, in millionths of the user's currency.
using Price = Id<std::int64_t, struct PriceTag>;

// A Kubernetes object's address. `namespace_name` is its namespace, empty for cluster-scoped kinds.
struct ObjectName {
  std::string namespace_name;
  std::string name;

  [[nodiscard]] std::string text() const { return namespace_name.empty() ? name : namespace_name + "/" + name; }
  auto operator<=>(const ObjectName&) const = default;
  NODETIDE_STORED_RECORD(ObjectName, "ObjectName", (namespace_name, "space"), (name, "name"));
};

}  // namespace nodetide
