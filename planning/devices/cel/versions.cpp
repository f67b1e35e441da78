#include <algorithm>
#include <array>
#include <compare>

#include "planning/devices/cel/functions.hpp"
#include "planning/devices/cel/numbers.hpp"

namespace nodetide::cel {
namespace {

// The text before the first separator and, if there is one, the text after it.
struct Halves {
  std::string_view head;
  std::optional<std::string_view> tail;
};

Halves cut_at(char separator, std::string_view text) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

// Takes the first of some dotted identifiers. It is empty if there are no more.
std::string_view take_identifier(std::optional<std::string_view>& rest) {
  const Halves halves = cut_at('.', rest.value_or(""));
  rest = halves.tail;
  return halves.head;
}

std::optional<std::uint64_t> read_version_number(std::string_view text) {
  return text.size() > 1 && text.front() == '0' ? std::nullopt : read_number<std::uint64_t>(text);
}

bool are_identifiers(std::optional<std::string_view> rest, bool checks_numbers) {
  constexpr std::string_view allowed = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-";
  while (rest) {
    const std::string_view word = take_identifier(rest);
    if (word.empty() || word.find_first_not_of(allowed) != std::string_view::npos) return false;
    const bool numeric = word.find_first_not_of(decimal_digits) == std::string_view::npos;
    if (checks_numbers && numeric && !read_version_number(word)) return false;
  }
  return true;
}

struct VersionParts {
  bool valid = false;
  std::array<std::uint64_t, 3> numbers{};
  std::optional<std::string_view> pre_release;
};

VersionParts read_version(std::string_view text) {
  const Halves build = cut_at('+', text);
  const Halves release = cut_at('-', build.head);
  VersionParts parts{.pre_release = release.tail};
  std::optional<std::string_view> rest = release.head;
  for (std::uint64_t& number : parts.numbers) {
    const std::optional<std::uint64_t> read = read_version_number(take_identifier(rest));
    if (!read) return parts;
    number = *read;
  }
  parts.valid = !rest && are_identifiers(release.tail, true) && are_identifiers(build.tail, false);
  return parts;
}

template <class Part>
int count_of(const std::optional<Part>& part) {
  return part ? 1 : 0;
}

std::strong_ordering order_versions(VersionParts left, VersionParts right) {
  if (left.numbers != right.numbers) return left.numbers <=> right.numbers;
  // A release comes after its pre-releases.
  if (!left.pre_release || !right.pre_release) return count_of(right.pre_release) <=> count_of(left.pre_release);
  while (left.pre_release && right.pre_release) {
    const std::string_view left_word = take_identifier(left.pre_release);
    const std::string_view right_word = take_identifier(right.pre_release);
    if (left_word == right_word) continue;
    const std::optional<std::uint64_t> left_number = read_version_number(left_word);
    const std::optional<std::uint64_t> right_number = read_version_number(right_word);
    if (left_number && right_number) return *left_number <=> *right_number;
    // A number comes before a word.
    if (left_number || right_number) return count_of(right_number) <=> count_of(left_number);
    return left_word <=> right_word;
  }
  return count_of(left.pre_release) <=> count_of(right.pre_release);
}

// On request, forgives a leading "v", leading zeros, and a missing minor or patch number.
std::string_view version_argument(const Call& call) {
  const std::string_view text = call[0].text;
  if (call.number_or(1, 0) == 0) return text;
  std::optional<std::string_view> rest = text.substr(text.starts_with('v') ? 1 : 0);
  std::string normal;
  for (int position = 0; position < 3; ++position) {
    std::string_view part = rest.value_or("0");
    if (rest && position < 2) part = take_identifier(rest);
    if (position > 0) normal += '.';
    if (part.size() > 1) {
      part.remove_prefix(std::min(part.find_first_not_of('0'), part.size()));
      if (part.find_first_of(decimal_digits) != 0) normal += '0';
    }
    normal += part;
  }
  return call.arena.keep(std::move(normal));
}

template <std::size_t Position>
Value version_number(const Call& call) {
  return make_int(static_cast<std::int64_t>(read_version(call[0].text).numbers[Position]));
}

int version_order(const Call& call) { return compare_versions(call[0].text, call[1].text); }
Value convert_to_version(const Call& call) { return make_version(version_argument(call), call.arena); }
Value is_version(const Call& call) { return make_bool(read_version(version_argument(call)).valid); }

constexpr auto version_table = std::to_array<Function>({
    {"semver", "s", convert_to_version},
    {"semver", "sb", convert_to_version},
    {"isSemver", "s", is_version},
    {"isSemver", "sb", is_version},
    {".compareTo", "vv", [](const Call& call) { return make_int(version_order(call)); }},
    {".isGreaterThan", "vv", [](const Call& call) { return make_bool(version_order(call) > 0); }},
    {".isLessThan", "vv", [](const Call& call) { return make_bool(version_order(call) < 0); }},
    {".major", "v", version_number<0>},
    {".minor", "v", version_number<1>},
    {".patch", "v", version_number<2>},
});

}  // namespace

std::span<const Function> version_functions() { return version_table; }

Value make_version(std::string_view text, Arena& arena) {
  if (!read_version(text).valid) return arena.error({"not a semantic version: ", text});
  return {.type = Type::Version, .text = text};
}

int compare_versions(std::string_view left, std::string_view right) {
  const std::strong_ordering order = order_versions(read_version(left), read_version(right));
  return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
}

}  // namespace nodetide::cel
