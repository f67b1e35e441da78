#pragma once

// Readers for the parts that many Kubernetes kinds share.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/resources.hpp"
#include "messages/model/selector.hpp"
#include "messages/model/taint.hpp"
#include "providers/kubernetes/json_reader.hpp"

namespace nodetide::kubernetes {

inline constexpr std::string_view do_not_disrupt_annotation = "karpenter.sh/do-not-disrupt";

struct OwnerReference {
  std::string_view api_version;
  std::string_view kind;
  std::string_view name;
};

// The views last until the reader's next document.
struct Metadata {
  // As for kubectl, unless the object names another.
  std::string_view namespace_name = "default";
  std::string_view name;
  std::string_view uid;
  std::int64_t generation = 0;
  Time created;
  std::optional<Time> deleted;
  Labels labels;
  // Empty unless an owner is marked as the controller.
  OwnerReference controller;
  // For each annotation whose value may not do what its author meant: what it does, and the fix.
  std::vector<std::string> warnings;

  [[nodiscard]] ObjectName id() const { return {std::string(namespace_name), std::string(name)}; }
};

using MemberVisit = Visit<std::string_view, OnDemandJson>;
inline constexpr auto skip_members = [](std::string_view, OnDemandJson) {};

// Annotations can be large or secret, so they are passed to `annotation` and not stored.
void read_metadata(OnDemandJson value, Metadata& metadata, MemberVisit annotation = skip_members);

// Visitors for the parts of an object other than its metadata.
struct ObjectVisits {
  MemberVisit annotation = skip_members;
  MemberVisit spec = skip_members;
  MemberVisit status = skip_members;
  // For the kinds that have no spec.
  MemberVisit top = skip_members;
};
void read_object(OnDemandJson root, Metadata& metadata, const ObjectVisits& visits);

Labels read_labels(OnDemandJson value);
Resources read_resources(OnDemandJson value);
// An operator that is not known is a fault, and becomes Operator::Unknown.
LabelSelector read_label_selector(OnDemandJson value);
NodeSelector read_node_selector(OnDemandJson value);
// An effect that is not known is a fault, and becomes NoSchedule.
Taint read_taint(OnDemandJson value);

struct Condition {
  std::string_view type;
  std::string_view status;
  std::string_view reason;
  std::string_view message;
  // lastTransitionTime, not yet parsed.
  std::string_view since;
};
void read_conditions(OnDemandJson value, Visit<const Condition&> visit);

// True for `yes` and false for `no`. Any other text is a fault.
bool read_choice(OnDemandJson value, std::string_view yes, std::string_view no);

}  // namespace nodetide::kubernetes
