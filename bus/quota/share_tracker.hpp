#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "bus/quota/protocol.hpp"
#include "messages/protocol/events.hpp"

namespace nodetide::quota {

enum class Core : std::uint8_t { OnHub, Fallback };

// The key of the status ConfigMap by which a restarted agent knows which groups are limited.
inline constexpr std::string_view remembered_key = "nodetide.fleet";

// Tracks an agent's shares of the fleet's limits. It outlives cores and hubs, and decides which grant is in force. Safe
// to call from any thread.
class ShareTracker {
 public:
  struct News {
    // To publish as LimitsGranted.
    std::optional<Limits> limits;
    // To send to the hub.
    std::optional<std::string> report;
  };

  // `own` are the limits from the flags, `labels` those of the cluster. The seed must differ with every start.
  ShareTracker(Limits own, Labels labels, Seed seed);

  // For every event of the edge. True if `news` should be asked for once the event has been passed on.
  bool see(const Event& event, Time now);
  // For every command of a core, before it is carried out. Adds what must be remembered to a WriteStatus.
  void see(Command& command, Time now);
  // A core with no memory of the last one is about to be given `limits()`.
  void new_core(Core core, Time now);
  // A grant that is late, repeated or unreadable changes nothing.
  void take_grant(std::string_view text);

  [[nodiscard]] Limits limits() const;
  // What has become due. To be asked after each claim and grant, and on every heartbeat.
  News news(Time now);

 private:
  // A scale-up that the cluster cache does not show yet.
  struct Write {
    GroupId group;
    int size = 0;
    Time expires;
    // Of an earlier core, so that the present one does not count it.
    bool inherited = false;
  };

  void recall(const SavedState& saved);
  void take_claim(const ClaimShares& claim);
  void settle(Time now);
  [[nodiscard]] std::vector<FleetShare> usable_shares() const;
  void update();
  void renew();
  [[nodiscard]] Report report() const;

  const Labels labels_;
  mutable std::mutex mutex_;
  Grant held_;
  // A hub has sent this process a grant, even an empty one.
  bool answered_ = false;
  // The part of `held_` that is saved for a restart, and whether the previous process left such a note.
  std::string note_;
  bool note_read_ = false;
  bool note_written_ = false;
  bool had_predecessor_ = false;
  Core core_ = Core::OnHub;
  std::map<CommandId, Write> writes_;
  std::optional<Time> leading_since_;
  bool unsettled_ = true;
  Limits limits_;
  bool limits_due_ = false;
  bool complained_ = false;
  std::optional<std::vector<ShareUse>> claim_;
  std::optional<Time> reported_at_;
};

}  // namespace nodetide::quota
