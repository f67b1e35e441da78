#include "test/support/builders.hpp"

#include <cmath>
#include <stdexcept>

namespace nodetide::test {
namespace {

std::int64_t cores_to_millicores(double cores) { return std::llround(cores * 1000); }
std::int64_t gibibytes_to_bytes(double amount) { return std::llround(amount * static_cast<double>(gibibyte)); }

}  // namespace

LabelSelector app_is(const std::string& name) { return LabelSelector::equal_to({{"app", name}}); }

NodeBuilder::NodeBuilder(const std::string& name)
    : node_{.name = NodeName(name),
            .uid = Uid("uid-" + name),
            .provider_id = "test://" + name,
            .ready = true,
            .first_ready = Time{}} {
  label(hostname_label, name).cpu(4).memory_gib(16).resource("pods", 110);
}

NodeBuilder& NodeBuilder::cpu(double cores) { return resource("cpu", cores_to_millicores(cores)); }

NodeBuilder& NodeBuilder::memory_gib(double amount) { return resource("memory", gibibytes_to_bytes(amount)); }

NodeBuilder& NodeBuilder::resource(std::string_view name, std::int64_t amount) {
  node_.capacity.set(name, amount);
  node_.allocatable.set(name, amount);
  return *this;
}

NodeBuilder& NodeBuilder::label(std::string_view key, const std::string& value) {
  node_.labels[std::string(key)] = value;
  return *this;
}

NodeBuilder& NodeBuilder::taint(std::string_view text) {
  const auto parsed = Taint::parse(text);
  if (!parsed) throw std::invalid_argument("not a taint: " + std::string(text));
  node_.taints.push_back(*parsed);
  return *this;
}

NodeBuilder& NodeBuilder::cordoned() {
  node_.marks.cordoned = true;
  return *this;
}

ShapeBuilder::ShapeBuilder(const std::string& name)
    : shape_{.namespace_name = "default",
             .labels = {{"app", name}},
             .owner = {OwnerKind::ReplicaSet, name},
             .requests = {.pods = 1}} {}

ShapeBuilder& ShapeBuilder::cpu(double cores) { return resource("cpu", cores_to_millicores(cores)); }

ShapeBuilder& ShapeBuilder::memory_gib(double amount) { return resource("memory", gibibytes_to_bytes(amount)); }

ShapeBuilder& ShapeBuilder::resource(std::string_view name, std::int64_t amount) {
  shape_.requests.set(name, amount);
  return *this;
}

ShapeBuilder& ShapeBuilder::namespace_name(const std::string& name) {
  shape_.namespace_name = name;
  return *this;
}

ShapeBuilder& ShapeBuilder::label(std::string_view key, const std::string& value) {
  shape_.labels[std::string(key)] = value;
  return *this;
}

ShapeBuilder& ShapeBuilder::selects(std::string_view key, const std::string& value) {
  shape_.node_selector[std::string(key)] = value;
  return *this;
}

ShapeBuilder& ShapeBuilder::tolerates(std::string_view key) {
  shape_.tolerations.push_back({.key = std::string(key), .op = TolerationOperator::Exists});
  return *this;
}

ShapeBuilder& ShapeBuilder::host_port(int port) {
  shape_.host_ports.push_back({.port = port});
  return *this;
}

ShapeBuilder& ShapeBuilder::claim(const std::string& name) {
  shape_.claims.push_back({.name = name});
  return *this;
}

ShapeBuilder& ShapeBuilder::priority(std::int32_t value) {
  shape_.priority = value;
  return *this;
}

ShapeBuilder& ShapeBuilder::daemon() {
  shape_.daemon = true;
  shape_.owner.kind = OwnerKind::DaemonSet;
  return *this;
}

ShapeBuilder& ShapeBuilder::spread(std::string_view topology_key, int max_skew) {
  shape_.spread.push_back({app_is(shape_.owner.name), std::string(topology_key), max_skew});
  return *this;
}

ShapeBuilder& ShapeBuilder::near(const std::string& app, std::string_view topology_key) {
  shape_.affinity.push_back({.selector = app_is(app), .topology_key = std::string(topology_key)});
  return *this;
}

ShapeBuilder& ShapeBuilder::avoids(const std::string& app, std::string_view topology_key) {
  shape_.anti_affinity.push_back({.selector = app_is(app), .topology_key = std::string(topology_key)});
  return *this;
}

PodBuilder::PodBuilder(const std::string& name, Shared<PodShape> shape)
    : pod_{.name = name,
           .uid = Uid("uid-" + name),
           .shape = std::move(shape),
           .scheduling = Scheduling::Unschedulable} {}

PodBuilder& PodBuilder::on(const std::string& node) {
  pod_.node = NodeName(node);
  pod_.scheduling = Scheduling::Bound;
  pod_.started = true;
  pod_.ready = true;
  return *this;
}

PodBuilder& PodBuilder::created(Time when) {
  pod_.created = when;
  return *this;
}

PodBuilder& PodBuilder::terminating(Time grace_ends) {
  pod_.deleted = grace_ends;
  return *this;
}

}  // namespace nodetide::test
