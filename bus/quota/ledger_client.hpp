#pragma once

#include "bus/quota/ledger.hpp"
#include "bus/store.hpp"

namespace nodetide::quota {

inline constexpr const char* ledger_key = "ledger";

// One hub's access to the ledger, with no thread and no clock. For one thread at a time.
class LedgerClient {
 public:
  struct OutgoingGrant {
    std::string cluster;
    std::string grant;
  };

  // The seed must differ between hubs, and with every start.
  LedgerClient(Store& store, Seed seed) : store_(store), random_{seed.value} {}

  // If hubs have different limits files, the one read last applies to all.
  void set_policy(Policy policy);
  // Throws InputError.
  void take_report(const std::string& cluster, std::string_view text, Time now);
  // Reads the ledger, writes what has changed, and returns the grants to send. Throws std::runtime_error if the store
  // fails or holds what cannot be read; nothing is lost by that.
  std::vector<OutgoingGrant> turn(Time now);

  // As of the last turn. It has no `store_problem`.
  [[nodiscard]] FleetUse use(Time now) const;

 private:
  Ledger successor(Ledger next, Time now);
  bool commit(const std::optional<Stored>& stored, const Ledger& found, Ledger next);
  std::vector<OutgoingGrant> letters();

  Store& store_;
  Random random_;
  std::optional<Policy> policy_;
  bool policy_due_ = false;
  Reports reports_;
  // Most reports repeat the last one, and need not be parsed.
  std::map<std::string, std::string> texts_;
  // What the store last held, to the best of this hub's knowledge.
  std::optional<Ledger> known_;
  std::string known_text_;
};

}  // namespace nodetide::quota
