#include "providers/kubernetes/watch_targets.hpp"

#include <algorithm>

#include "providers/kubernetes/paths.hpp"
#include "providers/kubernetes/priorities.hpp"

namespace nodetide::kubernetes {
namespace {

WatchTarget target_of(Source source, const Settings& settings) {
  const auto target = [&](std::string_view namespace_name, Query selectors) {
    const ApiResource& resource = traits_of(source).resource;
    return WatchTarget{source, collection_path(resource.api, namespace_name, resource.plural), std::move(selectors)};
  };
  const auto config_map = [&](bool needed, std::string_view name) {
    if (!needed) return WatchTarget{source};
    return target(settings.report.status.namespace_name, {{"fieldSelector", field_equals("metadata.name", name)}});
  };
  const std::vector<Expander>& expanders = settings.scale_up.expanders;
  switch (source) {
    case Source::Pods:
      return target("", {{"fieldSelector", std::string(pods_not_ended)}});
    case Source::Priorities:
      return config_map(std::ranges::find(expanders, Expander::Priority) != expanders.end(), priority_config_name);
    case Source::SavedState:
      return config_map(settings.report.write_status, settings.report.status.name);
    case Source::Deployments:
      return settings.drain.surge_before_evict ? target("", {}) : WatchTarget{source};
    default:
      return target("", {});
  }
}

}  // namespace

std::vector<WatchTarget> watch_targets(const Settings& settings) {
  std::vector<WatchTarget> targets;
  for (const Source source : all_sources) {
    if (source != Source::Groups) targets.push_back(target_of(source, settings));
  }
  return targets;
}

}  // namespace nodetide::kubernetes
