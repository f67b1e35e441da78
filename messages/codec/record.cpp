#include "messages/codec/record.hpp"

#include "messages/model/text.hpp"

namespace nodetide {

std::string_view take_name(std::string_view& names) {
  const std::size_t comma = names.find(',');
  const std::string_view name = trim(names.substr(0, comma));
  names = comma == std::string_view::npos ? std::string_view{} : names.substr(comma + 1);
  return name;
}

}  // namespace nodetide
