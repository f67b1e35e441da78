#include "tools/nodetide/report/cost_meter.hpp"

#include <fmt/core.h>

namespace nodetide::report {
namespace {

std::string machine_type_in(const Labels& labels) {
  const std::string* type = labels.find("node.kubernetes.io/instance-type");
  if (type == nullptr) type = labels.find("beta.kubernetes.io/instance-type");
  return type != nullptr ? *type : "";
}

}  // namespace

double Costs::total() const {
  double sum = 0;
  for (const auto& [id, cost] : groups) sum += cost;
  return sum;
}

std::string Costs::text() const {
  std::string amount = fmt::format("{:.2f}", total());
  if (unpriced_hours < 0.005) return amount;
  return fmt::format("{}, without {:.2f} node-hours that have no price", amount, unpriced_hours);
}

void CostMeter::note(const Event& event, Time time) {
  const auto* observed = std::get_if<Observed>(&event);
  const auto* gone = std::get_if<Gone>(&event);
  const auto* node = observed != nullptr ? std::get_if<Shared<Node>>(&observed->object) : nullptr;
  const auto* group = observed != nullptr ? std::get_if<Shared<Group>>(&observed->object) : nullptr;
  if (node != nullptr) {
    charge_until(time);
    note_node((*node)->name, node->get());
  } else if (group != nullptr) {
    charge_until(time);
    groups_[(*group)->id] = *group;
    rates_.erase((*group)->id);
  } else if (gone != nullptr && gone->source == Source::Nodes) {
    charge_until(time);
    note_node(NodeName(gone->name.name), nullptr);
  } else if (gone != nullptr && gone->source == Source::Groups) {
    charge_until(time);
    groups_.erase(GroupId(gone->name.name));
  }
}

void CostMeter::forget_all(Time time) {
  charge_until(time);
  nodes_.clear();
  names_by_key_.clear();
  groups_.clear();
  rates_.clear();
}

void CostMeter::note_node(const NodeName& name, const Node* node) {
  const BilledMachine fresh =
      node != nullptr ? BilledMachine{node_key(node->provider_id), machine_type_in(node->labels)} : BilledMachine{};
  if (const auto old = nodes_.find(name); old != nodes_.end()) {
    if (node != nullptr && old->second.key == fresh.key && old->second.machine_type == fresh.machine_type) return;
    names_by_key_.erase(old->second.key);
    nodes_.erase(old);
  }
  rates_.clear();
  if (node == nullptr) return;
  nodes_[name] = fresh;
  if (!fresh.key.empty()) names_by_key_[fresh.key] = name;
}

CostMeter::Rate CostMeter::rate_of(const Group& group) const {
  Rate rate;
  for (const Machine& machine : group.machines) {
    const auto keyed = names_by_key_.find(machine.node_key);
    const auto node = nodes_.find(keyed != names_by_key_.end() ? keyed->second : machine.node);
    if (node == nodes_.end()) continue;
    const std::string& type = node->second.machine_type;
    const Price* price =
        group.prices.by_machine_type.find(type.empty() ? machine_type_in(group.declared.labels) : type);
    if (group.prices.own) price = &*group.prices.own;
    if (price != nullptr) {
      rate.millionths_an_hour += price->value;
    } else {
      ++rate.unpriced_nodes;
    }
  }
  return rate;
}

void CostMeter::charge_until(Time time) {
  if (time <= charged_until_) return;
  const double hours = std::chrono::duration<double, std::ratio<3600>>(time - charged_until_).count();
  charged_until_ = time;
  for (const auto& [id, group] : groups_) {
    const auto [rate, stale] = rates_.try_emplace(id);
    if (stale) rate->second = rate_of(*group);
    costs_.unpriced_hours += rate->second.unpriced_nodes * hours;
    if (group->prices.own || rate->second.millionths_an_hour > 0)
      costs_.groups[id] += static_cast<double>(rate->second.millionths_an_hour) / 1e6 * hours;
  }
}

Costs CostMeter::finish(Time end) {
  charge_until(end);
  return costs_;
}

}  // namespace nodetide::report
