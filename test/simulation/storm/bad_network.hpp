#pragma once

#include "providers/simulated/faults.hpp"
#include "test/simulation/storm/rng.hpp"

namespace nodetide::storm {

// Faults of single calls, commands, results and watch events. Each seed has only some of the kinds, so that no kind
// is always masked by another.
class BadNetwork final : public simulated::Faults {
 public:
  explicit BadNetwork(Rng rng);
  // From now on nothing fails, though latencies remain.
  void calm() { rates_ = {}; }

  simulated::Fate fate_of(const simulated::Call& call) override;
  std::vector<Duration> deliveries_of(const Command& /*command*/) override { return deliveries(); }
  std::vector<Duration> deliveries_of(const CommandResult& /*result*/) override { return deliveries(); }
  Duration lag_of(Source source) override;

 private:
  std::vector<Duration> deliveries();

  Rng rng_;
  // Per thousand.
  struct Rates {
    int fails = 0;
    int hangs = 0;
    int lands_late = 0;
    int ignored = 0;
    int kills = 0;
    int lost = 0;
    int repeated = 0;
    int late = 0;
    int lags = 0;
  } rates_;
};

}  // namespace nodetide::storm
