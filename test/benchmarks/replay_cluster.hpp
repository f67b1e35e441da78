#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "messages/model/random.hpp"
#include "messages/protocol/events.hpp"
#include "test/benchmarks/gauges.hpp"
#include "test/support/builders.hpp"

namespace nodetide::bench {

// 1,000 nodes in ten groups, of which one in ten is underused, and 18,800 pods of 500 workloads. Pods are replaced one
// at a time, in five changes each.
class ChurningCluster {
 public:
  static constexpr int node_count = 1000;

  struct PodChange {
    Pod pod;
    bool gone = false;
  };

  // Underused nodes are evaluated throughout, but never removed.
  static Settings settings() { return {.scale_down = {.unneeded_time = 24h * 30}}; }

  ChurningCluster() {
    std::vector<Shared<PodShape>> shapes;
    shapes.reserve(500);
    for (int app = 0; app < 500; ++app) {
      shapes.push_back(test::a_shape(fmt::format("app-{}", app)).cpu(0.15).memory_gib(0.5));
      const ObjectName id{"default", shapes.back()->owner.name};
      surroundings_.emplace_back(Observed{Source::ReplicaSets, id, share(Controller{.id = id, .replicas = 40})});
    }
    for (int group = 0; group < 10; ++group) add_group(GroupId(fmt::format("pool-{}", group)), shapes);
  }

  // All but the pods.
  [[nodiscard]] const std::vector<Event>& surroundings() const { return surroundings_; }
  [[nodiscard]] const std::vector<Pod>& pods() const { return pods_; }

  PodChange next_change(Time now) {
    const std::int64_t stage = changes_++ % 5;
    if (stage == 0) chosen_ = random_.below(pods_.size());
    Pod& pod = pods_[chosen_];
    if (stage == 0) {
      pod.deleted = now + 30s;
      home_ = pod.node;
    } else if (stage == 2) {
      pod = new_pod(pod.shape, now);
    } else if (stage == 3) {
      pod.node = home_;
      pod.scheduling = Scheduling::Bound;
    } else if (stage == 4) {
      pod.started = pod.ready = true;
    }
    return {pod, stage == 1};
  }

  // Does what an edge would, and returns the result if the command has one.
  std::optional<CommandResult> execute(const Command& command, EventSink& sink) const {
    if (const auto* mark = std::get_if<MarkIdle>(&command.action)) {
      Node node = *nodes_.at(mark->node);
      apply_marks(node, {.idle_since = mark->since, .candidate_taint = mark->taint ? mark->since : std::nullopt});
      sink.publish(Observed{Source::Nodes, {"", mark->node.value}, share(std::move(node))});
    } else if (!std::holds_alternative<WriteStatus>(command.action)) {
      return std::nullopt;
    }
    return CommandResult{.command = command.id};
  }

 private:
  void add_group(const GroupId& id, const std::vector<Shared<PodShape>>& shapes) {
    Group group{.id = id, .max_size = 200, .target = 100};
    for (int index = 100; index < 200; ++index) {
      const Shared<Node> node = test::a_node(fmt::format("{}-{}", id.value, index));
      nodes_[node->name] = node;
      group.machines.push_back({MachineId(node->name.value), node_key(node->provider_id), node->name, true});
      surroundings_.emplace_back(Observed{Source::Nodes, {"", node->name.value}, node});
      for (int place = 0; place < (index % 10 == 0 ? 8 : 20); ++place) {
        Pod& pod = pods_.emplace_back(new_pod(shapes[pods_.size() % shapes.size()], Time{}));
        pod.node = node->name;
        pod.scheduling = Scheduling::Bound;
        pod.started = pod.ready = true;
      }
    }
    surroundings_.emplace_back(Observed{Source::Groups, {"", id.value}, share(std::move(group))});
  }

  Pod new_pod(const Shared<PodShape>& shape, Time now) {
    const std::uint64_t high = random_.next();
    return {.name = fmt::format("{}-{:010x}", shape->owner.name, high >> 24U),
            .uid = Uid(fmt::format("{:016x}-{:016x}", high, random_.next())),
            .shape = shape,
            .created = now};
  }

  Random random_;
  std::vector<Event> surroundings_;
  std::map<NodeName, Shared<Node>> nodes_;
  std::vector<Pod> pods_;
  std::int64_t changes_ = 0;
  std::size_t chosen_ = 0;
  NodeName home_;
};

struct ScratchRecording {
  ScratchRecording() { std::filesystem::create_directories(folder); }
  ScratchRecording(const ScratchRecording&) = delete;
  ScratchRecording& operator=(const ScratchRecording&) = delete;
  ~ScratchRecording() {
    std::error_code unused;
    std::filesystem::remove_all(folder, unused);
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() / fmt::format("nodetide-bench-{}", ::getpid());
  std::string path = folder / "recording";
};

}  // namespace nodetide::bench
