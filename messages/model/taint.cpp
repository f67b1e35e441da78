#include "messages/model/taint.hpp"

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide {

std::optional<Taint> Taint::parse(std::string_view text) {
  const std::size_t colon = text.find(':');
  Taint taint;
  if (colon == std::string_view::npos || !parse_name(trim(text.substr(colon + 1)), taint.effect)) return std::nullopt;
  const std::string_view pair = text.substr(0, colon);
  const std::size_t equals = pair.find('=');
  taint.key = trim(pair.substr(0, equals));
  if (equals != std::string_view::npos) taint.value = trim(pair.substr(equals + 1));
  const auto is_word = [](const std::string& word) { return word.find_first_of("=, \t\r\n") == std::string::npos; };
  if (taint.key.empty() || !is_word(taint.key) || !is_word(taint.value)) return std::nullopt;
  return taint;
}

std::string Taint::text() const {
  return (value.empty() ? key : key + "=" + value) + ":" + std::string(name_of(effect));
}

bool Toleration::tolerates(const Taint& taint) const {
  if ((effect && *effect != taint.effect) || (!key.empty() && key != taint.key)) return false;
  if (op == TolerationOperator::Exists) return true;
  if (op == TolerationOperator::Equal) return value == taint.value;
  const auto actual = parse_integer(taint.value);
  const auto bound = parse_integer(value);
  if (!actual || !bound) return false;
  return (op == TolerationOperator::Gt && *actual > *bound) || (op == TolerationOperator::Lt && *actual < *bound);
}

bool admits(const Taint& taint, const std::vector<Toleration>& tolerations) {
  return taint.effect == TaintEffect::PreferNoSchedule ||
         std::ranges::any_of(tolerations, [&](const Toleration& each) { return each.tolerates(taint); });
}

}  // namespace nodetide
