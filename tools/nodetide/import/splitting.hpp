#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "support/text/encoding.hpp"

namespace nodetide::importer {

struct Input {
  std::istream& bytes;
  // For messages.
  std::string name;
};

// Receives one object or watch event as JSON, followed in memory by `json_padding` bytes, and the line it begins on.
using Receiver = std::function<void(std::string_view json, std::int64_t line)>;

// Cuts kubectl's JSON or YAML into objects as it streams by; a List gives its items. Returns a warning if a stream ends
// inside an object. Throws InputError, which never quotes a value of the input.
std::string split(const Input& input, const Receiver& receive);

// `first` is the piece that has been read already.
std::string split_json(const std::string& name, std::string first, const PieceSource& more, const Receiver& receive);
void split_yaml(const std::string& name, std::string first, const PieceSource& more, const Receiver& receive);

[[noreturn]] void refuse_at(const std::string& name, std::int64_t line, std::string_view problem);

}  // namespace nodetide::importer
