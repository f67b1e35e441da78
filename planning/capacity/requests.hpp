#pragma once

#include <map>
#include <optional>
#include <vector>

#include "planning/cluster/snapshot.hpp"

// The life of a ProvisioningRequest, which its conditions record. So it survives a restart.
namespace nodetide {

inline constexpr Duration booking_time = 10min;

// When each request was found room for, while the snapshot does not show that yet.
using Grants = std::map<Uid, Time>;

struct OpenRequest {
  // In the order in which they get room.
  enum class Stage : std::uint8_t { Booked, Arriving, New, Refused, Ended };

  const ProvisioningRequest* request = nullptr;
  Stage stage = Stage::New;
  std::optional<Time> provisioned;
  // The pods that it still needs room for. Those of its own pods that are there already do not count again.
  std::vector<UnboundPod> pods;
  int consumers_bound = 0;
  Impediment problem;
  // Earlier requests have as many pods as are planned at once.
  bool deferred = false;

  // Its nodes are kept.
  [[nodiscard]] bool holds_room() const { return !problem && !deferred && stage <= Stage::New; }
  [[nodiscard]] int all_pods() const;
  // The node was bought for it in a scale-up that failed in part, so it is given back.
  [[nodiscard]] bool abandons(const GroupId& group, const MachineId& machine, const Snapshot& snapshot) const;
};

// The requests that nodetide serves, by stage and then by age.
std::vector<OpenRequest> open_requests(const Snapshot& snapshot, const Settings& settings, Time now,
                                       const Grants& grants = {});

// Why a pod of this shape must not get a node of its own: its request gets them all together, or none.
std::optional<Reason> awaited_request(const PodShape& shape, const Snapshot& snapshot, const Settings& settings);

// When the first booking ends.
std::optional<Time> next_booking_end(const std::vector<OpenRequest>& requests);

// The status that follows from a plan's summary of the request. No value if it has that status already.
std::optional<WriteObjectStatus> request_status(const OpenRequest& open, const RoomSummary& summary, Time now,
                                                std::optional<Time>& deadline);

}  // namespace nodetide
