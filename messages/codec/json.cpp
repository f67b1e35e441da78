#include "messages/codec/json.hpp"

namespace nodetide {

std::string dump_json(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json parse_json(std::string_view text) {
  constexpr int deepest = 128;
  // Counted beforehand because copying and printing a document recurse, and a parser callback makes lists quadratic.
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quoted) {
      if (c == '\\') ++at;
      quoted = c != '"';
    } else if (c == '"') {
      quoted = true;
    } else if (c == '[' || c == '{') {
      if (++depth > deepest) throw InputError("JSON is nested more than " + std::to_string(deepest) + " levels deep");
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
}

}  // namespace nodetide
