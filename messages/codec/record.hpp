#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// Lists a struct's fields once, for equality, digests and the JSON form. The names are part of stored formats.
#define NODETIDE_RECORD(Type, ...)                       \
  static constexpr std::string_view record_name = #Type; \
  template <class Visitor>                               \
  void visit_fields(Visitor&& visit) {                   \
    visit(#__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__);      \
  }                                                      \
  template <class Visitor>                               \
  void visit_fields(Visitor&& visit) const {             \
    visit(#__VA_ARGS__ __VA_OPT__(, ) __VA_ARGS__);      \
  }                                                      \
  bool operator==(const Type&) const = default

// An enum that is stored and shown by name, so that values can be added anywhere in the list.
#define NODETIDE_ENUM(Type, ...)                                             \
  enum class Type : std::uint8_t { __VA_ARGS__ };                            \
  constexpr std::string_view enumerator_names(Type) { return #__VA_ARGS__; } \
  static_assert(true)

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
