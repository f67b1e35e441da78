#pragma once

#include <optional>
#include <variant>

#include "messages/model/ids.hpp"
#include "messages/model/shared.hpp"

namespace nodetide {

// The kinds of field that generic code (digests, JSON) tells apart.
template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
concept Nullable = is_instance<T, std::optional> || is_instance<T, Shared>;

template <class T>
concept Mapping = requires { typename T::mapped_type; };

}  // namespace nodetide
