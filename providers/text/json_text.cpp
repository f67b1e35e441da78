#include "providers/text/json_text.hpp"

#include "messages/json.hpp"

namespace nodetide {

std::string json_quote(std::string_view text) { return dump_json(text); }

}  // namespace nodetide
