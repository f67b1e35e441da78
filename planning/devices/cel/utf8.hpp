#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// CEL counts and cuts strings by code point.
namespace nodetide::cel {

std::int64_t count_characters(std::string_view text);
// The first `count` characters, or all if there are fewer.
std::string_view first_characters(std::string_view text, std::int64_t count);
// Empty if Unicode has no such character.
std::string encode_character(std::uint32_t code);
// Meaningless unless `character` is one well-formed character.
std::uint32_t decode_character(std::string_view character);

}  // namespace nodetide::cel
