#pragma once

#include <algorithm>

#include "messages/codec/json.hpp"
#include "test/support/loopback_clouds/cloud_state.hpp"

namespace nodetide::test {

inline Answer json_answer(const Json& body, int status = 200) { return {.status = status, .body = body.dump()}; }

struct Page {
  Json items = Json::array();
  // Empty on the last one.
  std::string next;
};

inline Page page_of(const Json& all, const std::string& token, std::size_t size) {
  Page page;
  const auto first = static_cast<std::size_t>(parse_integer(token).value_or(0));
  for (std::size_t at = first; at < std::min(first + size, all.size()); ++at) page.items.push_back(all[at]);
  if (first + size < all.size()) page.next = std::to_string(first + size);
  return page;
}

// The segments of the path after the prefix, or none if it has another.
inline std::vector<std::string> segments_after(const std::string& path, std::string_view prefix) {
  if (!path.starts_with(prefix)) return {};
  const std::vector<std::string_view> parts = split_list(std::string_view(path).substr(prefix.size()), '/');
  return {parts.begin(), parts.end()};
}

inline Box* find_box(Pool& pool, std::string_view id) {
  const auto found = std::ranges::find(pool.boxes, id, &Box::id);
  return found != pool.boxes.end() ? &*found : nullptr;
}

}  // namespace nodetide::test
