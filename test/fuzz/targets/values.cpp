#include "messages/model/quantity.hpp"
#include "messages/model/taint.hpp"
#include "messages/model/text.hpp"
#include "messages/model/time.hpp"
#include "test/fuzz/targets/targets.hpp"
#include "tools/nodetide/flags/options.hpp"

namespace nodetide::fuzz {
namespace {

template <class T>
T parsed_or_refused(const std::optional<T>& value) {
  if (!value) throw InputError("refused");
  return *value;
}

}  // namespace

void quantity(std::string_view input) {
  const Quantity value = parsed_or_refused(Quantity::parse(input));
  if (value < Quantity{}) return;
  require(value.whole() >= 0 && value.whole() <= value.milli(), "rounding keeps the order of units");
  Quantity twice = value;
  require((twice += value) >= value, "sums saturate");
}

void duration(std::string_view input) {
  const Duration value = parsed_or_refused(parse_duration(input));
  require(parse_duration(format_duration(value)) == value, "a duration reads back");
}

void time(std::string_view input) {
  const Time value = parsed_or_refused(parse_time(input));
  require(parse_time(format_time(value, 9)) == value, "a time reads back");
}

void taint(std::string_view input) {
  const Taint value = parsed_or_refused(Taint::parse(input));
  require(Taint::parse(value.text()) == value, "a taint reads back");
}

// One argument to a line.
void flags(std::string_view input) {
  const std::vector<std::string_view> lines = split_list(input, '\n');
  const Settings settings = parse_flags({lines.begin(), lines.end()}).settings;
  require(!settings.drain.bands.empty() && !settings.scale_up.expanders.empty(), "flags leave a band and an expander");
}

}  // namespace nodetide::fuzz
