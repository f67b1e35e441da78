#include "planning/scale_up/binpack_estimate.hpp"

#include <algorithm>

#include "planning/fit/filter_node.hpp"

namespace nodetide {
namespace {

// Beyond this many runs, the fullest take no more pods.
constexpr std::size_t most_runs_open = 8;

std::int64_t times_in(std::int64_t room, std::int64_t wanted, std::int64_t most) {
  if (room < wanted) return 0;
  return wanted > 0 ? std::min(most, room / wanted) : most;
}

}  // namespace

BinpackEstimate::BinpackEstimate(const NodeState& empty, int most_nodes) : empty_(empty) {
  const Resources& used = empty.requested;
  const Resources& offered = empty.node->allocatable;
  unused_ = {filters::room_left(used.millicores, offered.millicores),
             filters::room_left(used.memory_bytes, offered.memory_bytes), filters::room_left(used.pods, offered.pods),
             most_nodes};
}

// Returns how many pods the run's nodes take. Those that take any become new runs, which may move `run`.
std::int64_t BinpackEstimate::take(Run& run, const Resources& requests, std::int64_t most_each, std::int64_t pods) {
  std::int64_t each = times_in(run.millicores, requests.millicores, std::min({most_each, pods, run.places}));
  if (each > 0) each = times_in(run.memory_bytes, requests.memory_bytes, each);
  if (each == 0 || run.nodes == 0) return 0;
  const std::int64_t filled = std::min(run.nodes, pods / each);
  const std::int64_t rest = filled < run.nodes ? pods - filled * each : 0;
  run.nodes -= filled + (rest > 0 ? 1 : 0);
  const auto split = [&, room = run](std::int64_t count, std::int64_t nodes) {
    runs_.push_back({room.millicores - count * requests.millicores, room.memory_bytes - count * requests.memory_bytes,
                     room.places - count, nodes});
  };
  split(each, filled);
  if (rest > 0) split(rest, 1);
  return filled * each + rest;
}

void BinpackEstimate::add(const Demand& demand, std::int64_t most) {
  const Resources& requests = demand.shape->requests;
  const bool plain = requests.other.empty() && requests.storage_bytes == 0;
  const std::int64_t most_each =
      std::min({most, demand.most_per_node, plain ? unused_.places : filters::room_for(requests, empty_)});
  const std::int64_t wanted = std::ssize(demand.waiting());
  std::int64_t left = wanted;
  for (std::size_t index = 0, open = runs_.size(); index < open && left > 0; ++index) {
    left -= take(runs_[index], requests, most_each, left);
  }
  const std::int64_t unused = unused_.nodes;
  if (left > 0) left -= take(unused_, requests, most_each, left);

  std::erase_if(runs_, [](const Run& run) { return run.nodes == 0; });
  while (runs_.size() > most_runs_open) {
    runs_.erase(std::ranges::min_element(runs_, {}, [&](const Run& run) {
      const auto share = [](std::int64_t room, std::int64_t whole) {
        return static_cast<double>(room) / static_cast<double>(whole + 1);
      };
      return std::min(share(run.millicores, unused_.millicores), share(run.memory_bytes, unused_.memory_bytes));
    }));
  }
  option_.nodes += static_cast<int>(unused - unused_.nodes);
  option_.pods += static_cast<int>(wanted - left);
  add_requests(option_, requests, wanted - left);
}

}  // namespace nodetide
