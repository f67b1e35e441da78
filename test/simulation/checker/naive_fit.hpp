#pragma once

#include <vector>

#include "messages/model/node.hpp"
#include "messages/model/pod.hpp"
#include "messages/model/storage.hpp"
#include "planning/cluster/cow_map.hpp"

// The scheduler's rules once more, slowly and with none of the planners' code: resources, node selectors and affinity,
// taints, host ports, volumes, pod affinity and anti-affinity, and spread.
namespace nodetide::checking {

struct Guest {
  Shared<PodShape> shape;
  bool terminating = false;
  // It takes no room and repels nobody, but still attracts the pods that seek it.
  bool yields = false;
};

struct Site {
  Node node;
  std::vector<Guest> guests;
  // Whether new pods may be put on it. A closed site still counts in topologies.
  bool open = true;
};

struct Storage {
  CowMap<ObjectName, Shared<Claim>> claims;
  CowMap<std::string, Shared<Volume>> volumes;
  CowMap<std::string, Shared<StorageClass>> classes;
  // Attach limits or storage capacities exist, which are ignored here.
  bool limited = false;
};

struct Layout {
  std::vector<Site> sites;
  Storage storage;
};

bool selects(const std::optional<LabelSelector>& selector, const Labels& labels);
bool same_domain(const Node& one, const Node& other, const std::string& key);

// False if the shape has a constraint that is ignored here, so that it may fit on fewer nodes than `fits` says.
bool is_modelled(const Storage& storage, const PodShape& shape);
// Its node selector and affinity, and the taints that it does not tolerate, let it on the node.
bool welcomes(const Node& node, const PodShape& shape);
// Each of its volumes can be attached to the node, or made there.
bool reaches_volumes(const Storage& storage, const Node& node, const PodShape& shape);
std::int64_t unused(const Site& site, std::string_view resource);
// Looks at this site alone.
bool has_room(const Site& site, const PodShape& shape);

// The labels by which pods of these shapes must keep apart; the hostname for a clash of ports.
std::vector<std::string> separators(const PodShape& one, const PodShape& other);
bool keeps_apart(const Layout& layout, const Site& site, const PodShape& shape);
// The seeker has pod affinity, and the other pod meets all its terms.
bool seeks(const PodShape& seeker, const PodShape& other);
bool finds_company(const Layout& layout, const Site& site, const PodShape& shape);
// The other pod counts in this spread of the shape.
bool counts_in(const SpreadConstraint& rule, const PodShape& shape, const PodShape& other);
// How many more pods that count may come to the site's domain before it turns the shape away. It fits if that is one
// or more.
std::int64_t skew_left(const Layout& layout, const Site& site, const PodShape& shape, const SpreadConstraint& rule);

bool fits(const Layout& layout, const Site& site, const PodShape& shape);

}  // namespace nodetide::checking
