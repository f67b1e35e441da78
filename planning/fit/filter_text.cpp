#include "planning/fit/filter_text.hpp"

#include <fmt/core.h>

#include "messages/model/text.hpp"

namespace nodetide::filters {
namespace {

std::string describe_requirement(const Requirement& requirement) {
  const std::string& key = requirement.key;
  const std::string values = join(requirement.values, ", ");
  const bool single = requirement.values.size() == 1;
  switch (requirement.op) {
    case Operator::In:
      return single ? key + "=" + values : fmt::format("{} in ({})", key, values);
    case Operator::NotIn:
      return single ? key + "!=" + values : fmt::format("{} notin ({})", key, values);
    case Operator::Exists:
      return key;
    case Operator::DoesNotExist:
      return "!" + key;
    case Operator::Gt:
      return key + ">" + values;
    case Operator::Lt:
      return key + "<" + values;
    case Operator::Unknown:
      break;
  }
  return key + " with an unknown operator";
}

std::string describe_failed_term(const NodeSelectorTerm& term, const Node& node) {
  for (const Requirement& requirement : term.labels) {
    if (requirement.matches(node.labels)) continue;
    return fmt::format("{}, the node has {}", describe_requirement(requirement), describe_label(node, requirement.key));
  }
  return term.fields.empty() ? "an empty term, which no node matches" : describe({{term.fields}});
}

}  // namespace

std::string describe(const std::optional<LabelSelector>& selector) {
  if (!selector) return "no selector";
  std::vector<std::string> parts;
  parts.reserve(selector->requirements.size());
  for (const Requirement& requirement : selector->requirements) parts.push_back(describe_requirement(requirement));
  return parts.empty() ? "any labels" : join(parts, ", ");
}

std::string describe_mismatch(const NodeSelector& selector, const Node& node) {
  std::vector<std::string> parts;
  parts.reserve(selector.terms.size());
  for (const NodeSelectorTerm& term : selector.terms) parts.push_back(describe_failed_term(term, node));
  return parts.empty() ? "an empty list of terms, which no node matches" : join(parts, "; or ");
}

std::string describe_label(const Node& node, const std::string& key) {
  const std::string* value = node.labels.find(key);
  return value != nullptr ? key + "=" + *value : "no " + key + " label";
}

}  // namespace nodetide::filters
