#pragma once

#include <map>
#include <set>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// A claim that waits for node-local storage, which is visible only once the node exists.
struct LocalClaim {
  std::string storage_class;
  std::int64_t bytes = 0;

  // The key of the backoff for such claims.
  [[nodiscard]] Digest digest() const;
  auto operator<=>(const LocalClaim&) const = default;
};

bool is_local(const StorageIndex& storage, const Claim& claim);
std::vector<LocalClaim> local_claims(const StorageIndex& storage, const PodShape& shape);
// Whether a planner has labelled this future node as one that will bring such storage.
bool is_expected_on(const Node& node, const Claim& claim);

// Predicts which local storage a group's new nodes will bring, from its present nodes and its failed scale-ups.
class LocalStorage {
 public:
  LocalStorage(const Snapshot& snapshot, const Settings& settings, Time now)
      : snapshot_(snapshot), storage_(snapshot.cluster.storage()), settings_(settings), now_(now) {}

  // Notes the local claims of a pod that needs a node. Comes before `expect`.
  void want(const PodShape& shape);
  // Labels for the group's future nodes, as far as unbound pods want such storage. No real node can have them.
  Labels expect(const GroupView& view);
  // Those of them that still hold for a new node, which no pod has taken such storage from yet.
  [[nodiscard]] Labels still_expected(Labels expected, const NodeState& node) const;
  // The claim is expected to be served, but none of the group's nodes has shown that it will be.
  [[nodiscard]] bool is_guess(const GroupId& group, const LocalClaim& claim) const;

 private:
  struct Observation {
    const Member* member = nullptr;
    std::int64_t bytes = 0;
  };

  [[nodiscard]] std::int64_t largest_free(const Node& node, const std::string& storage_class) const;
  [[nodiscard]] std::int64_t largest_claimed(const NodeState& node, const std::string& storage_class) const;
  [[nodiscard]] std::vector<Observation> inspect(const GroupView& view, const std::string& storage_class) const;
  std::int64_t largest_expected(const GroupView& view, const std::string& storage_class);

  const Snapshot& snapshot_;
  const StorageIndex& storage_;
  const Settings& settings_;
  Time now_;
  // The sizes that unbound pods claim of each class.
  std::map<std::string, std::set<std::int64_t>> wanted_;
  std::set<std::pair<GroupId, LocalClaim>> guesses_;
};

}  // namespace nodetide
