#include "providers/kubernetes/paths.hpp"

#include <fmt/core.h>

#include "providers/kubernetes/client.hpp"

namespace nodetide::kubernetes {

std::string collection_path(std::string_view api, std::string_view space, std::string_view plural) {
  if (space.empty()) return fmt::format("{}/{}", api, plural);
  return fmt::format("{}/namespaces/{}/{}", api, path_segment(space), plural);
}

std::string field_equals(std::string_view field, std::string_view value) {
  std::string term = std::string(field) + "=";
  for (const char c : value) {
    if (c == '\\' || c == ',' || c == '=') term += '\\';
    term += c;
  }
  return term;
}

}  // namespace nodetide::kubernetes
