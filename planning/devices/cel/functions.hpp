#pragma once

#include <optional>
#include <span>
#include <vector>

#include "planning/devices/cel/arena.hpp"

namespace nodetide::cel {

struct Pattern;

inline constexpr std::size_t max_arguments = 4;

struct Call {
  // The receiver comes first.
  std::span<const Value> arguments;
  Arena& arena;
  // The last argument, if it is a regular expression that was compiled with the program.
  const Pattern* pattern = nullptr;

  const Value& operator[](std::size_t at) const { return arguments[at]; }
  [[nodiscard]] std::int64_t number_or(std::size_t at, std::int64_t usual) const {
    return at < arguments.size() ? arguments[at].number : usual;
  }
};

// One overload.
struct Function {
  // "size" is a function, ".size" a method, and "+" an operator.
  std::string_view name;
  // A letter for each: bool, int, uint, double, string, list, optional, quantity, version, or * for any type.
  std::string_view parameters;
  Value (*body)(const Call& call);
};

std::vector<const Function*> find_overloads(std::string_view name);
// The first error among the arguments, or else the result of the first overload that takes them.
Value call(std::span<const Function* const> overloads, const Call& call);

// comparisons.cpp
std::span<const Function> comparison_functions();
// A bool or an error. An error's `truth` is false.
Value equals(const Value& left, const Value& right, Arena& arena, int depth = 0);
// cel-go keeps maps and literal lists in hash tables, and Go panics when it hashes a version.
[[noreturn]] void halt_on_hashed_version();

// arithmetic.cpp
std::span<const Function> arithmetic_functions();

// conversions.cpp
std::span<const Function> conversion_functions();
// Nothing unless it is a number.
std::optional<double> as_real(const Value& value);
// What string() gives.
Value to_text(const Value& value, Arena& arena);

// strings.cpp
std::span<const Function> string_functions();

// pattern.cpp
std::span<const Function> pattern_functions();

// quantities.cpp
std::span<const Function> quantity_functions();
Value make_capacity(std::int64_t thousandths);

// versions.cpp
std::span<const Function> version_functions();
// An error unless the text is a semantic version.
Value make_version(std::string_view text, Arena& arena);
// -1, 0 or 1, for two valid versions.
int compare_versions(std::string_view left, std::string_view right);

}  // namespace nodetide::cel
