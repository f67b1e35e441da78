#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "messages/model/pod.hpp"
#include "providers/kubernetes/fields.hpp"
#include "providers/kubernetes/pod_placement.hpp"
#include "providers/kubernetes/pod_requests.hpp"

namespace nodetide::kubernetes {

// Hands out one shared copy of each shape, and lets go of those that nobody holds any more.
class ShapeTable {
 public:
  // Overwrites the draft's digest.
  Shared<PodShape> intern(PodShape& draft);
  [[nodiscard]] std::size_t size() const { return shapes_.size(); }

 private:
  std::unordered_map<std::uint64_t, Shared<PodShape>> shapes_;
  // By a hash of the owner's name. Most pods are like their owner's last, and comparing is quicker than digesting.
  std::unordered_map<std::size_t, Digest> latest_;
  std::size_t sweep_at_ = 0;
};

// Gathers a pod or a pod template, whose members may come in any order. It holds views into the reader's document, so
// finish it before the next one is read.
class PodDraft {
 public:
  void read(OnDemandJson value);

  [[nodiscard]] Metadata& metadata() { return metadata_; }
  [[nodiscard]] bool ended() const { return phase_ == "Succeeded" || phase_ == "Failed"; }
  [[nodiscard]] bool names_node() const { return !node_.empty(); }

  // The sum over its containers. Call it before the draft is finished.
  [[nodiscard]] Resources limits() const;

  // `fault` is the reader's error, if any, and marks the pod as unsupported.
  Pod finish_pod(const std::string& fault, ShapeTable& shapes);
  PodShape finish_template(const std::string& namespace_name, const Owner& owner);

 private:
  struct Port {
    HostPort host;
    int container_port = 0;
  };

  void read_annotation(std::string_view key, OnDemandJson value);
  void note_safe_to_evict(std::string_view text);
  void note_do_not_disrupt(std::string_view text);
  void read_spec(std::string_view key, OnDemandJson value);
  void read_container(OnDemandJson value, ContainerRole role);
  static Port read_port(OnDemandJson value);
  void read_volume(OnDemandJson value);
  void read_device_claim(OnDemandJson value);
  void read_claim_status(OnDemandJson value);
  void read_status(std::string_view key, OnDemandJson value);
  void note_condition(const Condition& condition);
  void finish_shape(bool from_template);
  [[nodiscard]] Scheduling scheduling() const;

  Metadata metadata_;
  PodShape shape_;
  PodDemand demand_;
  PlacementDraft placement_;
  std::vector<Port> ports_;
  std::vector<std::string_view> local_volumes_;
  std::vector<std::string_view> exempt_volumes_;
  std::string_view node_;
  std::string_view nominated_;
  std::string_view phase_;
  std::string_view start_time_;
  Labels own_claims_;
  std::int32_t deletion_cost_ = 0;
  bool unschedulable_ = false;
  bool host_network_ = false;
  bool host_users_ = true;
  bool restarts_all_ = false;
  bool gated_ = false;

  bool ready_ = false;
};

}  // namespace nodetide::kubernetes
