#pragma once

#include <string>
#include <string_view>

namespace nodetide::kubernetes {

inline constexpr std::string_view pods_not_ended = "status.phase!=Succeeded,status.phase!=Failed";

// `api` is such as "/apis/apps/v1". With no namespace, the path covers the whole cluster.
std::string collection_path(std::string_view api, std::string_view namespace_name, std::string_view plural);

// One term of a field selector.
std::string field_equals(std::string_view field, std::string_view value);

}  // namespace nodetide::kubernetes
