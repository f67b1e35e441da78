#include "planning/templates/typical_node.hpp"

#include <algorithm>
#include <cctype>
#include <set>

namespace nodetide {
namespace {

using Voters = std::span<const Node* const>;

// A shorter name or id could turn up in any label by chance.
constexpr std::size_t shortest_distinctive_name = 6;

bool holds_word(std::string_view text, std::string_view word) {
  if (word.size() < shortest_distinctive_name) return false;
  const auto is_gap = [&](std::size_t at) {
    return at >= text.size() || std::isalnum(static_cast<unsigned char>(text[at])) == 0;
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || is_gap(at - 1)) && is_gap(at + word.size())) return true;
  }
  return false;
}

bool names_node(std::string_view text, const Node& node) {
  const std::string_view name = node.name.value;
  const std::string_view id = node.provider_id;
  const std::string* host = node.labels.find(hostname_label);
  return text == name || holds_word(text, name) || holds_word(text, name.substr(0, name.find('.'))) ||
         holds_word(text, id.substr(id.rfind('/') + 1)) || (host != nullptr && holds_word(text, *host));
}

std::string typical_value(const std::string& key, const std::string& own, Voters voters, const DeclaredNode& declared) {
  const auto votes_for = [&](const std::string* wanted) {
    return std::ranges::count_if(voters, [&](const Node* node) {
      const std::string* value = node->labels.find(key);
      return wanted != nullptr && value != nullptr && *value == *wanted;
    });
  };
  if (const std::string* stated = declared.labels.find(key); votes_for(stated) > 0) return *stated;
  if (const std::string* other = voters.back()->labels.find(key); votes_for(other) > 1) return *other;
  return votes_for(&own) == 1 && names_node(own, *voters.front()) ? std::string(own_name_value) : own;
}

// The median. Between two nodes the declaration decides, or else the larger amount: one that is too large costs a
// node, but one that is too small would keep a pod pending for good.
std::int64_t typical_amount(std::string_view name, Resources Node::* kind, Voters voters,
                            const DeclaredNode& declared) {
  std::vector<std::int64_t> amounts;
  amounts.reserve(most_voters);
  for (const Node* node : voters) amounts.push_back((node->*kind).get(name));
  if (const std::int64_t stated = declared.resources.get(name); amounts.size() == 2 && stated > 0)
    amounts.push_back(stated);
  std::ranges::sort(amounts);
  return amounts[amounts.size() / 2];
}

}  // namespace

Node typical_node(Voters voters, const DeclaredNode& declared) {
  Node typical{.ready = true};
  for (const auto& [key, value] : voters.front()->labels) {
    if (key != hostname_label && !names_node(key, *voters.front()))
      typical.labels[key] = typical_value(key, value, voters, declared);
  }
  std::set<std::string> resources;
  std::set<std::string> features;
  for (const Node* node : voters) {
    const auto note = [&](std::string_view name, std::int64_t) { resources.emplace(name); };
    node->capacity.for_each(note);
    node->allocatable.for_each(note);
    if (const auto& own = node->declared_features) features.insert(own->begin(), own->end());
  }
  for (const std::string& name : resources) {
    const std::int64_t capacity = typical_amount(name, &Node::capacity, voters, declared);
    const std::int64_t allocatable = typical_amount(name, &Node::allocatable, voters, declared);
    typical.capacity.set(name, capacity);
    // The kubelet reserves no devices. An unhealthy one stays in capacity, but leaves allocatable.
    typical.allocatable.set(name, is_device(name) ? std::max(capacity, allocatable) : allocatable);
  }
  typical.declared_features.emplace(features.begin(), features.end());
  return typical;
}

}  // namespace nodetide
