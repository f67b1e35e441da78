#include "planning/cluster/pod_index.hpp"

#include <algorithm>

#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

Digest label_tag(const std::string& key, const std::string& value) { return digest_of(key, value); }
Digest claim_tag(const std::string& namespace_name, const std::string& name) {
  return digest_of(true, namespace_name, name);
}

std::vector<Digest> tags_of(const PodShape& shape) {
  std::vector<Digest> tags;
  for (const auto& [key, value] : shape.labels) tags.push_back(label_tag(key, value));
  for (const ClaimUse& claim : shape.claims) {
    if (!claim.ephemeral) tags.push_back(claim_tag(shape.namespace_name, claim.name));
  }
  return tags;
}

// Every pod that the shape's anti-affinity selects has one of these tags. The empty tag stands for a term that needs no
// particular label.
std::vector<Digest> avoided_tags_of(const PodShape& shape) {
  std::vector<Digest> tags;
  for (const AffinityTerm& term : shape.anti_affinity) {
    if (!term.selector) continue;
    const auto narrowing = std::ranges::find(term.selector->requirements, Operator::In, &Requirement::op);
    if (narrowing == term.selector->requirements.end()) {
      tags.emplace_back();
      continue;
    }
    for (const std::string& value : narrowing->values) tags.push_back(label_tag(narrowing->key, value));
  }
  return tags;
}

}  // namespace

void PodIndex::put_node(const Shared<Node>& node) { nodes_[digest_of(node->name)] = node; }

void PodIndex::erase_node(const NodeName& name) { nodes_.erase(digest_of(name)); }

void PodIndex::count(const NodeName& node, const Shared<PodShape>& shape, PodCount change) {
  Placements& placements = shapes_[shape->digest];
  if (!placements.shape) {
    placements.shape = shape;
    remember(*shape);
  }
  const Digest key = digest_of(node);
  PodCount& here = placements.by_node[key];
  here.all += change.all;
  here.live += change.live;
  here.yielding += change.yielding;
  placements.live += change.live;
  if (here.all + here.yielding > 0) return;
  placements.by_node.erase(key);
  if (!placements.by_node.empty()) return;
  forget(*placements.shape);
  shapes_.erase(shape->digest);
}

void PodIndex::remember(const PodShape& shape) {
  for (const Digest tag : tags_of(shape)) by_tag_[{tag, shape.digest}] = &shape;
  for (const Digest tag : avoided_tags_of(shape)) by_avoided_tag_[{tag, shape.digest}] = &shape;
}

void PodIndex::forget(const PodShape& shape) {
  for (const Digest tag : tags_of(shape)) by_tag_.erase({tag, shape.digest});
  for (const Digest tag : avoided_tags_of(shape)) by_avoided_tag_.erase({tag, shape.digest});
}

void PodIndex::append_tagged(const Tagged& index, Digest tag, Shapes& shapes) {
  for (auto at = index.lower_bound({tag, {}}); at != index.end() && at->first.first == tag; ++at) {
    shapes.push_back(at->second);
  }
}

int PodIndex::live(Digest shape) const {
  const Placements* placements = shapes_.find(shape);
  return placements != nullptr ? placements->live : 0;
}

PodIndex::Shapes PodIndex::matching(const std::optional<LabelSelector>& selector) const {
  Shapes shapes;
  if (!selector) return shapes;
  const auto narrowing = std::ranges::find(selector->requirements, Operator::In, &Requirement::op);
  if (narrowing == selector->requirements.end()) {
    for (const auto& [digest, placements] : shapes_) shapes.push_back(placements.shape.get());
  } else {
    const std::vector<std::string>& values = narrowing->values;
    for (auto value = values.begin(); value != values.end(); ++value) {
      const bool repeated = std::find(values.begin(), value, *value) != value;
      if (!repeated) append_tagged(by_tag_, label_tag(narrowing->key, *value), shapes);
    }
  }
  std::erase_if(shapes, [&](const PodShape* shape) { return !selector->matches(shape->labels); });
  return shapes;
}

PodIndex::Shapes PodIndex::repelling(const Labels& labels) const {
  Shapes shapes;
  if (by_avoided_tag_.empty()) return shapes;
  append_tagged(by_avoided_tag_, {}, shapes);
  for (const auto& [key, value] : labels) append_tagged(by_avoided_tag_, label_tag(key, value), shapes);
  std::ranges::sort(shapes, {}, &PodShape::digest);
  shapes.erase(std::ranges::unique(shapes).begin(), shapes.end());
  return shapes;
}

bool PodIndex::claim_in_use(const ObjectName& claim) const {
  Shapes users;
  append_tagged(by_tag_, claim_tag(claim.namespace_name, claim.name), users);
  bool used = false;
  for (const PodShape* shape : users) for_each_holder(*shape, [&](const Node&, PodCount) { used = true; });
  return used;
}

}  // namespace nodetide
