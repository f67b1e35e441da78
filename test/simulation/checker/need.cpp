#include "test/simulation/checker/need.hpp"

#include <algorithm>
#include <numeric>

#include "test/simulation/checker/device_counts.hpp"
#include "test/simulation/checker/room_rules.hpp"
#include "test/simulation/checker/supply.hpp"

// However pods are packed, the last node of a scale-up has a first pod, here called the opener, which fitted nowhere
// else. So the other pending pods must suffice to crowd it off every existing, upcoming and earlier new node.
namespace nodetide::checking {
namespace {

// Shares that add up to this have filled a node. It is just below 1, for the sake of rounding.
constexpr double full = 1 - 1e-12;

bool is_by_host(const std::string& key) { return key == hostname_label; }

std::string zone_of(const Node& node) {
  const std::string* zone = node.labels.find(zone_label);
  return zone != nullptr ? *zone : "";
}

// How many of these shares, in descending order, it takes to fill a node. Their count plus one if they never do.
std::size_t count_to_fill(const std::vector<double>& shares) {
  double sum = 0;
  for (std::size_t count = 1; count <= shares.size(); ++count) {
    sum += shares[count - 1];
    if (sum >= full) return count;
  }
  return shares.size() + 1;
}

class Opener {
 public:
  Opener(const Layout& layout, const Settings& settings, Shapes pending, const Shared<PodShape>& shape)
      : layout_(layout), settings_(settings), shape_(*shape), by_host_(*shape), others_(std::move(pending)) {
    others_.erase(std::ranges::find(others_, shape->digest, &PodShape::digest));
    const auto is_wider = [](const auto& rule) { return !is_by_host(rule.topology_key); };
    std::erase_if(by_host_.spread, is_wider);
    std::erase_if(by_host_.affinity, is_wider);
    std::erase_if(by_host_.anti_affinity, is_wider);
  }

  // Whether pod affinity and anti-affinity allow the opener on such a new node.
  [[nodiscard]] bool may_open(const Site& fresh) const {
    Layout lasting = layout_;
    for (Site& site : lasting.sites) {
      for (Guest& guest : site.guests) guest.yields = !is_lasting(guest);
    }
    lasting.sites.push_back(fresh);
    const auto is_sought = [&](const Shared<PodShape>& other) { return seeks(shape_, *other); };
    return !is_modelled(layout_.storage, shape_) ||
           (keeps_apart(lasting, fresh, shape_) &&
            (std::ranges::any_of(others_, is_sought) || finds_company(lasting, fresh, shape_)));
  }

  [[nodiscard]] int most_nodes(const Site& fresh) const {
    const std::size_t spent = pods_to_fill_supply(fresh);
    if (spent > others_.size()) return 0;
    std::vector<double> shares = shares_on(fresh);
    shares.resize(others_.size() - spent);
    // Allowance: a node that is provisioned from a wrong node template, or for pods that must share a node, may be
    // planned to hold no other pod.
    if (!has_room(fresh, shape_) || !by_host_.affinity.empty() || !is_judged())
      return static_cast<int>(shares.size()) + 1;
    const auto by_size = static_cast<std::size_t>(std::accumulate(shares.begin(), shares.end(), 0.0) / full);
    return static_cast<int>(std::min(by_size, shares.size() / count_to_fill(shares))) + 1;
  }

 private:
  [[nodiscard]] bool is_expendable(const Guest& guest) const {
    return guest.shape->priority < settings_.expendable_below;
  }
  [[nodiscard]] bool is_lasting(const Guest& guest) const { return !guest.terminating && !is_expendable(guest); }

  // Allowance: capacity is not checked for constraints unsupported here, or topologies other than hosts and zones.
  [[nodiscard]] bool is_judged() const {
    const auto is_known = [](const std::string& key) { return is_by_host(key) || key == zone_label; };
    const auto parts_by_known = [&](const Shared<PodShape>& other) {
      return std::ranges::all_of(separators(shape_, *other), is_known);
    };
    return is_modelled(layout_.storage, shape_) && std::ranges::all_of(others_, parts_by_known) &&
           std::ranges::all_of(shape_.spread, is_known, &SpreadConstraint::topology_key) &&
           std::ranges::all_of(shape_.affinity, is_known, &AffinityTerm::topology_key);
  }

  // The fraction, from 0 to 1, that one other pod contributes to leaving the opener no room on the node.
  [[nodiscard]] double share_of(const PodShape& other, const Site& site, std::int64_t skew) const {
    if (!welcomes(site.node, other) || !reaches_volumes(layout_.storage, site.node, other)) return 0;
    if (std::ranges::any_of(separators(shape_, other), is_by_host)) return 1;
    const auto ratio = [](std::int64_t part, std::int64_t whole) {
      return std::min(1.0, static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1)));
    };
    const auto counts = [&](const SpreadConstraint& rule) { return counts_in(rule, shape_, other); };
    double share = std::ranges::any_of(by_host_.spread, counts) ? ratio(1, skew) : 0;
    shape_.requests.for_each([&](std::string_view resource, std::int64_t amount) {
      share = std::max(share, ratio(other.requests.get(resource), unused(site, resource) - amount + 1));
    });
    return share;
  }

  [[nodiscard]] std::vector<double> shares_on(const Site& site) const {
    const std::int64_t skew = by_host_.spread.empty() ? 0 : skew_left(layout_, site, shape_, by_host_.spread.front());
    std::vector<double> shares;
    shares.reserve(others_.size());
    for (const Shared<PodShape>& other : others_) shares.push_back(share_of(*other, site, skew));
    std::ranges::sort(shares, std::greater());
    return shares;
  }

  [[nodiscard]] bool is_room_for(const Site& site, const PodShape& shape) const {
    // Allowance: a pod that may not preempt need not be planned next to expendable pods.
    if (!shape.may_preempt && std::ranges::any_of(site.guests, [&](const Guest& g) { return is_expendable(g); }))
      return false;
    const auto is_company = [&](const Guest& guest) { return is_lasting(guest) && seeks(shape_, *guest.shape); };
    const auto has_company = [&](const AffinityTerm& term) {
      return std::ranges::any_of(layout_.sites, [&](const Site& other) {
        return same_domain(site.node, other.node, term.topology_key) && std::ranges::any_of(other.guests, is_company);
      });
    };
    return fits(layout_, site, shape) && std::ranges::all_of(shape.affinity, has_company);
  }

  // The fewest pods that could close the site's whole zone to the opener.
  [[nodiscard]] std::size_t pods_to_close_zone(const Site& site) const {
    const auto parts_by_zone = [&](const Shared<PodShape>& other) {
      return std::ranges::count(separators(shape_, *other), zone_label) > 0;
    };
    if (std::ranges::any_of(others_, parts_by_zone)) return 1;
    if (shape_.spread.size() == by_host_.spread.size()) return others_.size() + 1;
    return static_cast<std::size_t>(skew_left(layout_, site, shape_, shape_.spread.front()));
  }

  // The fewest pods that could leave the opener no present or arriving node.
  [[nodiscard]] std::size_t pods_to_fill_supply(const Site& fresh) const {
    if (!is_judged()) return 0;
    std::map<std::string, std::size_t> by_zone;
    for (const Site& site : layout_.sites) {
      // A rule about zones that lets the opener on the new node lets it on every node of that zone.
      const bool beside = same_domain(site.node, fresh.node, std::string(zone_label));
      if (!is_room_for(site, beside ? by_host_ : shape_)) continue;
      std::size_t& pods = by_zone[zone_of(site.node)];
      pods += count_to_fill(shares_on(site));
      if (!beside) pods = std::min(pods, pods_to_close_zone(site));
    }
    std::size_t spent = 0;
    for (const auto& [zone, pods] : by_zone) spent += pods;
    return spent;
  }

  const Layout& layout_;
  const Settings& settings_;
  const PodShape& shape_;
  // The opener's shape with only its per-host spread, affinity and anti-affinity rules.
  PodShape by_host_;
  Shapes others_;
};

// By what the provider declares or by what the group really makes; the core may know either.
bool could_hold(const View& view, const Group& group, const simulated::GroupSpec& spec, const PodShape& shape) {
  const auto holds = [&](const Resources& resources, const Labels& labels) {
    Site site{.node = {.labels = labels, .allocatable = resources}};
    // A taint that is declared keeps the pod off. One that is not may not be known yet.
    site.node.taints = group.declared.taints;
    count_devices_in(site.node.allocatable, spec.node.devices);
    // Nor may the size of a disk that is not declared.
    if (group.declared.resources.storage_bytes == 0) site.node.allocatable.storage_bytes = Resources::largest_amount;
    return welcomes(site.node, shape) && has_room(site, shape) && reaches_volumes(view.storage, site.node, shape);
  };
  return holds(group.declared.resources, group.declared.labels) || holds(spec.node.capacity, spec.node.labels);
}

// The smallest node that the core may expect from this group.
Site least_new_site(const View& view, const Group& group, const simulated::GroupSpec& spec) {
  Site site = view.new_site(spec, "new");
  site.node.taints = group.declared.taints;
  group.declared.resources.for_each([&](std::string_view resource, std::int64_t amount) {
    site.node.allocatable.set(resource, std::min(amount, site.node.allocatable.get(resource)));
  });
  return site;
}

}  // namespace

int most_nodes_needed(const CheckContext& context, const View& view, const GroupId& group,
                      const std::map<GroupId, int>& targets, const std::function<bool(const PodShape&)>& futile) {
  const Group* known = view.group(group);
  if (known == nullptr) return 0;
  const simulated::GroupSpec& spec = context.world.cloud.spec(group);
  Shapes pending;
  std::map<Digest, Shared<PodShape>> shapes;
  for (const auto& [name, pod] : view.pods) {
    if (!deserves_a_node(*pod, context.settings)) continue;
    pending.push_back(pod->shape);
    shapes[pod->shape->digest] = pod->shape;
  }
  for (const Shared<PodShape>& shape : buffer_pods(view)) shapes[shape->digest] = shape;
  std::ranges::move(foreseen_pods(view), std::back_inserter(pending));
  Layout layout = supply_in(context, view, targets);
  // Any group may add a topology domain, and an empty domain lowers how many pods the others may hold.
  for (const auto& [id, other] : view.groups) {
    layout.sites.push_back(view.new_site(context.world.cloud.spec(id), "future-" + id.value));
    layout.sites.back().open = false;
  }
  const Site fresh = least_new_site(view, *known, spec);
  int most = 0;
  for (const auto& [digest, shape] : shapes) {
    if (!could_hold(view, *known, spec, *shape) || futile(*shape)) continue;
    const Opener opener(layout, context.settings, pending, shape);
    const int nodes = opener.most_nodes(fresh);
    if (nodes > most && opener.may_open(fresh)) most = nodes;
  }
  // Allowance: these may not use all the room that there is. Headroom keeps to its group, and a request gives up the
  // nodes of a scale-up that failed in part.
  const bool keeps_a_share =
      std::ranges::any_of(known->headroom, [](const Headroom& each) { return each.percent > 0; });
  // Allowance: how many nodes a share needs is left to the tests of headroom.
  if (keeps_a_share) return known->max_size;
  return most + static_cast<int>(headroom_pods(*known).size() + requested_pods(view).size());
}

}  // namespace nodetide::checking
