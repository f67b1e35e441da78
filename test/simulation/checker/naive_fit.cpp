#include "test/simulation/checker/naive_fit.hpp"

#include <algorithm>
#include <map>

#include "messages/model/text.hpp"

namespace nodetide::checking {
namespace {

bool meets(const Requirement& wanted, const std::string* value) {
  const bool listed = value != nullptr && std::ranges::find(wanted.values, *value) != wanted.values.end();
  if (wanted.op == Operator::In || wanted.op == Operator::NotIn) return listed == (wanted.op == Operator::In);
  if (value == nullptr) return wanted.op == Operator::DoesNotExist;
  if (wanted.op == Operator::Exists) return true;
  const std::optional<std::int64_t> number = parse_integer(*value);
  const std::optional<std::int64_t> bound = wanted.values.size() == 1 ? parse_integer(wanted.values[0]) : std::nullopt;
  if (!number || !bound) return false;
  return (wanted.op == Operator::Gt && *number > *bound) || (wanted.op == Operator::Lt && *number < *bound);
}

bool meets_all(const std::vector<Requirement>& requirements, const Labels& labels) {
  return std::ranges::all_of(requirements, [&](const Requirement& r) { return meets(r, labels.find(r.key)); });
}

bool admits(const std::optional<NodeSelector>& selector, const Node& node) {
  return !selector || std::ranges::any_of(selector->terms, [&](const NodeSelectorTerm& term) {
    return term.labels.size() + term.fields.size() > 0 && meets_all(term.labels, node.labels) &&
           std::ranges::all_of(term.fields, [&](const Requirement& r) { return meets(r, &node.name.value); });
  });
}

bool is_chosen_by(const Node& node, const PodShape& shape) {
  return admits(shape.node_affinity, node) && std::ranges::all_of(shape.node_selector, [&](const auto& wanted) {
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

// What decides where a claim can be used. Both are null for a claim that is not understood.
struct Backing {
  const Volume* volume = nullptr;
  const StorageClass* provisioner = nullptr;
};

Backing backing_of(const Storage& storage, const PodShape& shape, const ClaimUse& use) {
  const Shared<Claim>* found = storage.claims.find({shape.namespace_name, use.name});
  if (found == nullptr || use.ephemeral) return {};
  const Claim& claim = **found;
  if (claim.unusable || std::ranges::count(claim.access_modes, "ReadWriteOncePod") > 0) return {};
  if (claim.bound) {
    const Shared<Volume>* volume = storage.volumes.find(claim.volume);
    return {.volume = volume != nullptr && (*volume)->labels.empty() ? volume->get() : nullptr};
  }
  for (const auto& [name, volume] : storage.volumes) {
    // A volume is bound to its claim before the claim says so. One that is free may be given to it.
    if (volume->claim == claim.id) return {.volume = volume->labels.empty() ? volume.get() : nullptr};
    if (!volume->claim && volume->storage_class == claim.storage_class) return {};
  }
  const Shared<StorageClass>* known = storage.classes.find(claim.storage_class);
  if (known == nullptr || !claim.volume.empty() || !claim.selected_node.empty()) return {};
  const bool provisions = (*known)->waits_for_consumer && !(*known)->provisioner.ends_with("no-provisioner");
  return {.provisioner = provisions ? known->get() : nullptr};
}

bool is_in_own_namespace(const AffinityTerm& term) { return term.namespaces.empty() && !term.namespace_selector; }

}  // namespace

bool selects(const std::optional<LabelSelector>& selector, const Labels& labels) {
  return selector && meets_all(selector->requirements, labels);
}

bool same_domain(const Node& one, const Node& other, const std::string& key) {
  const std::string* mine = one.labels.find(key);
  const std::string* theirs = other.labels.find(key);
  return mine != nullptr && theirs != nullptr && *mine == *theirs;
}

bool is_modelled(const Storage& storage, const PodShape& shape) {
  const auto is_understood = [&](const ClaimUse& use) {
    const Backing backing = backing_of(storage, shape, use);
    return !storage.limited && (backing.volume != nullptr || backing.provisioner != nullptr);
  };
  return !shape.unsupported && shape.device_claims.empty() && shape.disks.empty() && shape.required_features.empty() &&
         shape.spread.size() <= 1 && std::ranges::all_of(shape.claims, is_understood) &&
         std::ranges::all_of(shape.affinity, is_in_own_namespace) &&
         std::ranges::all_of(shape.anti_affinity, is_in_own_namespace);
}

bool welcomes(const Node& node, const PodShape& shape) {
  return is_chosen_by(node, shape) && tolerates_all(node, shape);
}

bool reaches_volumes(const Storage& storage, const Node& node, const PodShape& shape) {
  return std::ranges::all_of(shape.claims, [&](const ClaimUse& use) {
    const auto [volume, provisioner] = backing_of(storage, shape, use);
    if (volume != nullptr) return admits(volume->node_affinity, node);
    return provisioner == nullptr || provisioner->allowed_topologies.empty() ||
           std::ranges::any_of(provisioner->allowed_topologies,
                               [&](const LabelSelector& term) { return meets_all(term.requirements, node.labels); });
  });
}

std::int64_t unused(const Site& site, std::string_view resource) {
  std::int64_t left = site.node.allocatable.get(resource);
  for (const Guest& guest : site.guests) left -= guest.yields ? 0 : guest.shape->requests.get(resource);
  return left;
}

bool has_room(const Site& site, const PodShape& shape) {
  bool enough = true;
  shape.requests.for_each(
      [&](std::string_view resource, std::int64_t amount) { enough = enough && amount <= unused(site, resource); });
  return enough;
}

std::vector<std::string> separators(const PodShape& one, const PodShape& other) {
  std::vector<std::string> keys;
  if (std::ranges::find_first_of(one.host_ports, other.host_ports) != one.host_ports.end())
    keys.emplace_back(hostname_label);
  if (one.namespace_name != other.namespace_name) return keys;
  for (const auto& [shy, shunned] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const AffinityTerm& term : shy->anti_affinity) {
      if (is_in_own_namespace(term) && selects(term.selector, shunned->labels)) keys.push_back(term.topology_key);
    }
  }
  return keys;
}

bool keeps_apart(const Layout& layout, const Site& site, const PodShape& shape) {
  return std::ranges::none_of(layout.sites, [&](const Site& other) {
    return std::ranges::any_of(other.guests, [&](const Guest& guest) {
      return !guest.yields && std::ranges::any_of(separators(shape, *guest.shape), [&](const std::string& key) {
        return same_domain(site.node, other.node, key);
      });
    });
  });
}

bool seeks(const PodShape& seeker, const PodShape& other) {
  return !seeker.affinity.empty() && seeker.namespace_name == other.namespace_name &&
         std::ranges::all_of(seeker.affinity, [&](const AffinityTerm& t) { return selects(t.selector, other.labels); });
}

bool finds_company(const Layout& layout, const Site& site, const PodShape& shape) {
  const auto is_sought = [&](const Guest& guest) { return seeks(shape, *guest.shape); };
  const auto is_staying = [&](const Guest& guest) { return !guest.yields && is_sought(guest); };
  return std::ranges::all_of(shape.affinity, [&](const AffinityTerm& term) {
    // The first of a set of pods with affinity to each other may go anywhere.
    bool first = seeks(shape, shape) && site.node.labels.contains(term.topology_key);
    for (const Site& other : layout.sites) {
      if (!other.node.labels.contains(term.topology_key) || std::ranges::none_of(other.guests, is_sought)) continue;
      if (same_domain(site.node, other.node, term.topology_key)) return true;
      first = first && std::ranges::none_of(other.guests, is_staying);
    }
    return first;
  });
}

bool counts_in(const SpreadConstraint& rule, const PodShape& shape, const PodShape& other) {
  return other.namespace_name == shape.namespace_name && rule.selector && !rule.selector->requirements.empty() &&
         selects(rule.selector, other.labels);
}

std::int64_t skew_left(const Layout& layout, const Site& site, const PodShape& shape, const SpreadConstraint& rule) {
  const std::string* here = site.node.labels.find(rule.topology_key);
  if (here == nullptr) return 0;
  std::map<std::string_view, std::int64_t> counts{{*here, 0}};
  for (const Site& other : layout.sites) {
    const std::string* domain = other.node.labels.find(rule.topology_key);
    if (domain == nullptr || (rule.honor_affinity && !is_chosen_by(other.node, shape))) continue;
    if (rule.honor_taints && !tolerates_all(other.node, shape)) continue;
    counts[*domain] += std::ranges::count_if(
        other.guests, [&](const Guest& guest) { return !guest.terminating && counts_in(rule, shape, *guest.shape); });
  }
  const auto fewest = std::ranges::min_element(counts, {}, [](const auto& entry) { return entry.second; });
  const std::int64_t floor = std::ssize(counts) < rule.min_domains ? 0 : fewest->second;
  return floor + rule.max_skew - counts[*here] + (selects(rule.selector, shape.labels) ? 0 : 1);
}

bool fits(const Layout& layout, const Site& site, const PodShape& shape) {
  if (!site.open || !welcomes(site.node, shape) || !has_room(site, shape)) return false;
  if (!reaches_volumes(layout.storage, site.node, shape) || !keeps_apart(layout, site, shape)) return false;
  const auto is_kept = [&](const SpreadConstraint& rule) { return skew_left(layout, site, shape, rule) > 0; };
  return !is_modelled(layout.storage, shape) ||
         (finds_company(layout, site, shape) && std::ranges::all_of(shape.spread, is_kept));
}

}  // namespace nodetide::checking
