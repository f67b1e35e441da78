#include "providers/kubernetes/fields.hpp"

#include <fmt/core.h>

namespace nodetide::kubernetes {
namespace {

void read_owner(OnDemandJson value, Metadata& metadata) {
  OwnerReference owner;
  bool controls = false;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "apiVersion") owner.api_version = field.text();
    if (key == "kind") owner.kind = field.text();
    if (key == "name") owner.name = field.text();
    if (key == "controller") controls = field.boolean();
  });
  if (controls) metadata.controller = owner;
}

// Only node selectors may compare numbers.
std::vector<Requirement> read_requirements(OnDemandJson list, bool numbers) {
  std::vector<Requirement> requirements;
  list.elements([&](OnDemandJson value) {
    Requirement& requirement = requirements.emplace_back();
    std::string_view op;
    value.members([&](std::string_view key, OnDemandJson field) {
      if (key == "key") requirement.key = field.text();
      if (key == "operator") op = field.text();
      if (key == "values") requirement.values = field.texts();
    });
    if (!parse_name(op, requirement.op) || (!numbers && (op == "Gt" || op == "Lt"))) requirement.op = Operator::Unknown;
    if (requirement.op == Operator::Unknown) value.expected(fmt::format("using a known operator: \"{:.40}\"", op));
  });
  return requirements;
}

}  // namespace

void read_metadata(OnDemandJson value, Metadata& metadata, MemberVisit annotation) {
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "name") {
      metadata.name = field.text();
    } else if (key == "namespace") {
      metadata.namespace_name = field.text();
    } else if (key == "uid") {
      metadata.uid = field.text();
    } else if (key == "generation") {
      metadata.generation = field.integer();
    } else if (key == "creationTimestamp") {
      metadata.created = field.time();
    } else if (key == "deletionTimestamp") {
      metadata.deleted = field.time();
    } else if (key == "labels") {
      metadata.labels = read_labels(field);
    } else if (key == "annotations") {
      field.members(annotation);
    } else if (key == "ownerReferences") {
      field.elements([&](OnDemandJson owner) { read_owner(owner, metadata); });
    }
  });
}

void read_object(OnDemandJson root, Metadata& metadata, const ObjectVisits& visits) {
  root.members([&](std::string_view key, OnDemandJson part) {
    if (key == "metadata") {
      read_metadata(part, metadata, visits.annotation);
    } else if (key == "spec") {
      part.members(visits.spec);
    } else if (key == "status") {
      part.members(visits.status);
    } else {
      visits.top(key, part);
    }
  });
}

Labels read_labels(OnDemandJson value) {
  Labels labels;
  value.members([&](std::string_view key, OnDemandJson field) { labels[std::string(key)] = field.text(); });
  return labels;
}

Resources read_resources(OnDemandJson value) {
  Resources resources;
  value.members([&](std::string_view key, OnDemandJson field) { resources.set(key, field.quantity()); });
  return resources;
}

LabelSelector read_label_selector(OnDemandJson value) {
  LabelSelector selector;
  std::vector<Requirement> expressions;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "matchLabels") selector = LabelSelector::equal_to(read_labels(field));
    if (key == "matchExpressions") expressions = read_requirements(field, false);
  });
  for (Requirement& expression : expressions) selector.requirements.push_back(std::move(expression));
  return selector;
}

NodeSelector read_node_selector(OnDemandJson value) {
  NodeSelector selector;
  const auto read_term = [&](OnDemandJson element) {
    NodeSelectorTerm& term = selector.terms.emplace_back();
    element.members([&](std::string_view key, OnDemandJson field) {
      if (key == "matchExpressions") term.labels = read_requirements(field, true);
      if (key == "matchFields") term.fields = read_requirements(field, true);
    });
  };
  value.member("nodeSelectorTerms", [&](OnDemandJson terms) { terms.elements(read_term); });
  return selector;
}

Taint read_taint(OnDemandJson value) {
  Taint taint;
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "key") taint.key = field.text();
    if (key == "value") taint.value = field.text();
    if (key == "effect" && !parse_name(field.text(), taint.effect)) field.expected("a known effect");
  });
  return taint;
}

void read_conditions(OnDemandJson value, Visit<const Condition&> visit) {
  value.elements([&](OnDemandJson element) {
    Condition condition;
    element.members([&](std::string_view key, OnDemandJson field) {
      if (key == "type") condition.type = field.text();
      if (key == "status") condition.status = field.text();
      if (key == "reason") condition.reason = field.text();
      if (key == "message") condition.message = field.text();
      if (key == "lastTransitionTime") condition.since = field.text();
    });
    visit(condition);
  });
}

bool read_choice(OnDemandJson value, std::string_view yes, std::string_view no) {
  const std::string_view text = value.text();
  if (text != yes && text != no) value.expected(fmt::format("{} or {}", yes, no));
  return text == yes;
}

}  // namespace nodetide::kubernetes
