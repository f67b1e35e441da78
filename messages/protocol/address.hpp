#pragma once

#include <compare>
#include <string>

#include "messages/codec/record.hpp"

namespace nodetide {

NODETIDE_STORED_ENUM(Role, (Edge, "Edge"), (Cluster, "Cluster"), (ScaleUp, "ScaleUp"), (ScaleDown, "ScaleDown"),
                     (Group, "Group"), (Actuator, "Actuator"), (Reporter, "Reporter"));

// Names a core actor. `name` is the group's id or the node's name, and empty for the other roles.
struct Address {
  Role role = Role::Edge;
  std::string name;

  [[nodiscard]] std::string text() const { return std::string(name_of(role)) + (name.empty() ? "" : " " + name); }
  auto operator<=>(const Address&) const = default;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(Address, "Address", (role, "role"), (name, "name"));
};

}  // namespace nodetide
