#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/protocol/events.hpp"
#include "providers/kubernetes/json_reader.hpp"
#include "providers/kubernetes/pod_draft.hpp"

namespace nodetide::kubernetes {

struct Decoded {
  // Empty if not even that could be read.
  ObjectName name;
  // Empty if decisions ignore the object, or if there is a problem.
  std::optional<Object> object;
  // Why the object cannot be used at all, or empty.
  std::string problem;
  // As in Metadata.
  std::vector<std::string> warnings;
};

// Decodes one source's objects. Its pods share their shapes. For one thread at a time.
class Decoder {
 public:
  explicit Decoder(Source source) : source_(source) {}

  // Both need text that is followed by `json_padding` readable bytes, and neither throws on bad input.
  Decoded decode(std::string_view json);
  ObjectName identify(std::string_view json);

  [[nodiscard]] std::size_t shapes_held() const { return shapes_.size(); }

 private:
  std::string_view without_managed_fields(std::string_view json);
  void decode_pod(std::string_view json, Decoded& decoded);
  void decode_config(std::string_view json, Decoded& decoded);
  void decode_node(std::string_view json, Decoded& decoded);
  void decode_other(std::string_view json, Decoded& decoded);
  // Throws InputError for an object with no name.
  [[nodiscard]] ObjectName name_in(const Metadata& metadata) const;

  Source source_;
  JsonReader reader_;
  ShapeTable shapes_;
  std::string shortened_;
};

}  // namespace nodetide::kubernetes
