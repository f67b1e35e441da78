#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/nodetide/flags/options.hpp"

// The values of flags, in upstream's syntax. Each `read_` function throws InputError with the fix, and leaves naming
// the flag to its caller.
namespace nodetide::flags {

inline constexpr Duration longest_duration = 876'000h;

std::optional<bool> parse_bool(std::string_view text);
bool read_bool(std::string_view text);
// Go's literals: decimal, 0x, 0o, 0b, and octal after a leading zero.
std::int64_t read_int64(std::string_view text);
int read_int(std::string_view text, int least = std::numeric_limits<int>::min());
double read_float(std::string_view text);
// From zero to `most`.
double read_share(std::string_view text, double most = 1);
Duration read_any_duration(std::string_view text);
// From `least` to `longest_duration`.
Duration read_duration(std::string_view text, Duration least = {});

// MIN:MAX, both multiplied by `unit`.
Range read_range(std::string_view text, std::int64_t unit = 1);
void read_gpu_limit(std::string_view text, Limits& limits);
StaticGroup read_static_group(std::string_view text);
std::vector<Expander> read_expanders(std::string_view text);
std::vector<DrainBand> read_drain_bands(std::string_view text);
ListenAddress read_address(std::string_view text);
std::string read_namespace(std::string_view text);
std::string read_object_name(std::string_view text);
// The position of the text among the choices.
std::size_t read_choice(std::string_view text, const std::vector<std::string>& choices);
// The gates that a list of NAME=BOOL leaves switched on.
std::vector<std::string> read_enabled_gates(std::string_view text);

// The warning for an argument that is neither a flag nor a value.
std::string ignored_word(std::string_view word);
// The candidate that takes the fewest edits to reach, or nothing if none is close.
std::optional<std::string> nearest(std::string_view text, const std::vector<std::string>& candidates);

}  // namespace nodetide::flags
