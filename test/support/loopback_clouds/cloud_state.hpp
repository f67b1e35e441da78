#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/flat_map.hpp"
#include "test/support/loopback/server.hpp"

// The state behind the fake Compute Engine and Azure servers. Each renders it in its own API's format.
namespace nodetide::test {

enum class BoxState : std::uint8_t { Running, OutOfStock, Repairing, Stopped, Deleting };

// A virtual machine.
struct Box {
  std::string id;
  BoxState state = BoxState::Running;
  int version = 0;
  Time created = std::chrono::system_clock::now();
};

// What AKS says of a node pool, apart from its scale set.
struct AksSettings {
  Labels labels;
  std::vector<std::string> taints;
  int max_pods = 110;
  bool stopped = false;
  std::string scale_down_mode = "Delete";
};

// A managed instance group or a scale set. Its machines have 4 cpu and 16 GiB.
struct Pool {
  std::string name = "pool";
  int size = 0;
  // Only Azure keeps bounds; Compute Engine's are in the flags.
  int min = 0;
  int max = 10;
  // From 1 to 3.
  int zone = 1;
  std::string cluster = "shop";
  // A node pool of GKE or AKS.
  bool hosted = false;
  bool flexible = false;
  Labels labels;
  // "key=value:Effect".
  std::vector<std::string> taints;
  Labels resources;

  bool in_stock = true;
  bool in_quota = true;
  // The cloud says that it is replacing the machines.
  bool rolling = false;
  // Of the template or model.
  int version = 0;
  // Lists show no more than so many machines.
  std::size_t most_listed = 10'000;
  std::vector<Box> boxes;
  // Rises with each change.
  int revision = 0;

  // Compute Engine only. Each is the group's own name if empty.
  std::string base_name;
  std::string node_pool;
  // A blue-green upgrade has made it, after the other groups of its node pool.
  bool green = false;
  bool preemptible = false;
  // Its stopped instances are a standby pool, and so no part of its size.
  bool standby = false;

  // Azure only. Spot machines have an eviction policy, "Deallocate" or "Delete".
  std::string eviction_policy;
  // The sizes of an instance mix.
  std::vector<std::string> mix;
  AksSettings aks;
};

// A long-running operation.
struct Job {
  Duration due{};
  // Returns the code of its error, or nothing.
  std::function<std::string()> work;
  bool done = false;
  std::string error;
  // Azure only: the scale set that it changes, and the machines that it deletes.
  std::string pool;
  std::vector<std::string> victims;
};

// One of Azure's token buckets.
struct RateBucket {
  int spent = 0;
  Duration refilled{};
};

struct CloudState {
  // Where links to pages and operations lead.
  std::string link_url;
  std::map<std::string, Pool> pools;
  std::vector<Job> jobs;
  std::map<std::string, std::size_t> jobs_by_request;
  Duration latency = 50ms;
  std::size_t page_size = 2;
  int serial = 0;
  bool numbers_boxes = false;
  // Only the newest token is accepted.
  int token = 0;
  int token_seconds = 3600;
  // What the metadata server says; empty for nothing.
  std::string own_cluster = "shop";
  // Of the upgrade of each GKE node pool that has a green group. Empty if there is none.
  std::string blue_green_phase;

  // By policy and resource, such as "LowCostGet/pool".
  std::map<std::string, RateBucket> buckets;
  // Calls that found their bucket empty.
  int throttled_calls = 0;

  void add_box(Pool& pool, std::string id = {});
  // As when a person sets the size: the oldest machines go first.
  void resize(Pool& pool, int size);
  std::size_t start(std::function<std::string()> work);
  void run_due_jobs();
  [[nodiscard]] std::string token_text() const { return "token-" + std::to_string(token); }
};

Answer answer_as_gce(CloudState& state, const Received& request);
Answer answer_as_azure(CloudState& state, const Received& request);
// Charges the call to its rate bucket. Empty unless it is throttled.
std::optional<Answer> throttle_as_azure(CloudState& state, const Received& request);
std::string gce_zone(const Pool& pool);
// As nodes spell them.
std::string gce_provider_id(const Pool& pool, const Box& box);
std::string azure_provider_id(const Pool& pool, const Box& box);

}  // namespace nodetide::test
