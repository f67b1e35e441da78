#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

// A record lists its fields once, for equality, digests and the codec. Leaving a field out does not compile.
//
// This form is for all that is stored or sent. It gives the type and each field a stored name, which never changes,
// whatever C++ calls them: NODETIDE_STORED_RECORD(Range, "Range", (min, "min"), (max, "max")).
#define NODETIDE_STORED_RECORD(Type, name, ...)  \
  static constexpr bool has_stored_names = true; \
  NODETIDE_FIELDS(Type, name, NODETIDE_NAMES(__VA_ARGS__) __VA_OPT__(, NODETIDE_IDENTIFIERS(__VA_ARGS__)))

// This form is for what no other release reads, such as the actors' state and messages. It goes by the C++ names.
#define NODETIDE_RECORD(Type, ...)                \
  static constexpr bool has_stored_names = false; \
  NODETIDE_FIELDS(Type, #Type, #__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__)

// An enum whose values are stored by name: NODETIDE_STORED_ENUM(Mark, (None, "None"), (Ours, "Ours")).
#define NODETIDE_STORED_ENUM(Type, ...)                                                     \
  enum class Type : std::uint8_t { NODETIDE_IDENTIFIERS(__VA_ARGS__) };                     \
  constexpr std::string_view enumerator_names(Type) { return NODETIDE_NAMES(__VA_ARGS__); } \
  static_assert(true)

// An enum that no other release reads. It goes by the C++ names.
#define NODETIDE_ENUM(Type, ...)                                             \
  enum class Type : std::uint8_t { __VA_ARGS__ };                            \
  constexpr std::string_view enumerator_names(Type) { return #__VA_ARGS__; } \
  [[maybe_unused]] constexpr bool lacks_stored_names(Type) { return true; }  \
  static_assert(true)

// What both forms of record declare. A structured binding compiles only with as many names as there are fields.
#define NODETIDE_FIELDS(Type, name, names, ...)                                                         \
  static constexpr std::string_view record_name = name;                                                 \
  [[maybe_unused]] static void every_field_must_be_listed([[maybe_unused]] const Type& listed_record) { \
    static_assert(std::is_empty_v<Type> __VA_OPT__(!= true), "every field must be listed");             \
    __VA_OPT__([[maybe_unused]] const auto& [__VA_ARGS__] = listed_record;)                             \
  }                                                                                                     \
  template <class Visitor>                                                                              \
  void visit_fields(Visitor&& visit) {                                                                  \
    visit(names __VA_OPT__(, ) __VA_ARGS__);                                                            \
  }                                                                                                     \
  template <class Visitor>                                                                              \
  void visit_fields(Visitor&& visit) const {                                                            \
    visit(names __VA_OPT__(, ) __VA_ARGS__);                                                            \
  }                                                                                                     \
  bool operator==(const Type&) const = default

// From `(a, "x"), (b, "y")`, these make `a, b` and "x, y". They take up to 41 pairs.
#define NODETIDE_IDENTIFIERS(...) NODETIDE_RESCAN(NODETIDE_NEXT_IDENTIFIER(__VA_ARGS__))
#define NODETIDE_NAMES(...) "" __VA_OPT__(NODETIDE_RESCAN(NODETIDE_NEXT_NAME(__VA_ARGS__)))

// A macro cannot call itself, so each step leaves the next to a later scan of its result.
#define NODETIDE_NEXT_IDENTIFIER(pair, ...) \
  NODETIDE_FIRST pair __VA_OPT__(, NODETIDE_LATER_IDENTIFIER NODETIDE_CALL(__VA_ARGS__))
#define NODETIDE_NEXT_NAME(pair, ...) \
  NODETIDE_SECOND pair __VA_OPT__(", " NODETIDE_LATER_NAME NODETIDE_CALL(__VA_ARGS__))
#define NODETIDE_LATER_IDENTIFIER() NODETIDE_NEXT_IDENTIFIER
#define NODETIDE_LATER_NAME() NODETIDE_NEXT_NAME
#define NODETIDE_CALL ()
#define NODETIDE_FIRST(identifier, name) identifier
#define NODETIDE_SECOND(identifier, name) name
#define NODETIDE_RESCAN(...) NODETIDE_RESCAN_13(NODETIDE_RESCAN_13(NODETIDE_RESCAN_13(__VA_ARGS__)))
#define NODETIDE_RESCAN_13(...) NODETIDE_RESCAN_4(NODETIDE_RESCAN_4(NODETIDE_RESCAN_4(__VA_ARGS__)))
#define NODETIDE_RESCAN_4(...) NODETIDE_RESCAN_1(NODETIDE_RESCAN_1(NODETIDE_RESCAN_1(__VA_ARGS__)))
#define NODETIDE_RESCAN_1(...) __VA_ARGS__

namespace nodetide {

template <class T>
concept Record = requires { T::record_name; };

template <class T>
concept NamedEnum = requires(T value) { enumerator_names(value); };

// Removes and returns the first name of a list such as "a, b, c". Empty once the list is used up.
std::string_view take_name(std::string_view& names);

template <NamedEnum E>
std::string_view name_of(E value) {
  std::string_view names = enumerator_names(value);
  for (auto skip = static_cast<std::size_t>(value); skip > 0; --skip) take_name(names);
  return take_name(names);
}

template <NamedEnum E>
[[nodiscard]] bool parse_name(std::string_view text, E& value) {
  std::string_view names = enumerator_names(E{});
  for (std::uint8_t index = 0; !names.empty(); ++index) {
    if (take_name(names) != text) continue;
    value = static_cast<E>(index);
    return true;
  }
  return false;
}

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace nodetide
