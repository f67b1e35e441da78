#include "messages/model/selector.hpp"

#include <algorithm>

#include "messages/model/text.hpp"

namespace nodetide {
namespace {

bool lists_value(const Requirement& requirement, const std::string& value) {
  return std::ranges::find(requirement.values, value) != requirement.values.end();
}

bool compares_as_numbers(const Requirement& requirement, const std::string* label) {
  if (label == nullptr || requirement.values.size() != 1) return false;
  const auto actual = parse_integer(*label);
  const auto bound = parse_integer(requirement.values.front());
  // A sign makes the bound an invalid label value, for which Kubernetes discards the whole term.
  if (!actual || !bound || requirement.values.front().find_first_of("+-") == 0) return false;
  return requirement.op == Operator::Gt ? *actual > *bound : *actual < *bound;
}

bool field_matches(const Requirement& field, const NodeName& name) {
  if (field.values.size() != 1 || (field.op != Operator::In && field.op != Operator::NotIn)) return false;
  // A volume's affinity is tested against labels alone, which callers ask for with an empty name.
  if (name.empty()) return true;
  const std::string_view actual = field.key == "metadata.name" ? std::string_view(name.value) : std::string_view();
  return (actual == field.values.front()) == (field.op == Operator::In);
}

}  // namespace

bool Requirement::matches(const Labels& labels) const {
  const std::string* label = labels.find(key);
  switch (op) {
    case Operator::In:
      return label != nullptr && lists_value(*this, *label);
    case Operator::NotIn:
      return !values.empty() && (label == nullptr || !lists_value(*this, *label));
    case Operator::Exists:
      return values.empty() && label != nullptr;
    case Operator::DoesNotExist:
      return values.empty() && label == nullptr;
    case Operator::Gt:
    case Operator::Lt:
      return compares_as_numbers(*this, label);
    case Operator::Unknown:
      break;
  }
  return false;
}

LabelSelector LabelSelector::equal_to(const Labels& labels) {
  LabelSelector selector;
  for (const auto& [key, value] : labels) selector.requirements.push_back({key, Operator::In, {value}});
  return selector;
}

bool LabelSelector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&](const Requirement& each) { return each.matches(labels); });
}

bool NodeSelector::matches(const NodeName& name, const Labels& labels) const {
  return std::ranges::any_of(terms, [&](const NodeSelectorTerm& term) {
    if (term.labels.empty() && term.fields.empty()) return false;
    return std::ranges::all_of(term.labels, [&](const Requirement& each) { return each.matches(labels); }) &&
           std::ranges::all_of(term.fields, [&](const Requirement& each) { return field_matches(each, name); });
  });
}

}  // namespace nodetide
