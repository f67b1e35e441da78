#pragma once

#include <map>

#include "bus/quota/policy.hpp"
#include "bus/quota/protocol.hpp"
#include "bus/quota/use.hpp"
#include "messages/model/random.hpp"

namespace nodetide::quota {

// A cluster that has not reported for this long is silent: it keeps its share, and its requests for more expire.
inline constexpr Duration silence = 40s;
// A cluster's first share waits this long, so that the others know of it by then.
inline constexpr Duration newcomer_wait = 10s;
// How long a queued cluster may leave its share unused before the next one has its turn.
inline constexpr Duration turn_length = 10s;

// One cluster's share of one limit.
struct ClusterShare {
  // In the newest grant, which may not have arrived.
  std::int64_t granted = 0;
  // The most that it may have, by any grant that could still be in use. The limit bounds the sum of these.
  std::int64_t held = 0;
  std::int64_t used = 0;
  std::int64_t wanted = 0;
  NODETIDE_STORED_RECORD(ClusterShare, "Stake", (granted, "granted"), (held, "held"), (used, "used"),
                         (wanted, "wanted"));
};

struct Account {
  // Of its newest grant: the stamp, the grant before, and a digest of all but the amounts.
  Stamp stamp;
  GrantId replaces;
  Digest terms;
  // The serial of the last grant under which it has reported its usage.
  std::uint64_t claimed = 0;
  // It may hold shares from an earlier lineage; `former` is the last such grant.
  bool awaited = false;
  Stamp former;
  // It has reported its complete usage to this lineage.
  bool counted = false;
  Time heard;
  Time admitted;
  // Those that want more are served in the order of this time.
  Time queued;
  std::optional<Time> offered;
  // By the limit's name.
  std::map<std::string, ClusterShare> stakes;
  NODETIDE_STORED_RECORD(Account, "Account", (stamp, "stamp"), (replaces, "replaces"), (terms, "terms"),
                         (claimed, "claimed"), (awaited, "awaited"), (former, "former"), (counted, "counted"),
                         (heard, "heard"), (admitted, "admitted"), (queued, "queued"), (offered, "offered"),
                         (stakes, "stakes"));
};

// When a limit last changed what it counts.
struct LimitRevision {
  std::uint64_t serial = 0;
  Time since;
  NODETIDE_STORED_RECORD(LimitRevision, "Edition", (serial, "serial"), (since, "since"));
};

// A report as a hub has it.
struct ReceivedReport {
  Report report;
  Time time;
  // Not yet entered in a ledger.
  bool fresh = true;
  // The last grant that this hub has sent in answer.
  GrantId answer;
};
using Reports = std::map<std::string, ReceivedReport>;

// Who holds what of each limit. It does no I/O, and any hub may apply any report to it at any time, however old: a
// share is charged before it is sent, and released only when the agent confirms that it holds the newest grant. Times
// decide who is served when, and never what is released. It is stored, so fields may be added but not changed.
struct Ledger {
  Lineage lineage;
  // Rises with every write, and is that of the write being prepared.
  std::uint64_t serial = 0;
  Policy policy;
  std::map<std::string, LimitRevision> editions;
  std::map<std::string, Account> accounts;
  NODETIDE_STORED_RECORD(Ledger, "Ledger", (lineage, "lineage"), (serial, "serial"), (policy, "policy"),
                         (editions, "editions"), (accounts, "accounts"));

  // Starts a new lineage: forgets every amount, and waits for every cluster that may hold a share.
  void begin_again(Random& random);
  void await(const std::vector<std::string>& clusters);
  void adopt(const Policy& next, Time now);
  // Enters the fresh reports, and makes the grants that are due to these clusters.
  void settle(const Reports& reports, Random& random, Time now);

  [[nodiscard]] std::vector<std::string> roster() const;
  [[nodiscard]] bool is_retired(const std::string& cluster) const;
  // The cluster's newest grant, if `held` is the one that it replaces.
  [[nodiscard]] std::optional<Grant> grant_for(const std::string& cluster, const Stamp& held) const;
  // Why no share of this limit may grow, or nothing.
  [[nodiscard]] std::string hold_on(const Limit& limit, Time now) const;
  [[nodiscard]] FleetUse use(Time now) const;
};

inline bool is_silent(const Account& account, Time now) { return now - account.heard > silence; }

std::string to_text(const Ledger& ledger);
// Throws InputError.
Ledger read_ledger(std::string_view text);

}  // namespace nodetide::quota
