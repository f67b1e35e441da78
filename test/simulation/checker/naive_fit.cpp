#include "test/simulation/checker/naive_fit.hpp"

#include <algorithm>
#include <map>

namespace nodetide::checking {
namespace {

bool selects(const std::optional<LabelSelector>& selector, const Labels& labels) {
  return selector && std::ranges::all_of(selector->requirements, [&](const Requirement& wanted) {
           const std::string* value = labels.find(wanted.key);
           return value != nullptr && std::ranges::find(wanted.values, *value) != wanted.values.end();
         });
}

bool is_plain(const std::optional<LabelSelector>& selector) {
  return !selector ||
         std::ranges::all_of(selector->requirements, [](const Requirement& r) { return r.op == Operator::In; });
}

bool matches_selector(const Node& node, const PodShape& shape) {
  return std::ranges::all_of(shape.node_selector, [&](const auto& wanted) {
    const std::string* value = node.labels.find(wanted.first);
    return value != nullptr && *value == wanted.second;
  });
}

bool tolerates_all(const Node& node, const PodShape& shape) {
  return std::ranges::all_of(node.taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::PreferNoSchedule ||
           std::ranges::any_of(shape.tolerations, [&](const Toleration& t) {
             return (t.key.empty() || t.key == taint.key) && (!t.effect || *t.effect == taint.effect) &&
                    (t.op == TolerationOperator::Exists || t.value == taint.value);
           });
  });
}

bool same_domain(const Node& one, const Node& other, const std::string& key) {
  const std::string* mine = one.labels.find(key);
  const std::string* theirs = other.labels.find(key);
  return mine != nullptr && theirs != nullptr && *mine == *theirs;
}

bool keeps_apart(const Sites& sites, const Site& site, const PodShape& shape) {
  return std::ranges::none_of(sites, [&](const Site& other) {
    return std::ranges::any_of(other.guests, [&](const Guest& guest) {
      return std::ranges::any_of(separators(shape, *guest.shape),
                                 [&](const std::string& key) { return same_domain(site.node, other.node, key); });
    });
  });
}

bool keeps_skew(const Sites& sites, const Site& site, const PodShape& shape, const SpreadConstraint& rule) {
  const std::string* here = site.node.labels.find(rule.topology_key);
  if (here == nullptr) return false;
  std::map<std::string, std::int64_t> counts{{*here, 0}};
  for (const Site& other : sites) {
    const std::string* domain = other.node.labels.find(rule.topology_key);
    if (domain == nullptr || (rule.honor_affinity && !matches_selector(other.node, shape))) continue;
    if (rule.honor_taints && !tolerates_all(other.node, shape)) continue;
    counts[*domain] += std::ranges::count_if(other.guests, [&](const Guest& guest) {
      return !guest.terminating && guest.shape->space == shape.space && selects(rule.selector, guest.shape->labels);
    });
  }
  const auto fewest = std::ranges::min_element(counts, {}, [](const auto& entry) { return entry.second; });
  const std::int64_t floor = std::ssize(counts) < rule.min_domains ? 0 : fewest->second;
  return counts[*here] + (selects(rule.selector, shape.labels) ? 1 : 0) - floor <= rule.max_skew;
}

class PlacementSearch {
 public:
  PlacementSearch(Sites sites, const std::vector<Shared<PodShape>>& pods, Spread spread)
      : sites_(std::move(sites)), spread_(spread) {
    for (const Shared<PodShape>& shape : pods) {
      ++left_.try_emplace(shape->digest, shape, 0).first->second.second;
      order_matters_ = order_matters_ || (spread == Spread::Honoured && !shape->spread.empty());
    }
  }

  bool succeeds() {
    bool done = true;
    for (auto& [digest, entry] : left_) {
      if (entry.second == 0) continue;
      done = false;
      if (succeeds_with(entry.first, entry.second)) return true;
      if (!order_matters_) return false;
    }
    return done;
  }

 private:
  bool succeeds_with(const Shared<PodShape>& shape, int& left) {
    for (Site& site : sites_) {
      // With the steps used up, nothing has been proven.
      if (--steps_ < 0) return true;
      if (!fits(sites_, site, *shape, spread_)) continue;
      site.guests.push_back({shape});
      --left;
      if (succeeds()) return true;
      ++left;
      site.guests.pop_back();
    }
    return false;
  }

  Sites sites_;
  Spread spread_;
  std::map<Digest, std::pair<Shared<PodShape>, int>> left_;
  bool order_matters_ = false;
  int steps_ = 20'000;
};

}  // namespace

bool is_modelled(const PodShape& shape) {
  const auto plain_term = [](const AffinityTerm& t) {
    return is_plain(t.selector) && t.spaces.empty() && !t.space_selector;
  };
  return !shape.node_affinity && shape.affinity.empty() && shape.claims.empty() && shape.disks.empty() &&
         shape.doubt.empty() && shape.required_features.empty() &&
         std::ranges::all_of(shape.anti_affinity, plain_term) && shape.spread.size() <= 1 &&
         std::ranges::all_of(shape.spread, [](const SpreadConstraint& rule) { return is_plain(rule.selector); });
}

bool welcomes(const Node& node, const PodShape& shape) {
  return matches_selector(node, shape) && tolerates_all(node, shape);
}

bool has_room(const Site& site, const PodShape& shape) {
  bool enough = true;
  shape.requests.for_each([&](std::string_view resource, std::int64_t amount) {
    for (const Guest& guest : site.guests) amount += guest.shape->requests.get(resource);
    enough = enough && amount <= site.node.allocatable.get(resource);
  });
  return enough;
}

std::vector<std::string> separators(const PodShape& one, const PodShape& other) {
  std::vector<std::string> keys;
  if (std::ranges::find_first_of(one.host_ports, other.host_ports) != one.host_ports.end())
    keys.emplace_back(hostname_label);
  if (one.space != other.space) return keys;
  for (const auto& [shy, shunned] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const AffinityTerm& term : shy->anti_affinity) {
      if (is_plain(term.selector) && selects(term.selector, shunned->labels)) keys.push_back(term.topology_key);
    }
  }
  return keys;
}

bool fits(const Sites& sites, const Site& site, const PodShape& shape, Spread spread) {
  if (!site.open || !welcomes(site.node, shape) || !has_room(site, shape) || !keeps_apart(sites, site, shape))
    return false;
  return spread == Spread::Ignored || !is_modelled(shape) ||
         std::ranges::all_of(shape.spread,
                             [&](const SpreadConstraint& rule) { return keeps_skew(sites, site, shape, rule); });
}

bool may_all_fit(Sites sites, const std::vector<Shared<PodShape>>& pods, Spread spread) {
  return PlacementSearch(std::move(sites), pods, spread).succeeds();
}

}  // namespace nodetide::checking
