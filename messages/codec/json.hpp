#pragma once

// The JSON form of every record. Heavy: include it only in the source files that read or write one.

#include <nlohmann/json.hpp>

#include "messages/codec/traits.hpp"
#include "messages/model/text.hpp"
#include "messages/model/time.hpp"

namespace nodetide {

using Json = nlohmann::json;

template <class T>
Json encode(const T& value);
// Unknown fields are skipped and missing ones keep their defaults, so that releases can add fields.
// Throws InputError or Json::exception.
template <class T>
void decode(const Json& json, T& value);

// A type with indexes or other private state saves itself as a plain record instead.
template <class T>
concept SavedAsRecord = requires(const T& value) { T::load(value.save()); };

namespace detail {

// A variant is stored under the name of the record that it holds.
template <class T>
constexpr std::string_view alternative_name() {
  if constexpr (is_instance<T, Shared>) {
    return std::remove_cvref_t<decltype(*T{})>::record_name;
  } else {
    return T::record_name;
  }
}

template <class... Alternatives>
void decode_variant(const Json& json, std::variant<Alternatives...>& value) {
  if (!json.is_object() || json.size() != 1) throw InputError("expected an object with one key, the message's kind");
  const std::string& name = json.begin().key();
  const auto attempt = [&]<class Alternative>() {
    if (name != alternative_name<Alternative>()) return false;
    decode(json.begin().value(), value.template emplace<Alternative>());
    return true;
  };
  if (!(attempt.template operator()<Alternatives>() || ...)) throw InputError("unknown kind of message: " + name);
}

template <class T>
void decode_collection(const Json& json, T& value) {
  if (!json.is_array()) throw InputError("expected a list");
  value = T{};
  for (const Json& item : json) {
    if constexpr (Mapping<T>) {
      typename T::key_type key{};
      decode(item.at(0), key);
      decode(item.at(1), value[key]);
    } else {
      typename T::value_type element{};
      decode(item, element);
      value.insert(value.end(), std::move(element));
    }
  }
}

template <class T>
inline constexpr bool is_scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

}  // namespace detail

template <class T>
Json encode(const T& value) {
  if constexpr (SavedAsRecord<T>) {
    return encode(value.save());
  } else if constexpr (Record<T>) {
    Json json = Json::object();
    value.visit_fields([&]([[maybe_unused]] std::string_view names, const auto&... fields) {
      (json.emplace(std::string(take_name(names)), encode(fields)), ...);
    });
    return json;
  } else if constexpr (NamedEnum<T>) {
    return std::string(name_of(value));
  } else if constexpr (detail::is_scalar<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, Duration>) {
    return format_duration(value);
  } else if constexpr (std::is_same_v<T, Time>) {
    return format_time(value, value.time_since_epoch() % 1s == 0s ? 0 : 9);
  } else if constexpr (is_instance<T, Id>) {
    return value.value;
  } else if constexpr (Nullable<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (is_instance<T, std::pair>) {
    return Json::array({encode(value.first), encode(value.second)});
  } else if constexpr (is_instance<T, std::variant>) {
    Json json = Json::object();
    std::visit([&]<class A>(const A& held) { json.emplace(std::string(detail::alternative_name<A>()), encode(held)); },
               value);
    return json;
  } else {
    Json json = Json::array();
    for (const auto& element : value) json.push_back(encode(element));
    return json;
  }
}

template <class T>
void decode(const Json& json, T& value) {
  const auto require = [&](bool valid, const char* what) {
    if (!valid) throw InputError(std::string("expected ") + what);
  };
  if constexpr (SavedAsRecord<T>) {
    decltype(value.save()) saved;
    decode(json, saved);
    value = T::load(std::move(saved));
  } else if constexpr (Record<T>) {
    require(json.is_object(), "an object");
    value.visit_fields([&]([[maybe_unused]] std::string_view names, auto&... fields) {
      [[maybe_unused]] const auto read = [&](auto& field) {
        if (const auto found = json.find(take_name(names)); found != json.end()) decode(*found, field);
      };
      (read(fields), ...);
    });
  } else if constexpr (NamedEnum<T>) {
    require(parse_name(json.get_ref<const std::string&>(), value), "a known name");
  } else if constexpr (detail::is_scalar<T>) {
    if constexpr (std::is_integral_v<T>) require(!json.is_number_float(), "a whole number");
    json.get_to(value);
  } else if constexpr (std::is_same_v<T, Duration>) {
    const auto parsed = parse_duration(json.get_ref<const std::string&>());
    require(parsed.has_value(), "a duration");
    value = parsed.value_or(Duration{});
  } else if constexpr (std::is_same_v<T, Time>) {
    const auto parsed = parse_time(json.get_ref<const std::string&>());
    require(parsed.has_value(), "a time");
    value = parsed.value_or(Time{});
  } else if constexpr (is_instance<T, Id>) {
    decode(json, value.value);
  } else if constexpr (Nullable<T>) {
    value = T{};
    if (json.is_null()) return;
    std::remove_cvref_t<decltype(*value)> held{};
    decode(json, held);
    value = T(std::move(held));
  } else if constexpr (is_instance<T, std::pair>) {
    decode(json.at(0), value.first);
    decode(json.at(1), value.second);
  } else if constexpr (is_instance<T, std::variant>) {
    detail::decode_variant(json, value);
  } else {
    detail::decode_collection(json, value);
  }
}

// Compact text. Bytes that are not UTF-8 are replaced, so that no name from outside can make it throw.
std::string dump_json(const Json& json);
// Refuses nesting deeper than any message has. Throws InputError.
Json parse_json(std::string_view text);

// `{"version":N,"data":…}`, the form of everything that is stored or sent.
template <class T>
std::string to_versioned_json(const T& value, int version) {
  return dump_json({{"version", version}, {"data", encode(value)}});
}

// Throws InputError if the text is malformed, or from a release newer than `newest_version`.
template <class T>
T from_versioned_json(std::string_view text, int newest_version) {
  try {
    const Json json = parse_json(text);
    const Json& version = json.at("version");
    if (!version.is_number_integer() || version < 1 || version > newest_version) {
      throw InputError("format version " + dump_json(version) + " is not known to this release; upgrade nodetide");
    }
    T value{};
    decode(json.at("data"), value);
    return value;
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
}

}  // namespace nodetide
