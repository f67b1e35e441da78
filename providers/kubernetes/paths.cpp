#include "providers/kubernetes/paths.hpp"

#include <fmt/core.h>

#include "providers/kubernetes/client.hpp"

namespace nodetide::kubernetes {

std::string collection_path(std::string_view api, std::string_view namespace_name, std::string_view plural) {
  if (namespace_name.empty()) return fmt::format("{}/{}", api, plural);
  return fmt::format("{}/namespaces/{}/{}", api, path_segment(namespace_name), plural);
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
