#include "providers/clusterapi/objects.hpp"

#include <fmt/core.h>

#include "messages/model/text.hpp"

namespace nodetide::clusterapi {

GroupId Ref::id() const { return GroupId(fmt::format("{}/{}/{}", name_of(kind), name.namespace_name, name.name)); }

std::optional<Ref> Ref::parse(const GroupId& id) {
  const std::vector<std::string_view> parts = split_list(id.value, '/');
  Kind kind{};
  if (parts.size() != 3 || !parse_name(parts[0], kind) || kind == Kind::Machine) return std::nullopt;
  return Ref{kind, {std::string(parts[1]), std::string(parts[2])}};
}

std::string scheme_of(std::string_view provider_id) {
  constexpr std::string_view separator = "://";
  const std::size_t at = provider_id.find(separator);
  return at == std::string_view::npos ? "" : std::string(provider_id.substr(0, at + separator.size()));
}

std::string key_of(std::string_view api_group, std::string_view name) { return fmt::format("{}/{}", api_group, name); }

}  // namespace nodetide::clusterapi
