#pragma once

#include <vector>

#include "messages/node.hpp"
#include "messages/pod.hpp"

// The scheduler's rules once more, slowly and with none of the planners' code: resources, selectors, taints, host
// ports, anti-affinity and spread.
namespace nodetide::checking {

struct Guest {
  Shared<PodShape> shape;
  bool terminating = false;
};

struct Site {
  Node node;
  std::vector<Guest> guests;
  // Whether new pods may be put on it. A closed site still counts in topologies.
  bool open = true;
};
using Sites = std::vector<Site>;

// False if the shape has a constraint that is ignored here, so that it may fit on fewer nodes than `fits` says.
bool is_modelled(const PodShape& shape);
// Its selector, and the taints that it does not tolerate, let it on the node.
bool welcomes(const Node& node, const PodShape& shape);
// Looks at this site alone.
bool has_room(const Site& site, const PodShape& shape);
// The labels by which pods of these shapes must keep apart; the hostname for a clash of ports.
std::vector<std::string> separators(const PodShape& one, const PodShape& other);

enum class Spread : std::uint8_t { Honoured, Ignored };
bool fits(const Sites& sites, const Site& site, const PodShape& shape, Spread spread = Spread::Honoured);
// Searches for any way to place them all. False only if there is proven to be none.
bool may_all_fit(Sites sites, const std::vector<Shared<PodShape>>& pods, Spread spread);

}  // namespace nodetide::checking
