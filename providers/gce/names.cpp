#include "providers/gce/names.hpp"

#include <algorithm>
#include <vector>

#include "messages/model/text.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::gce {
namespace {

// The last `count` segments, or none unless they are all there and begin with projects/P.
std::vector<std::string> project_tail(std::string_view url, std::size_t count) {
  const std::vector<std::string_view> all = split_list(url, '/');
  if (all.size() < count) return {};
  std::vector<std::string> tail(all.end() - static_cast<std::ptrdiff_t>(count), all.end());
  if (tail[0] != "projects" || !is_name(tail[1]) || !is_name(tail.back())) return {};
  return tail;
}

}  // namespace

bool is_name(std::string_view text) {
  // Old projects are named like "example.com:shop".
  std::string plain(text);
  std::ranges::replace(plain, ':', '.');
  return is_dns_name(plain, true);
}

std::string_view last_segment(std::string_view url) { return url.substr(url.rfind('/') + 1); }

std::string region_of(std::string_view zone) {
  return std::string(std::ranges::count(zone, '-') > 1 ? zone.substr(0, zone.rfind('-')) : zone);
}

std::optional<GroupName> GroupName::parse(std::string_view url) {
  const std::vector<std::string> tail = project_tail(url, 6);
  if (tail.empty() || tail[2] != "zones" || !is_name(tail[3])) return std::nullopt;
  if (tail[4] != "instanceGroups" && tail[4] != "instanceGroupManagers") return std::nullopt;
  return GroupName{{tail[1], tail[3]}, tail[5]};
}

GroupId GroupName::id() const {
  return GroupId("https://www.googleapis.com/compute/v1/" + zone.path() + "/instanceGroups/" + name);
}

std::string template_path(std::string_view url) {
  if (const auto tail = project_tail(url, 5); !tail.empty() && tail[2] == "global" && tail[3] == "instanceTemplates") {
    return join(tail, "/");
  }
  const auto tail = project_tail(url, 6);
  const bool regional = !tail.empty() && tail[2] == "regions" && is_name(tail[3]) && tail[4] == "instanceTemplates";
  return regional ? join(tail, "/") : "";
}

}  // namespace nodetide::gce
