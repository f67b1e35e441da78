#include "bus/quota/ledger.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

void fleet_limits(std::string_view input) {
  for (const quota::Limit& limit : quota::read_policy(input, "input").limits)
    require(limit.most >= 0 && limit.most <= quota::largest_amount, "a limit is in range");
}

// The stored ledger, a grant or a report. Whatever is accepted must be safe to reckon with.
void ledger(std::string_view input) {
  if (input.find("\"shares\"") != std::string_view::npos) {
    const quota::Grant grant = quota::read_grant(input);
    require(quota::read_grant(to_text(grant)).stamp == grant.stamp, "a grant reads back");
    return;
  }
  const bool stored = input.find("\"accounts\"") != std::string_view::npos;
  quota::Ledger ledger = stored ? quota::read_ledger(input) : quota::Ledger{};
  const Time now(24h * 20'000);
  if (!stored) ledger.adopt({.limits = {{"all", "nodes", 10}}}, now);
  const quota::Report report = stored ? quota::Report{} : quota::read_report(input);
  Random random;
  ledger.settle({{"east", {report, now}}}, random, now);
  for (const quota::LimitUse& limit : ledger.use(now).limits) require(limit.held >= 0, "sums do not overflow");
}

}  // namespace nodetide::fuzz
