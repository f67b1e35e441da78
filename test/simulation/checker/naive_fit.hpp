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
  // It uses no resources and is ignored by anti-affinity, but still satisfies other pods' affinity.
  bool yields = false;
};

struct Site {
  Node node;
  std::vector<Guest> guests;
  // Whether new pods may be placed on this node. A closed one still counts in topology domains.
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
// Whether the node passes the pod's node selector, node affinity and tolerations.
bool welcomes(const Node& node, const PodShape& shape);
// Each of its volumes can be attached to the node, or made there.
bool reaches_volumes(const Storage& storage, const Node& node, const PodShape& shape);
std::int64_t unused(const Site& site, std::string_view resource);
// Looks at this site alone.
bool has_room(const Site& site, const PodShape& shape);

// The topology keys by which pods of these shapes must be kept apart; the hostname if their host ports clash.
std::vector<std::string> separators(const PodShape& one, const PodShape& other);
bool keeps_apart(const Layout& layout, const Site& site, const PodShape& shape);
// The seeker has pod affinity, and the other pod meets all its terms.
bool seeks(const PodShape& seeker, const PodShape& other);
bool finds_company(const Layout& layout, const Site& site, const PodShape& shape);
// Whether the other pod counts towards this topology spread constraint of the shape.
bool counts_in(const SpreadConstraint& rule, const PodShape& shape, const PodShape& other);
// How many more matching pods the node's domain can take before maxSkew excludes the shape. It fits if that is one or
// more.
std::int64_t skew_left(const Layout& layout, const Site& site, const PodShape& shape, const SpreadConstraint& rule);

bool fits(const Layout& layout, const Site& site, const PodShape& shape);

}  // namespace nodetide::checking
