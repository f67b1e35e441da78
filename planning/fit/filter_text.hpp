#pragma once

#include <optional>
#include <string>

#include "messages/model/node.hpp"
#include "messages/model/selector.hpp"

// Phrases that the filters' explanations share.
namespace nodetide::filters {

// As kubectl takes it: "app=web, tier in (a, b), !canary".
std::string describe(const std::optional<LabelSelector>& selector);
// What each term lacks: "zone in (a, b), the node has zone=c".
std::string describe_mismatch(const NodeSelector& selector, const Node& node);
// "zone=c", or "no zone label".
std::string describe_label(const Node& node, const std::string& key);

}  // namespace nodetide::filters
