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

std::optional<Source> source_of(OwnerKind kind) {
  const auto* row = std::ranges::find(source_table, kind, &SourceTraits::owner);
  if (kind == OwnerKind::None || row == source_table.end()) return std::nullopt;
  return row->source;
}

}  // namespace nodetide
