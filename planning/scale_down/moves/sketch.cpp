#include "planning/scale_down/moves/sketch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include "messages/codec/digest.hpp"
#include "messages/model/sorting.hpp"
#include "planning/cluster/demand.hpp"
#include "planning/cost/worth.hpp"
#include "planning/fit/fit.hpp"
#include "planning/scale_down/moves/move.hpp"

namespace nodetide {
namespace {

Sketch::Amounts amounts_of(const Resources& resources) {
  return {static_cast<double>(resources.millicores), static_cast<double>(resources.memory_bytes),
          static_cast<double>(resources.pods), static_cast<double>(resources.storage_bytes),
          static_cast<double>(gpu_count(resources))};
}

bool is_within(const Sketch::Amounts& need, const Sketch::Amounts& free) {
  return std::ranges::equal(need, free, std::less_equal());
}

// The room that is kept on it has to move too.
std::vector<Shared<Pod>> pods_to_move(const Candidate& node, const NodeState* host) {
  std::vector<Shared<Pod>> pods = node.drain().moving;
  if (host != nullptr)
    std::ranges::copy_if(host->pods, std::back_inserter(pods),
                         [](const Shared<Pod>& pod) { return is_foreseen(*pod); });
  return pods;
}

Digest family_of(const PodShape& shape) { return digest_of(shape.namespace_name, shape.owner); }

Labels domain_of(const PodShape& shape, const Node& node) {
  Labels domain;
  for (const std::string_view key : binding_keys(shape)) {
    if (const std::string* value = node.labels.find(key)) domain[std::string(key)] = *value;
  }
  return domain;
}

}  // namespace

std::vector<std::string_view> binding_keys(const PodShape& shape) {
  std::vector<std::string_view> keys;
  if (!shape.claims.empty() || !shape.disks.empty()) keys.push_back(zone_label);
  for (const SpreadConstraint& constraint : shape.spread) keys.emplace_back(constraint.topology_key);
  for (const AffinityTerm& term : shape.affinity) keys.emplace_back(term.topology_key);
  for (const AffinityTerm& term : shape.anti_affinity) keys.emplace_back(term.topology_key);
  std::erase(keys, hostname_label);
  return keys;
}

bool Sketch::Kind::admitted_by(const Node& node) const {
  if (!shape->device_claims.empty() && device_room(*cluster, *shape, node, 1) == 0) return false;
  return daemon_runs_on(*shape, node) && std::ranges::all_of(domain, [&](const Labels::Entry& label) {
           const std::string* value = node.labels.find(label.first);
           return value != nullptr && *value == label.second;
         });
}

Sketch::Bin Sketch::bin_of(const NodeState* node, std::size_t column) {
  if (node == nullptr) return {.column = column};
  const Amounts offered = amounts_of(node->node->allocatable);
  const Amounts used = amounts_of(node->requested);
  Bin bin{.per_cpu = 1 / (offered[0] + 1), .per_memory = 1 / (offered[1] + 1), .column = column};
  std::ranges::transform(offered, used, bin.free.begin(),
                         [](double all, double part) { return std::max(0.0, all - part); });
  return bin;
}

Sketch::Sketch(std::span<const Candidate* const> nodes, std::span<const NodeState* const> hosts,
               std::span<const NodeType> types, const Cluster& cluster, std::int64_t& work)
    : hosts_(hosts.size()), work_(work), needs_(nodes.size()) {
  std::vector<Kind> kinds;
  std::map<Digest, std::size_t> kind_positions;
  std::map<Digest, std::size_t> families;
  std::vector<std::tuple<std::int64_t, std::size_t, Item>> ranked;
  for (std::size_t origin = 0; origin < nodes.size(); ++origin) {
    for (const Shared<Pod>& pod : pods_to_move(*nodes[origin], hosts[origin])) {
      const PodShape& shape = *pod->shape;
      Kind kind{&shape, domain_of(shape, nodes[origin]->node()), &cluster};
      const Digest likeness =
          digest_of(shape.node_selector, shape.node_affinity, shape.tolerations, kind.domain, shape.device_claims);
      const auto [position, added] = kind_positions.try_emplace(likeness, kinds.size());
      if (added) kinds.push_back(std::move(kind));
      const Item item{.need = amounts_of(shape.requests),
                      .origin = origin,
                      .family = families.try_emplace(family_of(shape), families.size()).first->second,
                      .most_per_node = demand_for(pod->shape, {}, {}).most_per_node};
      std::ranges::transform(needs_[origin], item.need, needs_[origin].begin(), std::plus());
      ranked.emplace_back(-eviction_rank(shape), position->second, item);
    }
  }
  stable_sort_by(ranked, [](const auto& entry) { return std::pair(std::get<0>(entry), std::get<Item>(entry).family); });
  choose_types(types, kinds);
  count_siblings(hosts, families);

  std::vector<const NodeState*> states(hosts.begin(), hosts.end());
  for (const NodeType* type : types_) states.push_back(&type->empty);
  std::vector<Columns> admitting(kinds.size());
  for (const NodeState* state : states) {
    for (std::size_t kind = 0; state != nullptr && kind < kinds.size(); ++kind)
      admitting[kind][columns_.size()] = kinds[kind].admitted_by(*state->node);
    columns_.push_back(bin_of(state, columns_.size()));
  }
  share_devices(kinds, states);
  Columns useful;
  for (auto& [rank, kind, item] : ranked) {
    if (!device_shares_[kind].empty()) item.device_shares = &device_shares_[kind];
    for (const Bin& bin : columns_)
      item.allowed[bin.column] = admitting[kind][bin.column] && is_within(item.need, bin.free);
    useful |= item.allowed;
    items_.push_back(item);
  }
  for (Bin& bin : columns_) bin.free = useful[bin.column] ? bin.free : Amounts{};
  work_ += std::ssize(items_) * (200 + std::ssize(columns_)) + std::ssize(kinds) * 20 * std::ssize(columns_);
}

// The best value of each size first, among types that admit the same pods. Then the second best, and so on.
void Sketch::choose_types(std::span<const NodeType> types, const std::vector<Kind>& kinds) {
  Amounts need{};
  for (const Amounts& each : needs_) std::ranges::transform(need, each, need.begin(), std::plus());
  std::map<std::pair<std::vector<bool>, int>, std::vector<std::pair<double, const NodeType*>>> classes;
  for (const NodeType& type : types) {
    std::vector<bool> admitted;
    admitted.reserve(kinds.size());
    for (const Kind& kind : kinds) admitted.push_back(kind.admitted_by(*type.empty.node));
    if (std::ranges::count(admitted, true) == 0) continue;
    const Amounts room = bin_of(&type.empty, 0).free;
    double nodes = 0;
    for (std::size_t at = 0; at < need.size(); ++at) nodes = std::max(nodes, need.at(at) / (room.at(at) + 1e-3));
    const auto cores = static_cast<std::uint64_t>(type.empty.node->capacity.millicores / 1000);
    classes[{std::move(admitted), static_cast<int>(std::bit_width(cores))}].emplace_back(type.cost * nodes, &type);
  }
  std::vector<std::tuple<std::size_t, std::ptrdiff_t, double, const NodeType*>> ranked;
  for (auto& [likeness, members] : classes) {
    std::ranges::sort(members);
    for (std::size_t place = 0; place < members.size(); ++place)
      ranked.emplace_back(place, -std::ranges::count(likeness.first, true), members[place].first,
                          members[place].second);
  }
  std::ranges::sort(ranked);
  for (std::size_t place = 0; place < std::min(ranked.size(), most_types); ++place)
    types_.push_back(std::get<3>(ranked[place]));
  stable_sort_by(types_, &NodeType::cost);
  work_ += std::ssize(types) * (100 + 20 * std::ssize(kinds));
}

void Sketch::share_devices(const std::vector<Kind>& kinds, const std::vector<const NodeState*>& states) {
  constexpr int most_counted = 32;
  device_shares_.resize(kinds.size());
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const Kind& each = kinds[kind];
    for (std::size_t column = 0; !each.shape->device_claims.empty() && column < states.size(); ++column) {
      const int room =
          states[column] != nullptr ? device_room(*each.cluster, *each.shape, *states[column]->node, most_counted) : 0;
      device_shares_[kind].push_back(room == most_counted ? 0 : 1 / (room + 1e-6));
      work_ += 2000 * (room + 2);
    }
  }
}

void Sketch::count_siblings(std::span<const NodeState* const> hosts, const std::map<Digest, std::size_t>& families) {
  siblings_.resize(families.size() * hosts_);
  for (std::size_t host = 0; host < hosts_; ++host) {
    if (hosts[host] == nullptr) continue;
    for (const Shared<Pod>& pod : hosts[host]->pods) {
      if (const auto family = families.find(family_of(*pod->shape)); family != families.end())
        ++siblings_[family->second * hosts_ + host];
    }
    work_ += 30 * std::ssize(hosts[host]->pods);
  }
}

Sketch::Load Sketch::load_of(const Columns& removed) const {
  Load load{removed};
  for (const Item& item : items_) {
    if (removed[item.origin]) load.items.push_back(&item);
  }
  work_ += std::ssize(items_);
  return load;
}

bool Sketch::takes(const Bin& bin, const Item& item) {
  return item.allowed[bin.column] && bin.siblings < item.most_per_node && is_within(item.need, bin.free) &&
         (item.device_shares == nullptr || (*item.device_shares)[bin.column] <= bin.devices_left);
}

// Scores nodes as kube-scheduler does by default: for few siblings, much room, and CPU and memory in balance.
const Sketch::Item* Sketch::place(const Load& load, std::vector<Bin> bins, const Manner& manner, Random& random,
                                  Columns& used) const {
  const Item* previous = nullptr;
  for (const Item* item : load.items) {
    const bool new_family = previous == nullptr || previous->family != item->family;
    previous = item;
    Bin* best = nullptr;
    double best_score = 0;
    for (Bin& bin : bins) {
      if (new_family) bin.siblings = bin.column < hosts_ ? siblings_[item->family * hosts_ + bin.column] : 0;
      if (!takes(bin, *item)) continue;
      const double cpu = (bin.free[0] - item->need[0]) * bin.per_cpu;
      const double memory = (bin.free[1] - item->need[1]) * bin.per_memory;
      const double score = std::min(cpu, memory) - manner.per_sibling * bin.siblings +
                           manner.noise * static_cast<double>(random.next() >> 54U) / 1024;
      if (best != nullptr && score <= best_score) continue;
      best = &bin;
      best_score = score;
    }
    work_ += 2 * std::ssize(bins);
    if (best == nullptr) return item;
    std::ranges::transform(best->free, item->need, best->free.begin(), std::minus());
    ++best->siblings;
    if (item->device_shares != nullptr) best->devices_left -= (*item->device_shares)[best->column];
    used.set(best->column);
  }
  return nullptr;
}

Sketch::Outcome Sketch::try_mix(const Load& load, const Mix& mix) const {
  std::vector<Bin> bins;
  for (std::size_t host = 0; host < hosts_; ++host) {
    if (!load.removed[host] && columns_[host].free != Amounts{}) bins.push_back(columns_[host]);
  }
  for (std::size_t type = 0; type < types_.size(); ++type)
    bins.insert(bins.end(), static_cast<std::size_t>(mix.at(type)), columns_[hosts_ + type]);

  // The default profile, the same without its spread, and both with scores that are only roughly known.
  constexpr auto manners = std::to_array<Manner>({{1, 0}, {1, 0.1}, {0, 0}, {1, 0.3}, {1, 0.1}, {0.3, 0.5}});
  Outcome outcome;
  Random random;
  for (const Manner& manner : manners) {
    if (outcome.misfit == nullptr) outcome.misfit = place(load, bins, manner, random, outcome.used);
  }
  return outcome;
}

}  // namespace nodetide
