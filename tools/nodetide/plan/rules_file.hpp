#pragma once

#include "providers/overrides/rule.hpp"
#include "tools/nodetide/plan/capture.hpp"

namespace nodetide::plan {

// Rules and prices from a local file, which take the place of the group ConfigMap.
class RulesFile {
 public:
  // The text is what the ConfigMap's key `groups` holds, or a manifest with that ConfigMap in it. Throws InputError.
  RulesFile(std::string_view text, const std::string& file);

  // Throws InputError if the expanders need prices, and the file has none.
  void check_prices(const Settings& settings) const;
  // To groups as their provider gives them. Throws InputError if a group's bounds would conflict.
  void apply(Capture& capture, const ObjectName& config_map) const;

 private:
  [[nodiscard]] std::string relocated(std::string_view fault) const;

  // What the rules' line numbers count from.
  std::string origin_;
  overrides::Rules rules_;
};

}  // namespace nodetide::plan
