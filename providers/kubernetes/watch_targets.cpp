#include "providers/kubernetes/watch_targets.hpp"

#include "providers/kubernetes/paths.hpp"
#include "providers/kubernetes/priorities.hpp"

namespace nodetide::kubernetes {
namespace {

WatchTarget target_of(Source source, const Settings& settings) {
  const auto target = [&](std::string_view namespace_name, Query selectors) {
    const ApiResource& resource = traits_of(source).resource;
    return WatchTarget{source, collection_path(resource.api, namespace_name, resource.plural), std::move(selectors)};
  };
  const auto config_map = [&](std::string_view name) {
    return target(settings.report.status.namespace_name, {{"fieldSelector", field_equals("metadata.name", name)}});
  };
  if (!is_needed(source, settings)) return {source};
  switch (source) {
    case Source::Pods:
      return target("", {{"fieldSelector", std::string(pods_not_ended)}});
    case Source::Priorities:
      return config_map(priority_config_name);
    case Source::SavedState:
      return config_map(settings.report.status.name);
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
