#pragma once

#include "planning/cluster/fleet_shares.hpp"
#include "planning/cluster/totals.hpp"
#include "planning/scale_up/expanders.hpp"

namespace nodetide {

// A group that may grow in this pass.
struct CandidateGroup {
  // A shape that its template could hold.
  struct Match {
    Demand* demand = nullptr;
    // When the group last failed these pods. Groups that never have are asked first, then the longest ago.
    std::optional<Time> failed;
    // Only a node of the group can show whether it has their storage, so they get one at a time.
    bool needs_probe = false;
    // That storage is a local volume. Groups that are known to have it are asked first.
    bool guesses_volume = false;

    using Stage = std::pair<std::optional<Time>, bool>;
    [[nodiscard]] Stage stage() const { return {failed, guesses_volume}; }
  };

  const GroupView* view = nullptr;
  const GroupMemory* memory = nullptr;
  // A new node of the group.
  NodeState empty;
  // With what this pass has added.
  int size = 0;
  int added = 0;
  std::optional<std::int64_t> priority;
  // In packing order.
  std::vector<Match> matches;
  // Reused until something that it depends on changes.
  std::optional<Option> option;
  // Stands in for the option in a large round, and is reused for longer.
  std::optional<Option> estimate;
};

// All that a new node counts against.
struct LimitUsage {
  Totals totals;
  ShareTotals shares;

  void add(const GroupView& view) {
    totals.add(&view.node_template->node, 1);
    shares.add(view.group->id);
  }
};

// Buys nodes for the pods that have no place, round by round: every group makes an offer, the expanders pick one, and
// its pods are really placed on its nodes, so that the next round sees their effect on spread and affinity. Where
// offers would take too long, the expanders pick among sketches, and the winner's pods are placed all the same.
class GroupSelector {
 public:
  // Checks that one shape may use in a pass before it has to wait for the next, once it has made some progress.
  static constexpr std::int64_t work_budget = 5'000'000;

  // The most that one round's offers may cost, in pods placed.
  static constexpr std::int64_t offer_budget = 50'000;

  GroupSelector(ProjectedCluster& projected, std::vector<CandidateGroup>& candidates, LimitUsage& allowance,
                const Settings& settings, Random& random, OnPlaced placed)
      : projected_(projected),
        candidates_(candidates),
        allowance_(allowance),
        settings_(settings),
        random_(random),
        placed_(std::move(placed)) {}

  void run(std::vector<Demand>& demands);
  // Goes on once the fleet's shares are lifted. Returns the most that this, or any offer on the way, takes of each:
  // a group that the expanders pass over may be the only one whose limit has room. The pass is of no use afterwards.
  ShareTotals wish(std::vector<Demand>& demands);
  [[nodiscard]] bool ran_out_of_work(const Demand& demand) const;
  // Why the group cannot have one more node.
  [[nodiscard]] std::optional<Reason> no_room(const CandidateGroup& candidate, const LimitUsage& allowance) const;

 private:
  // One packing of pods onto new nodes: a trial on a copy, or the real one.
  struct TrialPacking;

  // What earlier rounds have found out about a demand.
  struct Trail {
    // Hosts before this position that are not among `relenting` take no more of its pods.
    std::size_t searched = 0;
    std::vector<Host*> relenting;
    bool progressed = false;
    // A node has been bought to show whether it has their storage.
    bool probed = false;
    // Since offers were last made.
    bool changed = false;
  };

  [[nodiscard]] std::size_t index_of(const Demand& demand) const {
    return static_cast<std::size_t>(&demand - demands_.data());
  }
  [[nodiscard]] bool is_open(const CandidateGroup::Match& match) const;
  void shop(std::span<Demand> tier);
  void withdraw_stale_offers();
  std::vector<CandidateGroup*> find_bidders(std::int64_t& cost);
  CandidateGroup* pick();
  bool buy_from(CandidateGroup& chosen);
  Option make_offer(const CandidateGroup& candidate);
  [[nodiscard]] Option make_estimate(const CandidateGroup& candidate) const;
  std::vector<CandidateGroup*> peers_of(CandidateGroup& chosen);
  std::size_t pack(TrialPacking& trial_packing, Demand& demand);
  bool await_probe(const CandidateGroup& source, Demand& demand);
  void await_arriving_probes(bool volumes_only);
  void share_planned_probes();
  [[nodiscard]] bool is_guess(const Host& host, const Demand& demand) const;
  void fill_certain(Packer& packer, HostRow& row, std::size_t from, const Demand& demand) const;
  Host* open_node(TrialPacking& trial_packing, Fit& fit, Demand& demand);
  void top_up(Demand& demand);
  void note_progress(Demand& demand, std::size_t pods);

  ProjectedCluster& projected_;
  std::vector<CandidateGroup>& candidates_;
  LimitUsage& allowance_;
  const Settings& settings_;
  Random& random_;
  OnPlaced placed_;

  // The round's pods are those of this priority, and its groups those of this stage or an earlier one.
  std::int32_t priority_ = 0;
  CandidateGroup::Match::Stage stage_;
  std::span<Demand> demands_;
  // One for each demand.
  std::vector<Trail> trails_;
  // The outlook's hosts. Those from `first_planned_` on are this pass's own.
  HostRow hosts_;
  std::size_t first_planned_ = 0;
  bool progressed_since_offers_ = false;
  std::optional<ShareTotals> wished_;
};

}  // namespace nodetide
