#pragma once

#include <string>
#include <string_view>

#include "messages/codec/decoder.hpp"
#include "messages/codec/encoder.hpp"

// A value as a JSON document of its own, with every field spelled out.
namespace nodetide {
namespace detail {

std::string with_version(std::string_view data, int version);
recording::JsonValue versioned_data(const recording::JsonValue& document, int newest_version);

}  // namespace detail

template <class T>
std::string document_of(const T& value) {
  static_assert(holds_only<HasStoredNames, T>, "declare it with NODETIDE_STORED_RECORD or NODETIDE_STORED_ENUM");
  return recording::Encoder::text_of(value, recording::Encoder::Style::Document);
}

// `{"data":…,"version":N}`.
template <class T>
std::string to_versioned_json(const T& value, int version) {
  return detail::with_version(document_of(value), version);
}

// Throws InputError if the text is malformed, or from a release newer than `newest_version`.
template <class T>
T from_versioned_json(std::string_view text, int newest_version) {
  recording::JsonParser parser;
  recording::Decoder decoder;
  T value{};
  decoder.get(detail::versioned_data(parser.parse(text), newest_version), value);
  return value;
}

}  // namespace nodetide
