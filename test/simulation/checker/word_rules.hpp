#pragma once

#include <map>
#include <set>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Checks what nodetide reports: every action and refusal has a reason, and no success is claimed falsely.
class WordRules {
 public:
  explicit WordRules(CheckContext& context) : context_(context) {}

  void witness(const simulated::Happening& happening);
  // For a converged cluster: a pending pod or a node for which nodetide has no explanation. Empty if there is none.
  [[nodiscard]] std::string unexplained() const;

 private:
  void take_events(const std::vector<Event>& events);
  void take_command(const Command& command);
  void take_decision(const Decision& decision);
  void require_announced(Act act, const std::string& subject);
  void check_success(const Decision& decision);
  [[nodiscard]] std::int64_t generation_behind(const Resize& resize) const;
  void note_leaving_nodes(const Group& group);
  void take_crash(Role role);

  using Word = std::pair<Act, std::string>;

  CheckContext& context_;
  // Machines that have been on their way out since their removal began.
  std::set<MachineId> left_;
  // Groups in which a machine has been deleted with no mark.
  std::set<GroupId> lost_unmarked_;
  struct Memory {
    std::set<Word> announced;
    // Decisions pass through the reporter, so they may follow their commands. Each has the heartbeat of its command.
    std::map<Word, std::int64_t> owed;
    // Counts heartbeats. Those that a stalled core handles together count once: the reporter did not run in between.
    std::int64_t turns = 0;
    // The generation that the core knew when it last asked a group to grow to a size.
    std::map<std::pair<GroupId, int>, std::int64_t> generations;
    Shared<Overview> overview;
    // Once all has been loaded: the last heartbeat at which pods, nodes and groups were live.
    std::optional<std::int64_t> whole_until;
    // The sources that have not begun a new list since the cluster actor crashed.
    std::set<Source> awaiting_resync;
    bool holding = false;
    // The heartbeat at which the reporter last crashed.
    std::optional<std::int64_t> muted_at;
  } memory_;
};

}  // namespace nodetide::checking
