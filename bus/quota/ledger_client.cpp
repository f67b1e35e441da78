#include "bus/quota/ledger_client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide::quota {
namespace {

// Agents repeat their reports every 2 s, so one this old is of a cluster that has left this hub.
constexpr Duration report_lifetime = 6s;
constexpr int attempts_in_a_turn = 4;

}  // namespace

void LedgerClient::set_policy(Policy policy) {
  policy_ = std::move(policy);
  policy_due_ = true;
}

void LedgerClient::take_report(const std::string& cluster, std::string_view text, Time now) {
  if (!is_cluster_name(cluster)) throw InputError("that is no cluster's name");
  if (const auto last = texts_.find(cluster); last == texts_.end() || last->second != text) {
    Report report = read_report(text);
    reports_[cluster].report = std::move(report);
    texts_[cluster] = text;
  }
  ReceivedReport& heard = reports_.at(cluster);
  heard.time = now;
  heard.fresh = true;
}

std::vector<LedgerClient::OutgoingGrant> LedgerClient::turn(Time now) {
  std::erase_if(reports_, [&](const auto& entry) { return now - entry.second.time > report_lifetime; });
  std::erase_if(texts_, [&](const auto& entry) { return !reports_.contains(entry.first); });
  for (int attempt = 0; attempt < attempts_in_a_turn; ++attempt) {
    const std::optional<Stored> stored = store_.read(ledger_key);
    if (!stored && !known_ && !policy_) return letters();
    Ledger found;
    if (stored) found = known_ && stored->value == known_text_ ? *known_ : read_ledger(stored->value);
    if (commit(stored, found, successor(found, now))) return letters();
  }
  return {};
}

// Computes the next ledger to store from the stored one, which is blank if there is none.
Ledger LedgerClient::successor(Ledger next, Time now) {
  // The read may merely be out of date, and then the write fails.
  const bool lost = next.lineage.empty() || (known_ && next.serial < known_->serial);
  const bool replaced = known_ && (lost || next.lineage != known_->lineage);
  // Whoever began the new lineage may have had an older file.
  const bool due = policy_due_ || (replaced && known_->policy == policy_);
  if (lost) next.begin_again(random_);
  next.serial = std::max(next.serial, known_ ? known_->serial : 0) + 1;
  // Even a fresh hub must start above the serial of every older lineage, which a paused hub may write back.
  if (lost) next.serial = std::max(next.serial, static_cast<std::uint64_t>(now.time_since_epoch() / 1ms));
  if (lost && known_) next.adopt(known_->policy, now);
  if (policy_ && due) next.adopt(*policy_, now);
  if (replaced) next.await(known_->roster());
  next.settle(reports_, random_, now);
  return next;
}

bool LedgerClient::commit(const std::optional<Stored>& stored, const Ledger& found, Ledger next) {
  const std::uint64_t serial = std::exchange(next.serial, found.serial);
  if (stored && next == found) {
    known_text_ = stored->value;
  } else {
    next.serial = serial;
    std::string text = to_text(next);
    if (text.size() > Store::largest_value_bytes) {
      throw StoreError(
          fmt::format("the ledger would pass {} bytes; let the limits select fewer clusters, or retire some",
                      Store::largest_value_bytes));
    }
    if (!store_.write(ledger_key, text, stored ? stored->revision : 0)) return false;
    known_text_ = std::move(text);
  }
  known_ = std::move(next);
  policy_due_ = false;
  return true;
}

std::vector<LedgerClient::OutgoingGrant> LedgerClient::letters() {
  std::vector<OutgoingGrant> letters;
  for (auto& [cluster, heard] : reports_) {
    const Report& report = heard.report;
    const bool fresh = std::exchange(heard.fresh, false);
    std::optional<Grant> grant;
    if (known_) {
      grant = known_->grant_for(cluster, report.held);
    } else if (fresh && !report.answered && !report.limited) {
      grant = Grant{.stamp = {.id = GrantId(random_.next() | 1U)}, .replaces = report.held.id};
    }
    if (!grant || (std::exchange(heard.answer, grant->stamp.id) == grant->stamp.id && !fresh)) continue;
    letters.push_back({cluster, to_text(*grant)});
  }
  return letters;
}

FleetUse LedgerClient::use(Time now) const {
  FleetUse use = known_ ? known_->use(now) : FleetUse{};
  const auto limited = [](const auto& entry) { return entry.second.report.limited; };
  if (known_ && policy_ && !policy_due_ && known_->policy != *policy_) {
    use.file_problem = "the limits in force are another hub's, whose file differs; give all hubs the same file";
  } else if (!known_ && !policy_ && std::ranges::any_of(reports_, limited)) {
    use.file_problem =
        "clusters hold shares of limits that no hub has; give --fleet-limits, with `limits: []` to lift them";
  }
  return use;
}

}  // namespace nodetide::quota
