#pragma once

#include <set>

#include "planning/expanders.hpp"
#include "planning/fleet_shares.hpp"
#include "planning/totals.hpp"

namespace nodetide {

// A group that may grow in this pass.
struct Supplier {
  // A shape that its template could hold.
  struct Match {
    Demand* demand = nullptr;
    // When the group last failed these pods. Groups that never have are asked first, then the longest ago.
    std::optional<Time> failed;
  };

  const GroupView* view = nullptr;
  // With what this pass has added.
  int size = 0;
  int added = 0;
  std::optional<std::int64_t> priority;
  // In packing order.
  std::vector<Match> matches;
  // Reused until something that it depends on changes.
  std::optional<Option> option;
};

// All that a new node counts against.
struct Allowance {
  Totals totals;
  ShareTotals shares;

  void add(const GroupView& view) {
    totals.add(&view.blueprint->node, 1);
    shares.add(view.group->id);
  }
};

// Buys nodes for the pods that have no place, round by round: every group makes an offer, the expanders pick one, and
// its pods are really placed on its nodes, so that the next round sees their effect on spread and affinity.
class Shopping {
 public:
  // Checks that one shape may use in a pass before it has to wait for the next, once it has made some progress.
  static constexpr std::int64_t work_budget = 5'000'000;

  Shopping(Outlook& outlook, std::vector<Supplier>& suppliers, Allowance& allowance, const Settings& settings,
           Random& random, OnPlaced placed)
      : outlook_(outlook),
        suppliers_(suppliers),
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
  [[nodiscard]] std::optional<Reason> no_room(const Supplier& supplier, const Allowance& allowance) const;

 private:
  // One packing of pods onto new nodes: a trial on a copy, or the real one.
  struct Basket;

  [[nodiscard]] bool is_open(const Supplier::Match& match) const;
  bool buy_once();
  Option make_offer(Supplier& supplier);
  std::vector<Supplier*> peers_of(Supplier& chosen);
  std::size_t pack(Basket& basket, Demand& demand);
  bool open_node(Basket& basket, Fit& fit, Demand& demand);
  void top_up(Demand& demand);
  void note_progress(Demand& demand, std::size_t pods);

  Outlook& outlook_;
  std::vector<Supplier>& suppliers_;
  Allowance& allowance_;
  const Settings& settings_;
  Random& random_;
  OnPlaced placed_;

  // The round's pods are those of this priority, and its groups those that have not failed them since this time.
  std::int32_t priority_ = 0;
  std::optional<Time> failed_by_;
  std::set<const Demand*> progressed_;
  std::optional<ShareTotals> wished_;
};

}  // namespace nodetide
