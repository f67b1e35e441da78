#pragma once

#include <map>
#include <set>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Checks each write against the fresh reads made for the same command, and against its effect.
class WriteRules {
 public:
  explicit WriteRules(CheckContext& context) : context_(context) {}

  void witness(const simulated::Happening& happening);
  [[nodiscard]] bool has_foreign_cordon(const NodeName& node) const { return foreign_cordons_.contains(node); }

 private:
  // What one run of a command has read.
  struct Reads {
    std::map<NodeName, Shared<Node>> nodes;
    // Only those read after their node was seen tainted.
    std::map<NodeName, std::vector<Pod>> pods;
    std::set<std::string> absent_keys;
    std::optional<GroupReading> group;
    Freshness freshness = Freshness::Size;
  };
  // The last time that nodetide lowered a group's target.
  struct Lowering {
    std::int64_t generation = 0;
    // Machines that were going anyway.
    std::set<MachineId> doomed;
  };

  // The read that a write was based on, for a group with no conditional write.
  struct Basis {
    std::int64_t generation = 0;
    std::set<MachineId> machines;
  };

  void take_call(const simulated::Called& called);
  void check_permission(const simulated::Execution& execution);
  void check_marks(const Command* command, const simulated::MarksWrite& write);
  void check_eviction(const Command* command, const Reads& reads, const Eviction& eviction);
  void check_restart(const Command* command, const Reads& reads, const simulated::RestartWrite& write);
  void check_target(const Command* command, const Reads& reads, const simulated::TargetWrite& write);
  void check_lowering(const Action& action, const Reads& reads, const Group& group,
                      const simulated::TargetWrite& write);
  void note_basis(const simulated::Execution& execution, Reads& reads);
  void check_unconditional_landing(const simulated::Execution& execution, const simulated::TargetWrite& write);
  void check_still_tainted(const MachineId& machine);
  void check_mark(const Command* command, const Reads& reads, const simulated::MarkWrite& write);
  void clear(const Departure& departure, const Group& group, const Reads& reads, const std::string& what);
  [[nodiscard]] std::string fault_of(const Departure& departure, const Group& group, const Reads& reads) const;
  void take_landing(const simulated::Landed& landed);
  void take_change(const simulated::Change& change);
  void check_scrapping(const simulated::SurplusDeleted& scrapped);

  CheckContext& context_;
  std::map<std::uint64_t, Reads> reads_;
  // Machines that passed the final check before deletion, with their nodes.
  std::map<MachineId, NodeName> cleared_;
  std::map<GroupId, Lowering> lowerings_;
  // Keyed by the execution of the command that sent the write.
  std::map<std::pair<Epoch, std::uint64_t>, Basis> bases_;
  // The process whose write made each generation of such a group.
  std::map<std::pair<GroupId, std::int64_t>, Epoch> authors_;
  std::set<MachineId> deleted_;
  std::set<GroupId> betrayed_;
  // The machines chosen in each group's last decrease that somebody else had marked for deletion.
  std::map<GroupId, std::set<MachineId>> borrowed_marks_;
  std::map<NodeName, Time> lost_since_;
  std::set<NodeName> foreign_cordons_;
  std::set<NodeName> lifted_by_others_;
  // The next change of this node is nodetide's.
  NodeName being_written_;
};

}  // namespace nodetide::checking
