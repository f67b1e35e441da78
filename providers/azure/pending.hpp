#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "providers/azure/resource_manager.hpp"
#include "providers/cloud/api.hpp"
#include "providers/cloud/call_budget.hpp"
#include "providers/cloud/optional_call.hpp"

namespace nodetide::azure {

// Our writes that Azure has accepted and not finished, for every scale set. Each preempts the ones before it.
class Pending {
 public:
  explicit Pending(ResourceManager& manager) : manager_(manager) {}

  // `machines` are the ones that the operation deletes. With none it is a resize.
  void add(const GroupId& group, Operation operation, const std::vector<MachineId>& machines);
  // Looks at the group's operations. Call it before reading the machines.
  void follow(const GroupId& group, const cloud::Caller& caller);
  // Corrects a description for the writes in flight. Its target comes in as the scale set's capacity, which may still
  // count machines that are being deleted, and leaves without them. `now` is on Azure's clock.
  void apply(cloud::Description& description, Time now);

 private:
  struct Write {
    Operation operation;
    // True for a resize, and for a write that preempted a resize and so completes it.
    bool resizes = false;
    Duration sent{};
  };
  // The deletion of one machine, since our last call to delete it.
  struct Deletion {
    std::uint64_t write = 0;
    // As the last description showed it.
    bool going = true;
    bool preempted = false;
    // When the machine was last seen going, or stopped by that.
    Duration seen{};
  };
  struct Writes {
    std::map<std::uint64_t, Write> running;
    std::map<MachineId, Deletion> deletions;
    // Machines on their way out that the capacity has been seen not to count.
    std::set<MachineId> discounted;
    // Since when the capacity has been counting others.
    std::optional<Time> counted_since;
    std::optional<cloud::Shortage> shortage;
    std::string failure;

    void note_fault(std::uint64_t serial, const Fault& fault, Time now);
    void show_deletions(Group& group);
    void discount(Group& group, Time now);
  };

  bool look(const GroupId& group, Write& write, const cloud::Caller& caller);

  ResourceManager& manager_;
  cloud::OptionalCall status_{"Microsoft.Compute/locations/operations/read",
                              "a write that fails after it was accepted shows only in the machines"};
  // Azure allows 45 for each operation and 15 more a minute.
  cloud::CallBudget looks_{30, 5s};
  std::mutex mutex_;
  std::uint64_t serial_ = 0;
  std::map<GroupId, Writes> groups_;
};

}  // namespace nodetide::azure
