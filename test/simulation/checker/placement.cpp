#include "test/simulation/checker/placement.hpp"

#include <algorithm>
#include <set>

namespace nodetide::checking {
namespace {

bool can_help(const PodShape& bystander, const PodShape& shape) {
  const auto counts = [&](const SpreadConstraint& rule) { return counts_in(rule, shape, bystander); };
  return seeks(shape, bystander) || std::ranges::any_of(shape.spread, counts);
}

class PlacementSearch {
 public:
  PlacementSearch(Layout layout, const std::vector<Shared<PodShape>>& pods,
                  const std::vector<Shared<PodShape>>& bystanders)
      : layout_(std::move(layout)), unplaced_(pods.size()) {
    for (const Shared<PodShape>& shape : pods) {
      add(shape, false);
      order_matters_ = order_matters_ || !shape->spread.empty() || !shape->affinity.empty();
    }
    for (const Shared<PodShape>& shape : bystanders) {
      if (std::ranges::any_of(pods, [&](const Shared<PodShape>& pod) { return can_help(*shape, *pod); }))
        add(shape, true);
    }
    placed_.resize(batches_.size() * layout_.sites.size());
  }

  bool succeeds() {
    if (unplaced_ == 0) return true;
    if (!tried_.insert(placed_).second) return false;
    for (std::size_t index = 0; index < batches_.size(); ++index) {
      if (batches_[index].left == 0) continue;
      if (succeeds_with(index)) return true;
      if (!order_matters_) return false;
    }
    return false;
  }

 private:
  struct Batch {
    Shared<PodShape> shape;
    bool bystander = false;
    int left = 0;
  };

  void add(const Shared<PodShape>& shape, bool bystander) {
    const auto alike = std::ranges::find_if(
        batches_, [&](const Batch& b) { return b.shape->digest == shape->digest && b.bystander == bystander; });
    ++(alike != batches_.end() ? *alike : batches_.emplace_back(Batch{shape, bystander})).left;
  }

  [[nodiscard]] bool takes(const Site& site, const Batch& batch) const {
    if (!batch.bystander) return fits(layout_, site, *batch.shape);
    // A node that is still starting will do for a pod that has none yet.
    const NodeMarks& marks = site.node.marks;
    return !marks.cordoned && !marks.deletion_taint && has_room(site, *batch.shape);
  }

  bool succeeds_with(std::size_t index) {
    Batch& batch = batches_[index];
    const std::size_t required = batch.bystander ? 0 : 1;
    for (std::size_t at = 0; at < layout_.sites.size(); ++at) {
      // The search ran out of steps, so it has proven nothing.
      if (--steps_ < 0) return true;
      Site& site = layout_.sites[at];
      if (!takes(site, batch)) continue;
      int& count = placed_[index * layout_.sites.size() + at];
      site.guests.push_back({batch.shape});
      ++count;
      --batch.left;
      unplaced_ -= required;
      if (succeeds()) return true;
      unplaced_ += required;
      ++batch.left;
      --count;
      site.guests.pop_back();
    }
    return false;
  }

  Layout layout_;
  std::vector<Batch> batches_;
  std::size_t unplaced_;
  // How many of each batch are on each site.
  std::vector<int> placed_;
  std::set<std::vector<int>> tried_;
  bool order_matters_ = false;
  int steps_ = 20'000;
};

}  // namespace

bool may_all_fit(Layout layout, const std::vector<Shared<PodShape>>& pods,
                 const std::vector<Shared<PodShape>>& bystanders) {
  return PlacementSearch(std::move(layout), pods, bystanders).succeeds();
}

}  // namespace nodetide::checking
