#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// A drain does not start while it would have to wait at once for another replica that is moving.
class LastReplicaGate : public Gate {
 public:
  explicit LastReplicaGate(const GateInput& input) : replicas_(input.commitments.replicas) {}

  std::optional<Reason> hold(const Disruption& disruption) override {
    for (const Shared<Pod>& pod : disruption.candidate->drain().moving) {
      if (std::optional<Reason> reason = replicas_.hold(*pod)) return reason;
    }
    return std::nullopt;
  }

  void admit(const Disruption& disruption) override {
    for (const Shared<Pod>& pod : disruption.candidate->drain().moving) {
      if (!replicas_.hold(*pod)) replicas_.release(*pod);
    }
  }

 private:
  ReplicaGuard replicas_;
};

}  // namespace

std::unique_ptr<Gate> last_replica(const GateInput& input) { return std::make_unique<LastReplicaGate>(input); }

}  // namespace nodetide::gates
