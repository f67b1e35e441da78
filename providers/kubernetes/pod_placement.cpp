#include "providers/kubernetes/pod_placement.hpp"

#include <algorithm>

#include "providers/kubernetes/fields.hpp"

namespace nodetide::kubernetes {
namespace {

template <class T>
void add_once(std::vector<T>& list, T element) {
  if (std::ranges::find(list, element) == list.end()) list.push_back(std::move(element));
}

// The API server may have merged the same keys already.
void merge_label_keys(std::optional<LabelSelector>& selector, const std::vector<std::string>& keys, Operator op,
                      const Labels& labels) {
  if (!selector) return;
  for (const std::string& key : keys) {
    if (const std::string* value = labels.find(key)) add_once(selector->requirements, Requirement{key, op, {*value}});
  }
}

}  // namespace

void read_toleration(OnDemandJson value, std::vector<Toleration>& tolerations) {
  Toleration toleration;
  std::string_view op;
  std::string_view effect;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "key") toleration.key = field.text();
    if (key == "operator") op = field.text();
    if (key == "value") toleration.value = field.text();
    if (key == "effect") effect = field.text();
  });
  // Only a device's taint can have this effect, which needs no toleration.
  if (effect == "None") return;
  if (!op.empty() && !parse_name(op, toleration.op)) toleration.op = TolerationOperator::Unknown;
  if (toleration.op == TolerationOperator::Unknown) value.expected("using a known operator");
  if (!effect.empty() && !parse_name(effect, toleration.effect.emplace())) {
    value.expected("using a known effect");
    return;
  }
  tolerations.push_back(std::move(toleration));
}

void PlacementDraft::read(std::string_view key, OnDemandJson value) {
  if (key == "nodeSelector") {
    node_selector_ = read_labels(value);
  } else if (key == "tolerations") {
    value.elements([&](OnDemandJson element) { read_toleration(element, tolerations_); });
  } else if (key == "affinity") {
    read_affinity(value);
  } else if (key == "topologySpreadConstraints") {
    value.elements([&](OnDemandJson element) { read_spread(element); });
  }
}

void PlacementDraft::read_affinity(OnDemandJson value) {
  value.members([&](std::string_view kind, OnDemandJson rules) {
    rules.member("requiredDuringSchedulingIgnoredDuringExecution", [&](OnDemandJson required) {
      if (kind == "nodeAffinity") {
        node_affinity_ = read_node_selector(required);
      } else if (kind == "podAffinity") {
        required.elements([&](OnDemandJson term) { affinity_.push_back(read_term(term)); });
      } else if (kind == "podAntiAffinity") {
        required.elements([&](OnDemandJson term) { anti_affinity_.push_back(read_term(term)); });
      } else {
        rules.expected("a known kind of affinity");
      }
    });
  });
}

PlacementDraft::Keyed<AffinityTerm> PlacementDraft::read_term(OnDemandJson value) {
  Keyed<AffinityTerm> term;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "labelSelector") term.rule.selector = read_label_selector(field);
    if (key == "namespaces") term.rule.namespaces = field.texts();
    if (key == "namespaceSelector") term.rule.namespace_selector = read_label_selector(field);
    if (key == "topologyKey") term.rule.topology_key = field.text();
    if (key == "matchLabelKeys") term.match_keys = field.texts();
    if (key == "mismatchLabelKeys") term.mismatch_keys = field.texts();
  });
  return term;
}

void PlacementDraft::read_spread(OnDemandJson value) {
  Keyed<SpreadConstraint> spread;
  bool soft = false;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "labelSelector") spread.rule.selector = read_label_selector(field);
    if (key == "topologyKey") spread.rule.topology_key = field.text();
    if (key == "maxSkew") spread.rule.max_skew = field.integer32();
    if (key == "minDomains") spread.rule.min_domains = field.integer32();
    if (key == "nodeAffinityPolicy") spread.rule.honor_affinity = read_choice(field, "Honor", "Ignore");
    if (key == "nodeTaintsPolicy") spread.rule.honor_taints = read_choice(field, "Honor", "Ignore");
    if (key == "whenUnsatisfiable") soft = read_choice(field, "ScheduleAnyway", "DoNotSchedule");
    if (key == "matchLabelKeys") spread.match_keys = field.texts();
  });
  if (!soft) spread_.push_back(std::move(spread));
}

void PlacementDraft::finish(PodShape& shape, bool from_template) {
  shape.node_selector = std::move(node_selector_);
  shape.node_affinity = std::move(node_affinity_);
  shape.tolerations = std::move(tolerations_);
  const auto finish_terms = [&](std::vector<Keyed<AffinityTerm>>& terms, std::vector<AffinityTerm>& finished) {
    for (Keyed<AffinityTerm>& term : terms) {
      // A pod's terms keep the values that its labels had when it was created.
      if (from_template) {
        merge_label_keys(term.rule.selector, term.match_keys, Operator::In, shape.labels);
        merge_label_keys(term.rule.selector, term.mismatch_keys, Operator::NotIn, shape.labels);
      }
      finished.push_back(std::move(term.rule));
    }
  };
  finish_terms(affinity_, shape.affinity);
  finish_terms(anti_affinity_, shape.anti_affinity);
  for (Keyed<SpreadConstraint>& spread : spread_) {
    merge_label_keys(spread.rule.selector, spread.match_keys, Operator::In, shape.labels);
    shape.spread.push_back(std::move(spread.rule));
  }
}

void add_daemon_tolerations(PodShape& shape, bool host_network) {
  const auto tolerate = [&](const char* name, TaintEffect effect) {
    add_once(shape.tolerations, {std::string("node.kubernetes.io/") + name, TolerationOperator::Exists, "", effect});
  };
  for (const char* name : {"not-ready", "unreachable"}) tolerate(name, TaintEffect::NoExecute);
  for (const char* name : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(name, TaintEffect::NoSchedule);
  }
  if (host_network) tolerate("network-unavailable", TaintEffect::NoSchedule);
}

void drop_node_pin(PodShape& shape) {
  if (!shape.node_affinity) return;
  bool anywhere = false;
  for (NodeSelectorTerm& term : shape.node_affinity->terms) {
    const auto pins = std::erase_if(term.fields, [](const Requirement& field) { return field.op == Operator::In; });
    // An empty term would match no node.
    anywhere = anywhere || (pins > 0 && term.fields.empty() && term.labels.empty());
  }
  if (anywhere) shape.node_affinity.reset();
}

}  // namespace nodetide::kubernetes
