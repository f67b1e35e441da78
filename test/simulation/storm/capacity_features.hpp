#pragma once

#include "test/simulation/storm/cost_features.hpp"

namespace nodetide::storm {

// Adds devices with claims, buffers, headroom and provisioning requests to a generated world, each in about half of
// them. Like the cost features, it has random numbers of its own.
class CapacityFeatures {
 public:
  CapacityFeatures(Seed seed, simulated::World& world, CostFeatures& rules)
      : rng_(seed.value * 31), world_(world), rules_(rules) {}
  CapacityFeatures(const CapacityFeatures&) = delete;
  CapacityFeatures& operator=(const CapacityFeatures&) = delete;

  // Call it once the groups exist. Users keep editing their objects until `stop`.
  void start(Settings& settings);
  void stop() { editing_ = false; }

 private:
  void equip(const GroupId& id);
  void add_claimant();
  std::string add_pod_template(const std::string& name);
  void edit_buffer();
  void edit_headroom();
  void add_request();
  void edit_again();

  Rng rng_;
  simulated::World& world_;
  CostFeatures& rules_;
  std::vector<ObjectName> claimants_;
  int requests_ = 0;
  bool with_buffers_ = false;
  bool with_headroom_ = false;
  bool with_requests_ = false;
  bool editing_ = false;
};

}  // namespace nodetide::storm
