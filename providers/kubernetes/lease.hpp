#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "messages/model/ids.hpp"
#include "providers/kubernetes/client.hpp"

namespace nodetide::kubernetes {

struct LeaseOptions {
  bool enabled = true;
  ObjectName lease{"kube-system", "cluster-autoscaler"};
  Duration duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
};

// Why the Lease cannot be read or written, and the fix if that is known.
struct LeaseTrouble {
  std::string detail;
  // The server refuses the credentials or the role.
  bool forbidden = false;
};

// Leader election on Cluster Autoscaler's Lease, on its own thread and under an identity that no other process has.
class Election {
 public:
  // `won` and `lost` run at most once, on that thread. A lost Lease is never reacquired. `tried` runs after each
  // attempt to acquire or renew; finding another holder is not an error.
  Election(Client& client, LeaseOptions options, std::function<void(Epoch)> won,
           std::function<void(const std::string& why)> lost,
           std::function<void(const std::optional<LeaseTrouble>&)> tried);
  ~Election();

  // Empty unless the last renewal was sent less than the renew deadline ago, so a paused process knows at once.
  [[nodiscard]] Epoch epoch() const;
  // Stops competing, and frees the Lease if this process holds it.
  void release();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::kubernetes
