#include "support/text/json_text.hpp"

#include "messages/codec/json.hpp"

namespace nodetide {

std::string json_quote(std::string_view text) { return dump_json(text); }

}  // namespace nodetide
