#pragma once

#include <string>
#include <vector>

#include "bus/recording/entries.hpp"
#include "bus/recording/parts.hpp"
#include "tools/nodetide/flags/options.hpp"

namespace nodetide {

// What the command line of `replay` asks for.
class ReplayRequest {
 public:
  // Throws InputError, also for any flag that would have no effect.
  explicit ReplayRequest(std::vector<std::string> arguments);

  // The recorded settings, limits and seed, with the given flags on top.
  Options options_over(const recording::Opening& opening);
  // A sentence for a report.
  [[nodiscard]] std::string flags_in_words() const;

  recording::Parts parts;
  bool verify = false;
  bool dump = false;
  std::string until;
  std::string explain;
  std::string anonymize;
  bool what_if = false;
  std::string report;

 private:
  std::vector<ExtraFlag> own_flags();
  void refuse_clashes() const;
  void refuse_idle_flags(const Options& given);

  std::vector<std::string> arguments_;
  std::vector<std::string> names_;
  bool skip_rotated_ = false;
};

}  // namespace nodetide
