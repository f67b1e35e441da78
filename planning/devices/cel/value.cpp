#include "planning/devices/cel/value.hpp"

#include <array>

namespace nodetide::cel {

std::string_view type_name(Type type) {
  static constexpr auto names =
      std::to_array<std::string_view>({"error", "null", "bool", "int", "uint", "double", "string", "list", "map",
                                       "optional", "quantity", "semver", "device", "map", "map"});
  return names.at(static_cast<std::size_t>(type));
}

}  // namespace nodetide::cel
