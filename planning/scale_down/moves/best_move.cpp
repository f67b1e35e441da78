#include "planning/scale_down/moves/best_move.hpp"

#include <algorithm>
#include <vector>
#include "messages/model/sorting.hpp"

namespace nodetide {
namespace {

// The scheduler never fills every gap. Moves are tried in the order of what they gain if this share of it is used.
constexpr double likely_use = 0.7;

struct Prospect {
  Sketch::Columns removed;
  // Without the new nodes; then with the least, and the likely, cost of those.
  double gross = 0;
  double at_best = 0;
  double likely = 0;
};

bool is_permitted(const Sketch::Columns& removed, std::span<const Stake> stakes) {
  for (std::size_t node = 0; node < stakes.size(); ++node) {
    if (!removed[node]) continue;
    int of_group = 0;
    for (std::size_t other = 0; other <= node; ++other)
      of_group += removed[other] && stakes[other].group == stakes[node].group ? 1 : 0;
    if (of_group > stakes[node].most || (stakes[node].goes_alone && removed.count() > 1)) return false;
  }
  return true;
}

void add_prospect(std::vector<Prospect>& prospects, const Sketch::Columns& removed, const Sketch& sketch,
                  std::span<const Stake> stakes) {
  Prospect prospect{removed};
  for (std::size_t node = 0; node < stakes.size(); ++node) prospect.gross += removed[node] ? stakes[node].gain : 0;
  prospect.at_best = prospect.gross - least_cost(sketch, deficit_of(sketch, removed));
  if (prospect.at_best <= 0 || !is_permitted(removed, stakes)) return;
  prospect.likely = prospect.gross - least_cost(sketch, deficit_of(sketch, removed, likely_use));
  prospects.push_back(prospect);
}

std::optional<FoundMove> try_prospects(std::vector<Prospect> prospects, const Sketch& sketch, const std::int64_t& work,
                                       std::int64_t last_work) {
  stable_sort_by(prospects, [](const Prospect& prospect) { return -prospect.likely; });
  std::optional<FoundMove> best;
  const auto attempt = [&](const Prospect& prospect) {
    const double to_beat = best ? best->gain : 0;
    if (prospect.at_best <= to_beat) return;
    if (const std::optional<FoundMix> added = cheapest_mix(sketch, prospect.removed, prospect.gross - to_beat))
      best = FoundMove{prospect.removed, *added, prospect.gross - added->cost};
  };
  // Single nodes are few and quick, and must not be crowded out by larger moves that only look better.
  for (const Prospect& prospect : prospects) {
    if (prospect.removed.count() == 1) attempt(prospect);
  }
  for (const Prospect& prospect : prospects) {
    if (prospect.removed.count() > 1 && work < last_work) attempt(prospect);
  }
  return best;
}

}  // namespace

std::optional<FoundMove> best_move(const Sketch& sketch, std::span<const Stake> stakes, std::size_t most_nodes,
                                   const std::int64_t& work, std::int64_t most_work) {
  const std::int64_t last_work = work + most_work;
  const std::size_t combined = std::min(stakes.size(), nodes_combined);
  std::vector<Prospect> small;
  for (std::uint64_t bits = 1; bits < std::uint64_t{1} << combined; ++bits) {
    if (const Sketch::Columns removed(bits); removed.count() <= most_nodes)
      add_prospect(small, removed, sketch, stakes.first(combined));
  }
  if (std::optional<FoundMove> found = try_prospects(std::move(small), sketch, work, last_work)) return found;

  std::vector<Prospect> large;
  Sketch::Columns removed;
  for (std::size_t node = 0; node < stakes.size() && removed.count() < most_nodes; ++node) {
    removed.set(node);
    removed[node] = !stakes[node].goes_alone && is_permitted(removed, stakes);
    if (removed[node] && node >= combined) add_prospect(large, removed, sketch, stakes);
  }
  return try_prospects(std::move(large), sketch, work, work + most_work / 2);
}

}  // namespace nodetide
