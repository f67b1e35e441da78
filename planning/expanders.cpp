#include "planning/expanders.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

namespace nodetide {
namespace {

// Higher is better. An empty score loses to any other.
std::optional<std::int64_t> score(const Option& option, Expander expander) {
  switch (expander) {
    // Rounded, so that a few bytes of memory do not decide what the next expander should.
    case Expander::LeastWaste:
      return -std::llround(option.waste * 1e4);
    case Expander::MostPods:
      return option.pods;
    case Expander::LeastNodes:
      return -option.nodes;
    case Expander::Priority:
      return option.priority;
    case Expander::Price:
    case Expander::Random:
      break;
  }
  return 0;
}

}  // namespace

std::vector<std::optional<std::int64_t>> match_priorities(const Priorities& priorities,
                                                          const std::vector<GroupId>& groups) {
  std::vector<std::optional<std::int64_t>> matched(groups.size());
  for (const PriorityTier& tier : priorities.tiers) {
    for (const std::string& pattern : tier.patterns) {
      const RE2 expression(pattern, RE2::Quiet);
      for (std::size_t index = 0; index < groups.size(); ++index) {
        if (matched[index] < tier.priority && RE2::PartialMatch(groups[index].value, expression))
          matched[index] = tier.priority;
      }
    }
  }
  return matched;
}

const Option& choose(std::vector<const Option*> options, const std::vector<Expander>& expanders, Random& random) {
  for (const Expander expander : expanders) {
    const auto by = [expander](const Option* option) { return score(*option, expander); };
    const auto best = by(*std::ranges::max_element(options, {}, by));
    std::erase_if(options, [&](const Option* option) { return by(option) != best; });
  }
  return *options[options.size() == 1 ? 0 : random.below(options.size())];
}

}  // namespace nodetide
