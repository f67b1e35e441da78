#include "messages/protocol/sources.hpp"

namespace nodetide {
namespace {

constexpr auto traits_by_source = [] {
  std::array<const SourceTraits*, source_count> rows{};
  for (const SourceTraits& row : source_table) rows.at(static_cast<std::size_t>(row.source)) = &row;
  return rows;
}();

static_assert(std::ranges::count(enumerator_names(Source{}), ',') + 1 == std::ssize(source_table) &&
                  std::ranges::all_of(all_sources,
                                      [](Source source) { return std::ranges::count(all_sources, source) == 1; }),
              "each Source needs one row in source_table");

}  // namespace

const SourceTraits& traits_of(Source source) { return *traits_by_source.at(static_cast<std::size_t>(source)); }

bool is_essential(Source source) { return traits_of(source).needed_for == NeededFor::Everything; }

std::string_view api_version_of(Source source) {
  const std::string_view api = traits_of(source).resource.api;
  return api.substr(std::min(api.size(), api.find('/', 1) + 1));
}

Impediment problem_of(const Object& object) {
  return std::visit(
      []<class T>(const Shared<T>& held) {
        if constexpr (MayBeFaulty<T>) return held->problem;
        return Impediment();
      },
      object);
}

bool is_needed(Source source, const Settings& settings) {
  const CapacitySettings& capacity = settings.capacity;
  const bool buffers = capacity.buffer_controller || capacity.buffer_injection;
  switch (source) {
    case Source::Priorities:
      return std::ranges::count(settings.scale_up.expanders, Expander::Priority) > 0;
    case Source::SavedState:
      return settings.report.write_status;
    case Source::Deployments:
      return settings.drain.surge_before_evict;
    case Source::DeviceClasses:
    case Source::DeviceSlices:
    case Source::DeviceClaims:
      return !capacity.ignore_devices;
    case Source::DeviceClaimTemplates:
      return !capacity.ignore_devices && (buffers || capacity.requests);
    case Source::PodTemplates:
      return buffers || capacity.requests;
    case Source::CapacityBuffers:
      return buffers;
    case Source::NamespaceQuotas:
      return capacity.buffer_controller;
    case Source::ProvisioningRequests:
      return capacity.requests;
    case Source::CapacityQuotas:
      return capacity.quotas;
    default:
      return true;
  }
}

std::optional<Source> source_of(OwnerKind kind) {
  const auto* row = std::ranges::find(source_table, kind, &SourceTraits::owner);
  if (kind == OwnerKind::None || row == source_table.end()) return std::nullopt;
  return row->source;
}

}  // namespace nodetide
