#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {

// A scenario that keeps count of what really happened to machines and pods.
class MoveScenario : public Scenario {
 public:
  struct Evicted {
    Duration at{};
    // The nodes that had the deletion taint then.
    int closed = 0;
  };

  MoveScenario() {
    world().history.listen([this](const simulated::Happening& happening) {
      if (const auto* landed = std::get_if<simulated::Landed>(&happening)) note(landed->call);
      const auto* issued = std::get_if<simulated::Issued>(&happening);
      const auto* publish = issued != nullptr ? std::get_if<Publish>(&issued->command->action) : nullptr;
      if (publish != nullptr) overview_ = publish->overview;
    });
  }

  void consolidate(std::vector<Expander> expanders = {Expander::Price}) {
    settings().scale_down.consolidate = true;
    settings().scale_up.expanders = std::move(expanders);
  }
  void add_priced(const std::string& name, double price, const GroupPlan& plan) {
    add_group(name, plan);
    change_group(name, [own = Price(static_cast<std::int64_t>(price * 1e6))](GroupSpec& spec) {
      spec.amend = [own](Group& group) { group.prices.own = own; };
    });
  }
  // One dear node, whose two pods would fit a cheap one.
  void add_big_and_small(GroupPlan big = {}, GroupPlan small = {}) {
    big.cpu = 16;
    big.size = 1;
    small.cpu = 2;
    add_priced("big", 0.8, big);
    add_priced("small", 0.1, small);
    deploy("web", 2, {.cpu = 0.6});
  }
  // The keys of a rule for the groups that match.
  void set_rule(const std::string& groups, const std::string& keys) {
    process().set_group_rules("{version: 1, rules: [{match: {name: '" + groups + "'}, " + keys + "}]}");
  }

  [[nodiscard]] bool is_closed(const std::string& name) const { return node(name) && node(name)->marks.deletion_taint; }
  [[nodiscard]] const Overview& overview() const { return *overview_; }

  // All that `explain` has to say about the node.
  [[nodiscard]] std::string verdict(const std::string& name) const {
    const auto found = std::ranges::find(*overview_->nodes, NodeName(name), &NodeVerdict::node);
    if (found == overview_->nodes->end()) return "";
    std::string text = std::string(name_of(found->reason.cause)) + ": " + found->reason.detail;
    for (const Reason& note : found->notes) text += "\n" + std::string(name_of(note.cause)) + ": " + note.detail;
    return text;
  }

  std::map<std::string, int> bought;
  // The most nodes that have had the deletion taint at once.
  int most_closed = 0;
  std::vector<Evicted> evicted;
  int restarts = 0;

 private:
  int closed_besides(const NodeName& name) {
    const auto counts = [&](const Shared<Node>& node) { return node->name != name && node->marks.deletion_taint; };
    return static_cast<int>(std::ranges::count_if(world().objects.list<Node>(Source::Nodes), counts));
  }

  void note(const simulated::Call& call) {
    if (const auto* write = std::get_if<simulated::TargetWrite>(&call); write != nullptr && write->to > write->from)
      bought[write->group.value] += write->to - write->from;
    if (const auto* write = std::get_if<simulated::MarksWrite>(&call); write != nullptr && write->marks.deletion_taint)
      most_closed = std::max(most_closed, closed_besides(write->read.name) + 1);
    if (std::holds_alternative<simulated::EvictionWrite>(call)) evicted.push_back({elapsed(), closed_besides({})});
    if (std::holds_alternative<simulated::RestartWrite>(call)) ++restarts;
  }

  Shared<Overview> overview_ = share(Overview{.nodes = share(std::vector<NodeVerdict>())});
};

using Bought = std::map<std::string, int>;

}  // namespace nodetide::test
