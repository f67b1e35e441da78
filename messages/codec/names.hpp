#pragma once

#include <string_view>
#include <vector>

#include "messages/codec/traits.hpp"
#include "messages/model/text.hpp"
#include "messages/protocol/events.hpp"

// What the encoder and the decoder both know about types.
namespace nodetide::recording {

// A type with indexes saves itself as a plain record instead.
template <class T>
concept SavesItself = requires(const T& value) { T::load(value.save()); };

template <class Integer>
using WidestOf = std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>;

template <class T, class Variant>
inline constexpr bool is_alternative = false;
template <class T, class... Alternatives>
inline constexpr bool is_alternative<T, std::variant<Alternatives...>> = (std::is_same_v<T, Alternatives> || ...);

// The names of a record's fields or of an enum's values, split once.
template <class T>
const std::vector<std::string_view>& names_in() {
  static const std::vector<std::string_view> names = [] {
    std::string_view list;
    if constexpr (NamedEnum<T>) {
      list = enumerator_names(T{});
    } else {
      T{}.visit_fields([&](std::string_view fields, const auto&...) { list = fields; });
    }
    return split_list(list);
  }();
  return names;
}

// The key under which a variant stores this alternative.
template <class T>
constexpr std::string_view kind_of() {
  if constexpr (is_instance<T, Shared>) {
    return std::remove_cvref_t<decltype(*T{})>::record_name;
  } else {
    return T::record_name;
  }
}

}  // namespace nodetide::recording
