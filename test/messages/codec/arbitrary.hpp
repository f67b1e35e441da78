#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

#include "messages/codec/traits.hpp"
#include "messages/model/pod.hpp"
#include "messages/model/time.hpp"

// Values for property tests. Call these only inside a RapidCheck property, which can then shrink them.
namespace nodetide::arbitrary {

// From `least` to `most`, both included.
std::int64_t between(std::int64_t least, std::int64_t most);
// Any bits, with the extremes made likely.
std::int64_t word();
// Valid UTF-8 with quotes, brackets and control characters.
std::string text();
// Short text from these characters.
std::string text_of(std::string_view characters);
// Within the span that parse_time keeps exact.
Time time();

template <class T>
void fill(T& value);

template <class T>
T make() {
  T value{};
  fill(value);
  return value;
}

template <class... Alternatives>
void fill_variant(std::variant<Alternatives...>& value) {
  std::int64_t skip = between(0, sizeof...(Alternatives) - 1);
  const auto hold = [&]<class Held>() {
    if (skip-- != 0) return;
    if constexpr (is_instance<Held, Shared>) {
      value = share(make<std::remove_cvref_t<decltype(*Held{})>>());
    } else {
      value = make<Held>();
    }
  };
  (hold.template operator()<Alternatives>(), ...);
}

template <class T>
void fill_collection(T& value) {
  for (std::int64_t left = between(0, 2); left > 0; --left) {
    if constexpr (Mapping<T>) {
      value[make<typename T::key_type>()] = make<typename T::mapped_type>();
    } else if constexpr (is_instance<typename T::value_type, Shared>) {
      // The decoder refuses a null in a list.
      value.push_back(share(make<std::remove_cvref_t<decltype(*value.front())>>()));
    } else {
      value.insert(value.end(), make<typename T::value_type>());
    }
  }
}

template <class T>
void fill(T& value) {
  if constexpr (Record<T>) {
    value.visit_fields([](std::string_view, auto&... fields) { (fill(fields), ...); });
  } else if constexpr (StoredAsName<T>) {
    const auto names = T::known_names();
    const auto index = static_cast<std::size_t>(between(0, std::ssize(names)));
    std::ignore = value.read_name(index < names.size() ? names[index] : "OfALaterRelease");
  } else if constexpr (NamedEnum<T>) {
    value = static_cast<T>(between(0, std::ranges::count(enumerator_names(T{}), ',')));
  } else if constexpr (std::is_same_v<T, bool>) {
    value = between(0, 1) == 1;
  } else if constexpr (std::is_floating_point_v<T>) {
    value = static_cast<T>(word()) / 1e9;
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Duration>) {
    value = static_cast<T>(word());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = text();
  } else if constexpr (std::is_same_v<T, Time>) {
    value = time();
  } else if constexpr (is_instance<T, Id>) {
    fill(value.value);
  } else if constexpr (std::is_same_v<T, Shared<PodShape>>) {
    // The decoder refuses a pod without one.
    value = share(make<PodShape>());
  } else if constexpr (Nullable<T>) {
    // A shared field that is not null by default never is.
    const bool needed = is_instance<T, Shared> && value;
    value = !needed && between(0, 3) == 0 ? T{} : T(make<std::remove_cvref_t<decltype(*value)>>());
  } else if constexpr (is_instance<T, std::pair>) {
    fill(value.first);
    fill(value.second);
  } else if constexpr (is_instance<T, std::variant>) {
    fill_variant(value);
  } else {
    fill_collection(value);
  }
}

}  // namespace nodetide::arbitrary
