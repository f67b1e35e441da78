#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "messages/model/node.hpp"
#include "messages/model/pod.hpp"

// Terse test data. Each builder converts to a Shared value, and `with` reaches any field that has no method:
//
//   Shared<Node> node = a_node("n1").cpu(8).zone("a").taint("gpu=yes:NoSchedule");
//   Shared<PodShape> web = a_shape("web").cpu(0.5).spread(zone_label);
//   Shared<Pod> pod = a_pod("web-1", web).on("n1").with([](Pod& p) { p.ready = false; });
namespace nodetide::test {

inline constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

// Selects the pods of `a_shape(name)`.
LabelSelector app_is(const std::string& name);

class NodeBuilder {
 public:
  explicit NodeBuilder(const std::string& name);

  NodeBuilder& cpu(double cores);
  NodeBuilder& memory_gib(double amount);
  NodeBuilder& resource(std::string_view name, std::int64_t amount);
  NodeBuilder& label(std::string_view key, const std::string& value);
  NodeBuilder& zone(const std::string& value) { return label(zone_label, value); }
  // "key=value:NoSchedule"
  NodeBuilder& taint(std::string_view text);
  NodeBuilder& cordoned();
  template <class Change>
  NodeBuilder& with(const Change& change) {
    change(node_);
    return *this;
  }

  [[nodiscard]] const Node& value() const { return node_; }
  [[nodiscard]] Shared<Node> build() const { return share(node_); }
  operator Shared<Node>() const { return build(); }

 private:
  Node node_;
};

class ShapeBuilder {
 public:
  explicit ShapeBuilder(const std::string& name);

  ShapeBuilder& cpu(double cores);
  ShapeBuilder& memory_gib(double amount);
  ShapeBuilder& resource(std::string_view name, std::int64_t amount);
  ShapeBuilder& namespace_name(const std::string& name);
  ShapeBuilder& label(std::string_view key, const std::string& value);
  ShapeBuilder& selects(std::string_view key, const std::string& value);
  // Any taint with this key; with no key, every taint.
  ShapeBuilder& tolerates(std::string_view key = {});
  ShapeBuilder& host_port(int port);
  ShapeBuilder& claim(const std::string& name);
  ShapeBuilder& priority(std::int32_t value);
  ShapeBuilder& daemon();
  // Hard spread of this shape's own pods.
  ShapeBuilder& spread(std::string_view topology_key, int max_skew = 1);
  // Required affinity and anti-affinity to the pods of `a_shape(app)`.
  ShapeBuilder& near(const std::string& app, std::string_view topology_key = hostname_label);
  ShapeBuilder& avoids(const std::string& app, std::string_view topology_key = hostname_label);
  template <class Change>
  ShapeBuilder& with(const Change& change) {
    change(shape_);
    return *this;
  }

  [[nodiscard]] Shared<PodShape> build() const { return seal(shape_); }
  operator Shared<PodShape>() const { return build(); }

 private:
  PodShape shape_;
};

class PodBuilder {
 public:
  PodBuilder(const std::string& name, Shared<PodShape> shape);

  // Bound, running and ready.
  PodBuilder& on(const std::string& node);
  PodBuilder& created(Time when);
  PodBuilder& terminating(Time grace_ends = {});
  template <class Change>
  PodBuilder& with(const Change& change) {
    change(pod_);
    return *this;
  }

  [[nodiscard]] Shared<Pod> build() const { return share(pod_); }
  operator Shared<Pod>() const { return build(); }

 private:
  Pod pod_;
};

// Ready since the epoch, with 4 cores, 16 GiB, room for 110 pods, a hostname label and the provider id "test://NAME".
inline NodeBuilder a_node(const std::string& name) { return NodeBuilder(name); }
// Of the ReplicaSet `name` in "default", labelled app=NAME, and requesting nothing but a pod slot.
inline ShapeBuilder a_shape(const std::string& name) { return ShapeBuilder(name); }
// Pending, and found unschedulable.
inline PodBuilder a_pod(const std::string& name, Shared<PodShape> shape) { return {name, std::move(shape)}; }

}  // namespace nodetide::test
