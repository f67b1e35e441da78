#include "providers/group_options.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace nodetide {
namespace {

// Each returns nothing if it took the text, or else a description of a valid value.
std::string_view take_option(std::string_view text, std::optional<double>& option) {
  double share = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), share);
  const bool valid = error == std::errc() && end == text.data() + text.size() && share >= 0 && share <= 1;
  if (!valid) return "a number from 0 to 1";
  option = share;
  return {};
}

std::string_view take_option(std::string_view text, std::optional<Duration>& option) {
  const std::optional<Duration> duration = parse_duration(text);
  if (!duration || *duration < Duration::zero()) return "a duration such as 90s or 10m";
  // A longer one would overflow when it is added to a time, and so end at once.
  option = std::min<Duration>(*duration, 876'000h);
  return {};
}

std::string_view take_option(std::string_view text, std::optional<bool>& option) {
  if (text != "true" && text != "false") return "true or false";
  option = text == "true";
  return {};
}

}  // namespace

std::string_view take_named_option(std::string_view name, std::string_view text, GroupOptions& options) {
  std::string_view wanted = "the name of a known option, such as scaledownunneededtime, in its key";
  options.visit_by_flag([&](std::string_view flag, auto& option) {
    std::string undashed(flag);
    std::erase(undashed, '-');
    if (name == undashed) wanted = take_option(text, option);
  });
  return wanted;
}

}  // namespace nodetide
