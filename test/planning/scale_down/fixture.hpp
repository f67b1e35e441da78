#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <memory>
#include <set>
#include <string>

#include "planning/scale_down/eligibility.hpp"
#include "planning/scale_down/gates/gate.hpp"
#include "test/planning/test_cluster.hpp"

namespace nodetide::test {

// Set the cluster up first: it is frozen by the first call of `input` or `candidate`.
class ScaleDownFixture : public testing::Test, public TestCluster {
 protected:
  const GateInput& input() {
    if (!frozen_) frozen_ = std::make_unique<Frozen>(*this);
    return frozen_->input;
  }

  Candidate& candidate(const std::string& node) {
    const Snapshot& frozen = input().snapshot;
    const NodeName name(node);
    return candidates_.emplace_back(*frozen.cluster.find(name), *frozen.view(frozen.memberships.find(name)->group),
                                    *frozen.member(name), frozen, settings, now);
  }

  Disruption removal_of(const std::string& node) { return {&candidate(node), {Cause::Empty, "it is empty"}, 10min}; }

  void run_pod(const std::string& node, const Shared<PodShape>& shape) {
    add_pod(a_pod(shape->owner.name + "-on-" + node, shape).on(node));
  }

  void make_unready(const std::string& node) {
    base.cluster.put_node(a_node(node).with([](Node& made) { made.ready = false; }));
  }

  void begin_removal(const std::string& group, const std::string& node) {
    memory.removals.push_back({.node = NodeName(node),
                               .uid = base.cluster.find(NodeName(node))->node->uid,
                               .group = GroupId(group),
                               .machine = MachineId(node)});
  }

  ScaleDownMemory memory;
  std::optional<Time> deadline;

 private:
  struct Frozen {
    explicit Frozen(ScaleDownFixture& test)
        : snapshot(test.snapshot()),
          commitments(review_removals(test.memory.removals, test.memory.moves, snapshot, test.settings, now)),
          departing(departing_nodes(test.memory.removals, snapshot)),
          input{snapshot, test.settings, now, test.memory, commitments, departing, test.deadline} {}

    Snapshot snapshot;
    Commitments commitments;
    std::set<NodeName> departing;
    GateInput input;
  };

  std::unique_ptr<Frozen> frozen_;
  std::deque<Candidate> candidates_;
};

}  // namespace nodetide::test
