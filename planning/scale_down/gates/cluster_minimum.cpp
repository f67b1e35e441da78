#include "planning/cluster/totals.hpp"
#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// The minimums of --cores-total, --memory-total and --gpu-total.
class ClusterMinimumGate : public Gate {
 public:
  explicit ClusterMinimumGate(const GateInput& input)
      : snapshot_(input.snapshot), totals_(input.snapshot, input.settings) {
    for (const NodeName& node : input.departing) totals_.add(input.snapshot.cluster.find(node)->node.get(), -1);
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    return totals_.undercut_without(disruption.candidate->node());
  }
  void admit(const Disruption& disruption) override { totals_.add(&disruption.candidate->node(), -1); }

  void expect(const GroupNodes& bought) override {
    totals_.add(&snapshot_.view(bought.group)->node_template->node, bought.count);
  }

 private:
  const Snapshot& snapshot_;
  Totals totals_;
};

}  // namespace

std::unique_ptr<Gate> cluster_minimum(const GateInput& input) { return std::make_unique<ClusterMinimumGate>(input); }

}  // namespace nodetide::gates
