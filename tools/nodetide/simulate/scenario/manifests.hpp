#pragma once

#include <map>

#include "support/text/field.hpp"
#include "tools/nodetide/simulate/scenario/other_kinds.hpp"
#include "tools/nodetide/simulate/scenario/script.hpp"

namespace nodetide::simulated {

// Reads a scenario's Kubernetes objects and the changes to them, in order of time.
class ManifestReader {
 public:
  // A step for each object that matters to a simulation. A List stands for its items.
  std::vector<Step> apply(const std::vector<Field>& manifests);
  // These take "KIND/NAME" or "KIND/NAMESPACE/NAME".
  Step remove(const Field& reference);
  Step scale(const Field& reference, const Field& replicas);
  // The key `groups` of each ConfigMap applied so far, by its name.
  [[nodiscard]] const Labels& group_rules() const { return group_rules_; }
  [[nodiscard]] const OtherKinds& other_kinds() const { return other_kinds_; }

 private:
  struct Kind;
  struct PriorityClass {
    std::int32_t value = 0;
    bool preempts = true;
  };

  void learn_priority_class(const Field& manifest);
  std::optional<Step> read_object(const Field& manifest);
  Step read_group_config(const Field& manifest, const std::string& name);
  Workload read_workload(const Field& manifest, const Kind& kind, const ObjectName& id);
  void admit(const Field& spec, PodShape& shape) const;
  int count_replicas(const Field& replicas, const ObjectName& id);
  [[nodiscard]] std::pair<const Kind*, ObjectName> resolve(const Field& reference) const;
  static const Kind* kind_named(std::string_view name);

  // The key of the default class is empty.
  std::map<std::string, PriorityClass> priority_classes_{{"system-cluster-critical", {2'000'000'000}},
                                                         {"system-node-critical", {2'000'001'000}}};
  std::set<std::pair<std::string_view, ObjectName>> applied_;
  std::map<ObjectName, std::string_view> workload_kinds_;
  std::map<ObjectName, int> replicas_;
  Labels group_rules_;
  OtherKinds other_kinds_;
  int pods_ = 0;
};

}  // namespace nodetide::simulated
