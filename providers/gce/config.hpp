#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "providers/gce/node_shape.hpp"

namespace nodetide::gce {

// From --cloud-config.
struct Config {
  // If either is empty, the metadata server is asked.
  std::string project;
  std::string zone;
  std::string endpoint = "https://compute.googleapis.com/compute/v1";
  // GKE's. Empty if it is not to be called.
  std::string container_endpoint = "https://container.googleapis.com";
  std::string token_url;
  std::string token_body;
};

// Each throws InputError. An empty path gives the defaults.
Config parse_config(std::string_view text, const std::string& origin);
Config read_config(const std::string& path);

// One --node-group-auto-discovery.
struct Rule {
  std::string name_prefix;
  // Each must be on the template's nodes, or on the template.
  Labels labels;
  int min = 0;
  int max = 0;
};

class Discovery {
 public:
  // Throws InputError.
  explicit Discovery(const std::vector<std::string>& specs);

  [[nodiscard]] bool empty() const { return rules_.empty(); }
  // The cluster that the rules name, if any. One process serves one cluster, so it holds for all of them.
  [[nodiscard]] const ClusterName& cluster() const { return cluster_; }
  // False if the name alone rules the group out.
  [[nodiscard]] bool may_match(const std::string& name) const;
  // The first rule that matches, or null.
  [[nodiscard]] const Rule* match(const std::string& name, const InstanceTemplate& from) const;

 private:
  void add(std::string_view spec);

  std::vector<Rule> rules_;
  ClusterName cluster_;
};

// True if both say, and disagree.
bool differ(const ClusterName& left, const ClusterName& right);

}  // namespace nodetide::gce
