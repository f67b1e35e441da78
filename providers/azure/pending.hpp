#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "providers/azure/resource_manager.hpp"
#include "providers/cloud/api.hpp"
#include "providers/cloud/optional_call.hpp"

namespace nodetide::azure {

// Our writes that Azure has accepted and not finished, for every scale set.
class Pending {
 public:
  explicit Pending(ResourceManager& manager) : manager_(manager) {}

  // `machine` is the one that the operation deletes, or empty.
  void add(const GroupId& group, Operation operation, const MachineId& machine);
  // Looks at the group's operations. Call it before reading the machines.
  void follow(const GroupId& group, const cloud::Caller& caller);
  // Shows the writes in a description whose target is the scale set's capacity. That may go on counting a machine
  // until its deletion ends, and the target then does not.
  void apply(cloud::Description& description);

 private:
  struct Write {
    Operation operation;
    MachineId machine;
    Duration sent{};
  };
  struct Writes {
    std::map<std::uint64_t, Write> running;
    // Machines on their way out that the capacity has been seen not to count.
    std::set<MachineId> discounted;
    std::optional<cloud::Shortage> shortage;
    std::string failure;
  };

  bool look(const GroupId& group, Write& write, const cloud::Caller& caller);

  ResourceManager& manager_;
  cloud::OptionalCall status_{"Microsoft.Compute/locations/operations/read",
                              "a write that fails after it was accepted shows only in the machines"};
  std::mutex mutex_;
  std::uint64_t serial_ = 0;
  std::map<GroupId, Writes> groups_;
};

}  // namespace nodetide::azure
