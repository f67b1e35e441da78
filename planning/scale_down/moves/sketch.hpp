#pragma once

#include <array>
#include <bitset>
#include <map>
#include <span>
#include <vector>
#include "messages/model/random.hpp"
#include "planning/scale_down/disruption.hpp"

namespace nodetide {

// A kind of node that a move may add.
struct NodeType {
  const GroupView* view = nullptr;
  // With its DaemonSet pods.
  NodeState empty;
  // What the search minimises. It is the price, unless priorities say otherwise.
  double cost = 0;
  int available = 0;
};

// A few dozen nodes and node types, reduced to arithmetic so that thousands of moves can be tried on them. It knows
// requests, selectors, taints and which pods need a node each. A pod with volumes, spread or affinity over zones stays
// in its zone. Whatever is found here is then checked under all the rules.
class Sketch {
 public:
  static constexpr std::size_t most_types = 16;
  static constexpr std::size_t most_hosts = 80;

  // Hosts, and then types. The first hosts are the nodes that may be removed.
  using Columns = std::bitset<most_hosts + most_types>;
  // How many new nodes of each type.
  using Mix = std::array<int, most_types>;
  // CPU, memory, pods, ephemeral storage and GPUs.
  using Amounts = std::array<double, 5>;

  struct Item {
    Amounts need{};
    Columns allowed;
    std::size_t origin = 0;
    // Pods of one controller, which the scheduler keeps apart.
    std::size_t family = 0;
    std::int64_t most_per_node = 0;
    // If it claims devices: the part of each column's free devices that it takes.
    const std::vector<double>* device_shares = nullptr;
  };

  // The pods of some nodes, in the order of their eviction.
  struct Load {
    Columns removed;
    std::vector<const Item*> items;
  };

  struct Outcome {
    // The first pod that found no room, if any.
    const Item* misfit = nullptr;
    Columns used;
  };

  // `hosts` begins with the states of `nodes`. One that takes no pods is null. `work` counts the steps taken.
  Sketch(std::span<const Candidate* const> nodes, std::span<const NodeState* const> hosts,
         std::span<const NodeType> types, const Cluster& cluster, std::int64_t& work);

  [[nodiscard]] Load load_of(const Columns& removed) const;
  // The scheduler knows nothing of the plan. So the pods must all find room in each of several ways that it may choose.
  [[nodiscard]] Outcome try_mix(const Load& load, const Mix& mix) const;

  // Those of the given types that suit these pods best.
  [[nodiscard]] const std::vector<const NodeType*>& types() const { return types_; }
  [[nodiscard]] std::size_t hosts() const { return hosts_; }
  [[nodiscard]] const Amounts& need_of(std::size_t node) const { return needs_[node]; }
  // The free room of a host or a type. It is nothing if none of the pods fits there.
  [[nodiscard]] const Amounts& room_of(std::size_t column) const { return columns_[column].free; }
  void count_work(std::int64_t steps) const { work_ += steps; }

 private:
  struct Bin {
    Amounts free{};
    // One over its allocatable CPU and memory.
    double per_cpu = 0;
    double per_memory = 0;
    std::size_t column = 0;
    // Pods of the family that is being placed.
    int siblings = 0;
    double devices_left = 1;
  };
  // How a scheduler weighs a node's siblings, and by how much its scores may differ from those here.
  struct Manner {
    double per_sibling = 0;
    double noise = 0;
  };
  // Pods that the same nodes admit.
  struct Kind {
    const PodShape* shape = nullptr;
    // The labels that its new node must share with its old one.
    Labels domain;
    const Cluster* cluster = nullptr;

    [[nodiscard]] bool admitted_by(const Node& node) const;
  };

  static Bin bin_of(const NodeState* node, std::size_t column);
  static bool takes(const Bin& bin, const Item& item);
  void choose_types(std::span<const NodeType> types, const std::vector<Kind>& kinds);
  void share_devices(const std::vector<Kind>& kinds, const std::vector<const NodeState*>& states);
  void count_siblings(std::span<const NodeState* const> hosts, const std::map<Digest, std::size_t>& families);
  const Item* place(const Load& load, std::vector<Bin> bins, const Manner& manner, Random& random, Columns& used) const;

  std::size_t hosts_;
  std::int64_t& work_;
  std::vector<const NodeType*> types_;
  std::vector<Bin> columns_;
  std::vector<Item> items_;
  std::vector<Amounts> needs_;
  // By family, and then by host.
  std::vector<int> siblings_;
  // By kind, and then by column. Empty for a kind that claims no devices.
  std::vector<std::vector<double>> device_shares_;
};

// The topology keys whose value a pod's new node must share with its old one, for the search.
std::vector<std::string_view> binding_keys(const PodShape& shape);

}  // namespace nodetide
