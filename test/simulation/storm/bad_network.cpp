#include "test/simulation/storm/bad_network.hpp"

namespace nodetide::storm {

using simulated::Fate;

BadNetwork::BadNetwork(Rng rng) : rng_(rng) {
  const auto rate = [&](int most) { return rng_.percent(40) ? rng_.between(most / 10, most) : 0; };
  rates_ = {rate(80), rate(40), rate(200), rate(150), rate(150), rate(100), rate(200), rate(150), rate(100)};
}

Fate BadNetwork::fate_of(const simulated::Call& call) {
  const bool report = std::holds_alternative<simulated::ReportWrite>(call);
  const bool write =
      std::holds_alternative<simulated::MarksWrite>(call) || std::holds_alternative<simulated::EvictionWrite>(call) ||
      std::holds_alternative<simulated::TargetWrite>(call) || std::holds_alternative<simulated::MarkWrite>(call) ||
      std::holds_alternative<simulated::RestartWrite>(call);
  // Reports are many, and would otherwise draw most of the faults.
  const auto write_fault = [&](int rate) { return (write || report) && rng_.per_mille(report ? rate / 10 : rate); };
  const auto delay = [&] { return rng_.percent(50) ? rng_.between(0s, 1s) : rng_.between(0s, write_lifetime - 1s); };
  Fate fate{.latency = report ? 0s : rng_.one_of<Duration>({0s, 2ms, 30ms, 300ms})};
  if (rng_.per_mille(rates_.fails)) {
    fate.kind = Fate::Kind::Fails;
    fate.failure =
        rng_.one_of({CallFailure::Unreachable, CallFailure::Throttled, CallFailure::Denied, CallFailure::Rejected});
  } else if (rng_.per_mille(rates_.hangs)) {
    fate.kind = Fate::Kind::Hangs;
  } else if (write_fault(rates_.lands_late)) {
    fate.kind = Fate::Kind::LandsLate;
    fate.delay = delay();
  } else if (write_fault(rates_.ignored)) {
    fate.kind = Fate::Kind::Ignored;
  } else if (write_fault(rates_.kills)) {
    fate.kind = rng_.one_of({Fate::Kind::KillsBefore, Fate::Kind::KillsAfter});
    fate.delay = delay();
  }
  return fate;
}

std::vector<Duration> BadNetwork::deliveries() {
  if (rng_.per_mille(rates_.lost)) return {};
  std::vector<Duration> delays{rng_.between(0s, rng_.per_mille(rates_.late) ? 50s : Duration(20ms))};
  if (rng_.per_mille(rates_.repeated)) delays.push_back(rng_.between(0s, rng_.percent(50) ? 1s : 50s));
  return delays;
}

Duration BadNetwork::lag_of(Source /*source*/) {
  return rng_.between(0s, rng_.per_mille(rates_.lags) ? 15s : Duration(30ms));
}

}  // namespace nodetide::storm
