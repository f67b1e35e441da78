#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nodetide::replaying {

// What an anonymized copy does with the text in a field. A sentence has the names in it replaced. `Inherited` is for
// records whose meaning depends on the field that holds them. An `Entry` is one or more names, between slashes, that
// count only within their object. A `Selector` is CEL.
enum class Treatment : std::uint8_t { Renamed, Kept, Sentence, Inherited, Entry, Selector };

// An unclassified field is renamed, so that one added later cannot leak a name.
std::vector<Treatment> treatments_of(std::string_view record, const std::vector<std::string_view>& fields);

}  // namespace nodetide::replaying
