#pragma once

#include <map>
#include <set>
#include <vector>

#include "test/simulation/checker/check_context.hpp"
#include "test/simulation/checker/removal_rules.hpp"

namespace nodetide::checking {

// Follows each move across processes: its old nodes lose nothing before its new ones are there, a consolidation is an
// improvement, and its new nodes are bought once.
class MoveRules {
 public:
  MoveRules(CheckContext& context, const RemovalRules& removals) : context_(context), removals_(removals) {}

  void witness(const simulated::Happening& happening);
  // How many nodes of the group are still to be bought for the moves that the view shows.
  [[nodiscard]] int unbought(const View& view, const GroupId& group) const;
  // Counts nodes that no pod needed against the moves that some of these views show, oldest first.
  void note_bought(const std::vector<const View*>& views, const GroupId& group, int count);

 private:
  struct Followed {
    MoveIntent intent;
    // Machines that were first seen before this are not its new ones.
    Time earliest_arrival;
    // Those that it may have been planned on.
    std::vector<View> first_views;
    std::map<NodeName, GroupId> old_nodes;
    std::set<NodeName> reopened;
    std::map<GroupId, int> unbought;
    bool ranked = false;
    bool has_lost_pods = false;
    // This process has said that its replacement failed.
    bool failed = false;
  };
  struct Sighting {
    GroupId group;
    Time first;
    bool was_ready = false;
  };

  void take_command(const Action& action);
  void take_decision(const Decision& decision);
  void note_machines();
  void begin(const BeginRemoval& removal);
  // Null if the removal is no part of a move.
  Followed* move_of(RemovalId removal);
  void check_loss(RemovalId removal, const NodeName& node);
  void check_deletion(const Departure& departure);
  void check_arrivals(const Followed& move, const NodeName& node);
  [[nodiscard]] std::string flaw_in_plan(const Followed& move, const View& view) const;
  void check_ranking(Followed& move);

  CheckContext& context_;
  const RemovalRules& removals_;
  // Oldest first.
  std::vector<Followed> moves_;
  std::map<RemovalId, std::size_t> positions_;
  std::map<MachineId, Sighting> machines_;
};

}  // namespace nodetide::checking
