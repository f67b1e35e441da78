#pragma once

#include <map>
#include <vector>
#include "planning/scale_down/moves/mix_search.hpp"
#include "planning/scale_down/moves/move_book.hpp"

namespace nodetide {

// What the searches of one pass share: the node types, the hosts with room, and the work budget.
class SearchGround {
 public:
  // In steps of a few nanoseconds each.
  static constexpr std::int64_t work_budget = 100'000'000;

  SearchGround(const GateInput& gate_input, MoveBook& move_book);

  // A sketch, with all that it points to.
  struct Scene {
    std::vector<const Candidate*> nodes;
    std::vector<NodeName> hosts;
    std::vector<NodeType> types;
    std::optional<Sketch> sketch;
  };

  // With `least_tier`, only groups of that tier or a higher one may grow, and any of a higher one is as good as free.
  // `per_machine` is added to each cost, so that fewer machines win a tie.
  const Sketch& draw(Scene& scene, std::optional<int> least_tier, double per_machine);
  [[nodiscard]] static PlannedMove plan_of(const Scene& scene, Cause cause, const Sketch::Columns& removed,
                                           const FoundMix& added);
  // Enters the move in the book, and counts the work.
  std::optional<MoveBook::Refusal> enter(PlannedMove plan);

  [[nodiscard]] std::vector<NodeType> types(std::optional<int> least_tier, double per_machine);
  [[nodiscard]] bool is_spent() const { return work >= work_budget; }

  const GateInput& input;
  MoveBook& book;
  std::int64_t work = 0;

 private:
  void add_roomiest(std::vector<NodeName>& hosts, const std::vector<NodeName>& from, std::size_t count);

  // Every group with a template. `types_known` says whether they show what the book has left.
  std::vector<NodeType> types_;
  bool types_known_ = false;
  // Roomiest first: all, and by `taint_digest`.
  std::vector<NodeName> hosts_;
  std::map<Digest, std::vector<NodeName>> hosts_by_taints_;
};

// Equal for nodes that keep the same pods off.
Digest taint_digest(const Node& node);

}  // namespace nodetide
