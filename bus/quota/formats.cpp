// The stored and sent forms, together because the codec is costly to compile.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bus/quota/ledger.hpp"
#include "messages/codec/document.hpp"

namespace nodetide::quota {
namespace {

constexpr int format_version = 1;
// Differences between such times cannot overflow.
constexpr Time latest_time{24h * 365 * 250};

void expect_that(bool sound, std::string_view what) {
  if (!sound) throw InputError(fmt::format("it has {}", what));
}

bool is_amount(std::int64_t amount) { return amount >= 0 && amount <= largest_amount; }
bool is_sane(Time time) { return time >= Time{} && time <= latest_time; }

void check_roster(const std::vector<std::string>& roster) {
  expect_that(roster.size() <= most_clusters && std::ranges::all_of(roster, is_cluster_name), "a bad list of clusters");
}

void check_account(const Ledger& ledger, const Account& account) {
  expect_that(is_sane(account.heard) && is_sane(account.offered.value_or(Time{})), "a time out of range");
  for (const auto& [name, stake] : account.stakes) {
    expect_that(std::ranges::count(ledger.policy.limits, name, &Limit::name) == 1, "a share of no known limit");
    expect_that(std::ranges::all_of(std::array{stake.granted, stake.held, stake.used, stake.wanted}, is_amount),
                "an amount out of range");
  }
}

template <class Message>
Message read_message(std::string_view text) {
  expect_that(text.size() <= largest_message_bytes, "too many bytes");
  auto message = from_versioned_json<Message>(text, format_version);
  check_roster(message.roster);
  return message;
}

}  // namespace

bool is_cluster_name(std::string_view text) {
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  return !text.empty() && text.size() <= 100 && std::ranges::all_of(text, allowed);
}

std::string to_text(const Grant& grant) { return to_versioned_json(grant, format_version); }
std::string to_text(const Report& report) { return to_versioned_json(report, format_version); }
std::string to_text(const Ledger& ledger) { return to_versioned_json(ledger, format_version); }

Grant read_grant(std::string_view text) {
  auto grant = read_message<Grant>(text);
  expect_that(grant.shares.size() <= most_limits, "too many shares");
  for (const FleetShare& share : grant.shares)
    expect_that(is_cluster_name(share.name) && is_amount(share.granted) && is_amount(share.fleet_most), "a bad share");
  return grant;
}

Report read_report(std::string_view text) {
  auto report = read_message<Report>(text);
  expect_that(!report.held.id.empty(), "no grant");
  if (!report.uses) return report;
  expect_that(report.uses->size() <= most_limits, "too many shares");
  for (ShareUse& use : *report.uses) {
    expect_that(use.used >= 0 && use.wanted >= 0, "an amount below zero");
    use.used = std::min(use.used, largest_amount);
    use.wanted = std::min(use.wanted, largest_amount);
  }
  return report;
}

Ledger read_ledger(std::string_view text) {
  auto ledger = from_versioned_json<Ledger>(text, format_version);
  expect_that(!ledger.lineage.empty(), "no lineage");
  expect_that(ledger.accounts.size() <= most_clusters && ledger.policy.limits.size() <= most_limits,
              "too many entries");
  for (const Limit& limit : ledger.policy.limits) expect_that(is_amount(limit.most), "an amount out of range");
  for (const auto& [name, edition] : ledger.editions) expect_that(is_sane(edition.since), "a time out of range");
  for (const auto& [cluster, account] : ledger.accounts) check_account(ledger, account);
  return ledger;
}

}  // namespace nodetide::quota
