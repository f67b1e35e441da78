#include "messages/model/devices.hpp"

namespace nodetide {

std::string qualified_name(std::string_view driver, std::string_view name) {
  return name.find('/') != std::string_view::npos ? std::string(name) : std::string(driver).append("/").append(name);
}

std::optional<Millis> exact_millis(Quantity quantity) {
  const Millis rounded(quantity.milli());
  return Quantity::parse(std::to_string(rounded.value) + "m") == quantity ? std::optional(rounded) : std::nullopt;
}

}  // namespace nodetide
