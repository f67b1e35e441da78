#pragma once

#include <bit>
#include <string_view>
#include <type_traits>

#include "messages/codec/traits.hpp"
#include "messages/model/time.hpp"

namespace nodetide {

// A record that is part of a stored digest says in `original_fields` how many fields it had when it was first stored.
// Later ones go at the end of its list, and count only when they differ from their default. So a new field changes no
// stored digest.
template <class T>
concept StablyDigested = requires { T::original_fields; };

template <class T>
struct HasStableDigest : std::bool_constant<!Record<T> || StablyDigested<T>> {};

// A content hash that is the same on every machine and in every run.
class Digester {
 public:
  template <class T>
  void add(const T& value) {
    if constexpr (StablyDigested<T>) {
      add_stored(value);
    } else if constexpr (Record<T>) {
      value.visit_fields([&](std::string_view, const auto&... fields) { (add(fields), ...); });
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      add_text(value);
    } else if constexpr (StoredAsName<T>) {
      add_text(name_of(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      mix(std::bit_cast<std::uint64_t>(double{value}));
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      mix(static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_same_v<T, Duration>) {
      add(value.count());
    } else if constexpr (std::is_same_v<T, Time>) {
      add(value.time_since_epoch());
    } else if constexpr (is_instance<T, Id>) {
      add(value.value);
    } else if constexpr (Nullable<T>) {
      add(static_cast<bool>(value));
      if (value) add(*value);
    } else if constexpr (is_instance<T, std::pair>) {
      add(value.first);
      add(value.second);
    } else if constexpr (is_instance<T, std::variant>) {
      add(value.index());
      std::visit([&](const auto& alternative) { add(alternative); }, value);
    } else {
      add(value.size());
      for (const auto& element : value) add(element);
    }
  }

  [[nodiscard]] Digest result() const { return Digest(state_); }

 private:
  template <class T>
  void add_stored(const T& value) {
    value.visit_fields([&]<class... Fields>(std::string_view, const Fields&... fields) {
      static_assert((holds_only<HasStableDigest, Fields> && ...), "each record inside this one needs original_fields");
      if constexpr (sizeof...(Fields) == T::original_fields) {
        (add(fields), ...);
      } else {
        add_extended(value);
      }
    });
  }

  template <class T>
  void add_extended(const T& value) {
    static const T blank{};
    blank.visit_fields([&](std::string_view, const auto&... defaults) {
      value.visit_fields([&](std::string_view, const auto&... fields) {
        std::size_t index = 0;
        (add_field(index++, T::original_fields, fields, defaults), ...);
      });
    });
  }

  template <class T>
  void add_field(std::size_t index, std::size_t original_fields, const T& field, const T& usual) {
    if (index >= original_fields) {
      if (field == usual) return;
      add(index);
    }
    add(field);
  }

  void add_text(std::string_view text);
  void mix(std::uint64_t word);

  std::uint64_t state_ = 0;
};

// For use within one release.
template <class... Values>
Digest digest_of(const Values&... values) {
  Digester digester;
  (digester.add(values), ...);
  return digester.result();
}

// For a digest that a later release must compute alike.
template <class... Values>
Digest stored_digest_of(const Values&... values) {
  static_assert((holds_only<HasStableDigest, Values> && ...), "each of these records needs original_fields");
  return digest_of(values...);
}

}  // namespace nodetide
