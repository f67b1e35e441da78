#include "messages/codec/document.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <optional>

namespace nodetide::detail {

std::string with_version(std::string_view data, int version) {
  return fmt::format(R"({{"data":{},"version":{}}})", data, version);
}

recording::JsonValue versioned_data(const recording::JsonValue& document, int newest_version) {
  std::optional<std::int64_t> version;
  std::optional<recording::JsonValue> data;
  document.each(recording::JsonValue::Kind::Object, [&](std::string_view key, const recording::JsonValue& member) {
    if (key == "version") version = member.integer();
    if (key == "data") data = member;
  });
  if (!version) throw InputError("expected a version");
  if (*version < 1 || *version > newest_version)
    throw InputError(fmt::format("format version {} is not known to this release; upgrade nodetide", *version));
  if (!data) throw InputError("expected data");
  return *data;
}

}  // namespace nodetide::detail
