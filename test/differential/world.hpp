#pragma once

#include <string>
#include <vector>

#include "messages/protocol/events.hpp"
#include "test/differential/dice.hpp"

namespace nodetide::test::generated {

inline constexpr int node_count = 6;
inline constexpr int claim_count = 14;
// The RuntimeClass that gives a pod overhead, which admission accepts from nowhere else.
inline const std::string sandbox_class = "sandbox";
// Most pods, and the claims that pods share, are in the first.
inline const std::vector<std::string> namespace_names{"one", "two", "three"};

struct Manifest {
  Source source = Source::Pods;
  ObjectName id;
  // Without its name, which `id` gives.
  Text body;
  // Written afterwards, where creation discards it.
  Text status;
  // Deleted, but held back by a finalizer.
  bool terminating = false;
  // The pod whose ephemeral volume this claim is.
  std::string owner;
};

struct World {
  // In order of creation, probes included.
  std::vector<Manifest> manifests;
  // The pods that have no node.
  std::vector<ObjectName> probes;
};

// A larger number of probes only adds to the same world.
World generate_world(Seed seed, int probes);

inline std::string node_name(int index) { return "n" + std::to_string(index); }
inline std::string claim_name(int index) { return "c" + std::to_string(index); }
inline Text some_node(Dice& dice) { return quote(node_name(dice.between(0, node_count - 1))); }
Text node_selector(Dice& dice);

void add_storage(Dice& dice, World& world);
// With the volume that it is bound to, if any.
void add_claim(Dice& dice, World& world, const ObjectName& id, const std::string& owner = {});
void add_pod(Dice& dice, World& world, const std::string& name, bool probe);

}  // namespace nodetide::test::generated
