#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "providers/kubernetes/watch.hpp"
#include "test/support/control_plane/control_plane.hpp"

namespace nodetide::test {

// On a MachineDeployment, the count that the stand-in for a ClusterClass topology keeps writing back.
inline constexpr const char* pinned_annotation = "example.com/pinned-replicas";
// On a MachinePool whose infrastructure provider makes no Machines.
inline constexpr const char* machineless_annotation = "example.com/no-machines";

// Cluster API's kinds in v1beta1 and v1beta2, and the infrastructure kind BoxTemplate.
void install_cluster_api(ControlPlane& plane);

std::string capi_path(const std::string& namespace_name, const std::string& plural);
std::string template_path(const std::string& namespace_name);
const std::string& object_name(const Json& object);
// An object of this kind that `owner` controls, with the labels of the owner's template.
Json child_of(const Json& owner, const std::string& kind, const std::string& name);
// A node of 4 cpu and 16Gi, with any further resources.
Json ready_node(const std::string& name, const std::string& provider_id, Json room = Json::object());

// Does in one namespace what Cluster API's controllers, kubelets and the ReplicaSet controller would. Machines join
// at once, as nodes of 4 cpu and 16Gi that are named like them.
class StandIns : private kubernetes::WatchHandler {
 public:
  StandIns(ControlPlane& plane, std::string namespace_name);

 private:
  void list_begins() override {}
  void changed(std::string_view /*json*/) override { nudge(); }
  void deleted(std::string_view /*json*/) override { nudge(); }
  void list_ends() override {}
  void state_changed(const watch::Health& /*health*/) override {}

  void nudge();
  void run(const std::stop_token& stop);
  void roll_out(const Json& deployment);
  void keep_machines(const Json& owner);
  void keep_instances(const Json& pool);
  void add_node(const std::string& name);
  void keep_pods(const Json& replica_set);
  void run_pod(const Json& pod);
  std::string next_name(const Json& owner);

  ControlPlane& plane_;
  const std::string namespace_name_;
  const std::string pods_;
  int serial_ = 1000;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  bool nudged_ = false;
  kubernetes::Client client_;
  std::list<kubernetes::Watch> watches_;
  std::jthread thread_;
};

}  // namespace nodetide::test
