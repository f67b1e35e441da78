#include "messages/protocol/capabilities.hpp"

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <variant>

#include "messages/codec/traits.hpp"

namespace nodetide {
namespace {

template <class A>
concept ChangesTheCluster = requires { &A::group; } || requires { &A::node; };

// Calls visit(path, is_set) for each field of the value, at any depth. An empty list or optional counts as holding one
// blank element, so that a blank value shows every path.
template <class T, class Visit>
void each_field_path(const T& value, const std::string& prefix, const Visit& visit) {
  if constexpr (Record<T>) {
    const T blank{};
    value.visit_fields([&](std::string_view names, const auto&... fields) {
      const auto enter = [&](const auto& field, const auto& usual) {
        const std::string path = prefix + std::string(take_name(names));
        visit(path, field != usual);
        each_field_path(field, path + ".", visit);
      };
      blank.visit_fields([&](std::string_view, const auto&... defaults) { (enter(fields, defaults), ...); });
    });
  } else if constexpr (Nullable<T>) {
    each_field_path(value ? *value : std::remove_cvref_t<decltype(*value)>{}, prefix, visit);
  } else if constexpr (is_instance<T, std::vector>) {
    if (value.empty()) each_field_path(typename T::value_type{}, prefix, visit);
    for (const auto& element : value) each_field_path(element, prefix, visit);
  } else {
    static_assert(!Mapping<T> && !is_instance<T, std::variant>, "say here how the fields inside this type are listed");
  }
}

template <class A>
void declare_command(EdgeCapabilities& edge) {
  std::vector<std::string>& paths = edge.commands[std::string(A::record_name)];
  if constexpr (ChangesTheCluster<A>)
    each_field_path(A{}, "", [&](const std::string& path, bool) { paths.push_back(path); });
}

}  // namespace

const EdgeCapabilities& EdgeCapabilities::of_this_release() {
  static const EdgeCapabilities all = []<class... Actions>(const std::variant<Actions...>&) {
    EdgeCapabilities edge;
    for (const Source source : all_sources) edge.sources.emplace_back(name_of(source));
    (declare_command<Actions>(edge), ...);
    return edge;
  }(Action{});
  return all;
}

// Release 0.1.0 did not declare these. They never change.
const EdgeCapabilities& EdgeCapabilities::of_first_release() {
  // clang-format off
  static const EdgeCapabilities first{
      .sources = {"Pods", "Nodes", "Groups", "Namespaces", "DaemonSets", "ReplicaSets", "ReplicationControllers",
                  "StatefulSets", "Jobs", "Budgets", "Claims", "Volumes", "StorageClasses", "CsiNodes", "CsiDrivers",
                  "StorageCapacities", "VolumeAttachments", "Priorities", "SavedState"},
      .commands = {
          {"Resize", {"group", "from", "to"}},
          {"RemoveMachines", {"group", "departures", "departures.machine", "departures.node", "departures.removal",
                              "from", "to", "forced"}},
          {"ReleaseMachine", {"group", "machine"}},
          {"MarkIdle", {"node", "uid", "since", "taint"}},
          {"BeginRemoval", {"node", "uid", "intent", "intent.id", "intent.group", "intent.machine", "intent.cordoned"}},
          {"UndoRemoval", {"node", "removal"}},
          {"EvictPods", {"node", "removal", "evictions", "evictions.pod", "evictions.pod.id", "evictions.pod.id.space",
                         "evictions.pod.id.name", "evictions.pod.uid", "evictions.grace", "known"}},
          {"WriteStatus", {}}, {"WriteEvent", {}}, {"Resync", {}}, {"Announce", {}}, {"Publish", {}}, {"Pulse", {}},
          {"ClaimShares", {}}}};
  // clang-format on
  return first;
}

bool watches(const EdgeCapabilities& edge, Source source) {
  return std::ranges::count(edge.sources, name_of(source)) > 0;
}

std::vector<std::string> unknown_sources(const EdgeCapabilities& edge) {
  std::vector<std::string> unknown = edge.sources;
  std::erase_if(unknown, [](const std::string& name) {
    Source source{};
    return parse_name(name, source);
  });
  return unknown;
}

std::string unknown_part(const EdgeCapabilities& edge, const Action& action) {
  return std::visit(
      [&]<class A>(const A& command) {
        const std::vector<std::string>* known = edge.commands.find(A::record_name);
        if (known == nullptr) return std::string(A::record_name);
        std::string part;
        if constexpr (ChangesTheCluster<A>) {
          each_field_path(command, "", [&](const std::string& path, bool is_set) {
            if (is_set && part.empty() && std::ranges::count(*known, path) == 0)
              part = std::string(A::record_name) + "." + path;
          });
        }
        return part;
      },
      action);
}

bool changes_the_cluster(const Action& action) {
  return std::visit([]<class A>(const A&) { return ChangesTheCluster<A>; }, action);
}

}  // namespace nodetide
