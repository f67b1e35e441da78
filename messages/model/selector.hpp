#pragma once

#include <string>
#include <vector>

#include "messages/model/flat_map.hpp"
#include "messages/model/ids.hpp"

namespace nodetide {

// `Unknown` stands for an operator that this release cannot evaluate; it matches nothing.
NODETIDE_STORED_ENUM(Operator, (In, "In"), (NotIn, "NotIn"), (Exists, "Exists"), (DoesNotExist, "DoesNotExist"),
                     (Gt, "Gt"), (Lt, "Lt"), (Unknown, "Unknown"));

struct Requirement {
  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  [[nodiscard]] bool matches(const Labels& labels) const;
  static constexpr std::size_t original_fields = 3;
  NODETIDE_STORED_RECORD(Requirement, "Requirement", (key, "key"), (op, "op"), (values, "values"));
};

// All requirements must hold, so an empty one matches everything. Kubernetes' null selector is an empty optional.
struct LabelSelector {
  std::vector<Requirement> requirements;

  static LabelSelector equal_to(const Labels& labels);
  [[nodiscard]] bool matches(const Labels& labels) const;
  static constexpr std::size_t original_fields = 1;
  NODETIDE_STORED_RECORD(LabelSelector, "LabelSelector", (requirements, "requirements"));
};

struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;
  static constexpr std::size_t original_fields = 2;
  NODETIDE_STORED_RECORD(NodeSelectorTerm, "NodeSelectorTerm", (labels, "labels"), (fields, "fields"));
};

// One term must hold. An empty term, or no term at all, matches nothing.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  [[nodiscard]] bool matches(const NodeName& name, const Labels& labels) const;
  static constexpr std::size_t original_fields = 1;
  NODETIDE_STORED_RECORD(NodeSelector, "NodeSelector", (terms, "terms"));
};

}  // namespace nodetide
