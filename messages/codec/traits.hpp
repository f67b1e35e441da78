#pragma once

#include <optional>
#include <type_traits>
#include <variant>

#include "messages/model/ids.hpp"
#include "messages/model/impediment.hpp"
#include "messages/model/shared.hpp"

namespace nodetide {

// The kinds of field that generic code (digests, JSON) tells apart.
template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;
template <>
inline constexpr bool is_instance<Impediment, Id> = true;

template <class T>
concept Nullable = is_instance<T, std::optional> || is_instance<T, Shared>;

template <class T>
concept Mapping = requires { typename T::mapped_type; };

// It reads and writes itself as one string, such as an open enum.
template <class T>
concept StoredAsName = requires(T value) { value.read_name(name_of(value)); };

// The values that a record's fields have where stored data leaves them out.
template <class T>
T absent_record() {
  if constexpr (requires { T::when_absent(); }) {
    return T::when_absent();
  } else {
    return T{};
  }
}

// Whether T passes the test, and so does all that it holds as a list, map, pair, optional or variant.
// The fields of a record are not looked at.
template <template <class> class Test, class T>
inline constexpr bool holds_only = Test<T>::value;
template <template <class> class Test, template <class...> class Holder, class... Parts>
inline constexpr bool holds_only<Test, Holder<Parts...>> =
    std::conjunction_v<Test<Holder<Parts...>>, std::bool_constant<holds_only<Test, Parts>>...>;

template <class T>
concept GoesByCppNames = (Record<T> && !T::has_stored_names) || requires { lacks_stored_names(T{}); };

template <class T>
struct HasStoredNames : std::bool_constant<!GoesByCppNames<T>> {};

}  // namespace nodetide
