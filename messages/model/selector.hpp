#pragma once

#include <string>
#include <vector>

#include "messages/model/flat_map.hpp"
#include "messages/model/ids.hpp"

namespace nodetide {

// `Unknown` stands for an operator that this release cannot evaluate; it matches nothing.
NODETIDE_ENUM(Operator, In, NotIn, Exists, DoesNotExist, Gt, Lt, Unknown);

struct Requirement {
  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  [[nodiscard]] bool matches(const Labels& labels) const;
  NODETIDE_RECORD(Requirement, key, op, values);
};

// All requirements must hold, so an empty one matches everything. Kubernetes' null selector is an empty optional.
struct LabelSelector {
  std::vector<Requirement> requirements;

  static LabelSelector equal_to(const Labels& labels);
  [[nodiscard]] bool matches(const Labels& labels) const;
  NODETIDE_RECORD(LabelSelector, requirements);
};

struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;
  NODETIDE_RECORD(NodeSelectorTerm, labels, fields);
};

// One term must hold. An empty term, or no term at all, matches nothing.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  [[nodiscard]] bool matches(const NodeName& name, const Labels& labels) const;
  NODETIDE_RECORD(NodeSelector, terms);
};

}  // namespace nodetide
