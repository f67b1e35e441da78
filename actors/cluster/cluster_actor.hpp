#pragma once

#include "actors/cluster/cluster_cache.hpp"
#include "actors/runtime/step.hpp"

namespace nodetide {

// Turns events into facts for groups and snapshots for planners, once the view is whole and this process leads.
struct ClusterActor {
  struct Feed {
    SourceState state = SourceState::Loading;
    std::string detail;
    // It has been listed once, or has proved that it cannot be.
    bool listed = false;
    // After a crash, only a list that began since counts.
    bool awaits_relist = false;
    bool forbidden = false;
    std::string rejected_config;
    NODETIDE_RECORD(Feed, state, detail, listed, awaits_relist, forbidden, rejected_config);
  };
  // An actor that takes snapshots.
  struct Reader {
    // It has not answered the last offer yet.
    bool busy = false;
    bool behind = true;
    NODETIDE_RECORD(Reader, busy, behind);
  };

  void handle(ClusterMessage message, Step& step);
  // Called on the empty state that replaces a crashed one.
  void recover(Time now);

  ClusterCache cache;
  std::vector<Feed> feeds = std::vector<Feed>(source_count);
  Shared<SavedState> saved;
  bool limits_known = false;
  std::optional<Time> last_heartbeat;
  // After a gap in the heartbeat, the watches get until then to catch up.
  Time catching_up_until;
  // Scale-up waits only until then: the moment when the watches' backlog has been read.
  Time backlog_until;
  std::optional<Time> stale_since;
  std::optional<Time> resync_at;
  bool active = false;
  // Groups that are to be sent their facts again, and when.
  std::map<GroupId, Time> resend_at;
  // The first snapshot waits for these groups to report, though not for long.
  std::set<GroupId> unreported;
  Time unreported_until;
  std::map<GroupId, Time> departed;
  std::map<Role, Reader> readers;
  Revisions offered;
  NODETIDE_RECORD(ClusterActor, cache, feeds, saved, limits_known, last_heartbeat, catching_up_until, backlog_until,
                  stale_since, resync_at, active, resend_at, unreported, unreported_until, departed, readers, offered);

 private:
  void take(const Event& event, Step& step);
  void take_source(const SourceChanged& change);
  void settle_unwatched(const EdgeCapabilities& edge);
  void take_heartbeat(const Heartbeat& heartbeat, Step& step);
  void take_report(const GroupReport& report, Step& step);
  void take_restart(const Address& actor, Step& step);
  [[nodiscard]] bool loaded() const;
  [[nodiscard]] bool is_only_forbidden() const;
  void activate(Step& step);
  std::pair<std::optional<Reason>, std::optional<Reason>> find_staleness(Step& step) const;
  bool update_holds(Step& step);
  void send_group_facts(const std::vector<GroupId>& renewed, bool all, Step& step);
  void offer_snapshots(Step& step);
};

}  // namespace nodetide
