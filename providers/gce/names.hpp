#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "messages/model/ids.hpp"

// Addresses in Compute Engine. A URL from a user or a server is only ever taken apart for its names; requests are
// built from those and the configured endpoint.
namespace nodetide::gce {

// True for the names of projects, zones and resources, which are safe in a path.
bool is_name(std::string_view text);
std::string_view last_segment(std::string_view url);
std::string region_of(std::string_view zone);

struct Zone {
  std::string project;
  std::string name;

  [[nodiscard]] std::string path() const { return "projects/" + project + "/zones/" + name; }
  auto operator<=>(const Zone&) const = default;
};

// A zonal managed instance group.
struct GroupName {
  Zone zone;
  std::string name;

  // Any URL that ends in projects/P/zones/Z/instanceGroups/NAME, or in the same with instanceGroupManagers.
  static std::optional<GroupName> parse(std::string_view url);
  // As upstream spells it, for the priority expander's patterns and for dashboards.
  [[nodiscard]] GroupId id() const;
  [[nodiscard]] std::string path() const { return zone.path() + "/instanceGroupManagers/" + name; }
  auto operator<=>(const GroupName&) const = default;
};

// The path below the endpoint of a global or regional instance template, or empty if the URL names none.
std::string template_path(std::string_view url);

}  // namespace nodetide::gce
