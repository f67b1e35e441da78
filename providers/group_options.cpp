#include "providers/group_options.hpp"

#include <charconv>

namespace nodetide {
namespace {

// Each returns what it wants instead, or nothing if it took the text.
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
  option = duration;
  return {};
}

std::string_view take_option(std::string_view text, std::optional<bool>& option) {
  if (text != "true" && text != "false") return "true or false";
  option = text == "true";
  return {};
}

}  // namespace

std::string_view take_named_option(std::string_view name, std::string_view text, GroupOptions& options) {
  if (name == "scaledownutilizationthreshold") return take_option(text, options.utilization_threshold);
  if (name == "scaledowngpuutilizationthreshold") return take_option(text, options.gpu_utilization_threshold);
  if (name == "scaledownunneededtime") return take_option(text, options.unneeded_time);
  if (name == "scaledownunreadytime") return take_option(text, options.unready_time);
  if (name == "maxnodeprovisiontime") return take_option(text, options.provision_time);
  if (name == "maxnodestartuptime") return take_option(text, options.startup_time);
  if (name == "scaledowndelayafteradd") return take_option(text, options.delay_after_add);
  if (name == "scaledowndelayafterdelete") return take_option(text, options.delay_after_delete);
  if (name == "scaledowndelayafterfailure") return take_option(text, options.delay_after_failure);
  if (name == "ignoredaemonsetsutilization") return take_option(text, options.ignore_daemon_utilization);
  return "the name of a known option, such as scaledownunneededtime, in its key";
}

}  // namespace nodetide
