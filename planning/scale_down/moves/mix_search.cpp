#include "planning/scale_down/moves/mix_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include "planning/cost/worth.hpp"

namespace nodetide {
namespace {

constexpr double beyond_any_price = std::numeric_limits<double>::infinity();

class MixSearch {
 public:
  MixSearch(const Sketch& sketch, const Sketch::Columns& removed, const Sketch::Amounts& deficit, double limit)
      : sketch_(sketch), types_(sketch.types()), load_(sketch.load_of(removed)), deficit_(deficit), limit_(limit) {}

  std::optional<FoundMix> run() {
    if (deficit_ == Sketch::Amounts{} && holds({}, 0)) return best_;
    note_fussy_pods();
    std::vector<int> enough(types_.size());
    for (std::size_t type = 0; type < types_.size(); ++type) enough[type] = try_alone(type);
    for (std::size_t type = 0; type < types_.size(); ++type) {
      for (int bulk = std::max(1, enough[type] - 2); bulk <= enough[type]; ++bulk) add_tails(type, bulk);
    }
    climb();
    return best_;
  }

 private:
  struct Offer {
    double cost = 0;
    int nodes = 0;
    Sketch::Mix mix{};
    Sketch::Amounts room{};
    Sketch::Columns columns;
  };

  [[nodiscard]] Offer with(Offer offer, std::size_t type, int count) const {
    offer.cost += types_[type]->cost * count;
    offer.nodes += count;
    offer.mix.at(type) += count;
    offer.columns.set(sketch_.hosts() + type);
    const Sketch::Amounts& room = sketch_.room_of(sketch_.hosts() + type);
    std::ranges::transform(offer.room, room, offer.room.begin(),
                           [&](double sum, double more) { return sum + more * count; });
    if (offer.mix.at(type) > types_[type]->available) offer.cost = beyond_any_price;
    sketch_.count_work(10);
    return offer;
  }

  // Pods that no host that stays can take.
  void note_fussy_pods() {
    Sketch::Columns staying;
    for (std::size_t host = 0; host < sketch_.hosts(); ++host) staying[host] = !load_.removed[host];
    for (const Sketch::Item* item : load_.items) {
      if ((item->allowed & staying).none() && std::ranges::count(fussy_, item->allowed) == 0)
        fussy_.push_back(item->allowed);
    }
  }

  [[nodiscard]] bool may_hold(const Offer& offer) const {
    return std::ranges::equal(deficit_, offer.room, std::less_equal()) &&
           std::ranges::all_of(fussy_, [&](const Sketch::Columns& allowed) { return (allowed & offer.columns).any(); });
  }

  bool holds(const Sketch::Mix& mix, double cost) {
    const Sketch::Outcome outcome = sketch_.try_mix(load_, mix);
    misfit_ = outcome.misfit;
    if (misfit_ != nullptr) return false;
    best_ = FoundMix{mix, cost, outcome.used};
    limit_ = cost;
    return true;
  }

  // Returns about how many nodes of this type alone it takes.
  int try_alone(std::size_t type) {
    const Sketch::Amounts& room = sketch_.room_of(sketch_.hosts() + type);
    double least = 1;
    for (std::size_t at = 0; at < room.size(); ++at) {
      if (room.at(at) > 0) least = std::max(least, std::ceil(deficit_.at(at) / room.at(at)));
    }
    const int most = std::min(types_[type]->available, static_cast<int>(load_.items.size()));
    int count = static_cast<int>(std::min<double>(least, most));
    for (; count > 0; count = std::min(most, count + 1 + count / 16)) {
      const Offer offer = with({}, type, count);
      if (offer.cost >= limit_ || !may_hold(offer) || holds(offer.mix, offer.cost)) break;
      if (count == most || !misfit_->allowed[sketch_.hosts() + type]) break;
    }
    return count;
  }

  // The types are in the order of their cost.
  void add_tails(std::size_t type, int bulk) {
    const Offer base = with({}, type, bulk);
    for (std::size_t first = 0; first < types_.size() && base.cost + types_[first]->cost < limit_; ++first) {
      const Offer one = with(base, first, 1);
      if (first == type || one.cost >= limit_) continue;
      if (may_hold(one)) offers_.push_back(one);
      for (std::size_t second = 0; second <= first && one.cost + types_[second]->cost < limit_; ++second) {
        const Offer two = with(one, second, 1);
        if (second != type && two.cost < limit_ && may_hold(two)) offers_.push_back(two);
      }
    }
  }

  // Many mixes have about the same room. Once one has failed for lack of it, only roomier ones are tried.
  void climb() {
    constexpr std::size_t most_tried = 16;
    std::ranges::sort(offers_, {}, [](const Offer& offer) { return std::tie(offer.cost, offer.nodes, offer.mix); });
    sketch_.count_work(50 * std::ssize(offers_));
    std::vector<std::pair<const Offer*, const Sketch::Item*>> failed;
    for (const Offer& offer : offers_) {
      const auto is_no_better = [&](const auto& earlier) {
        const auto& [other, misfit] = earlier;
        const bool same_chance =
            (misfit->allowed & other->columns).any() && (misfit->most_per_node > 1 || offer.nodes <= other->nodes);
        return offer.mix == other->mix ||
               (same_chance && offer.room[0] <= other->room[0] * 1.01 && offer.room[1] <= other->room[1] * 1.01);
      };
      if (std::ranges::any_of(failed, is_no_better)) continue;
      if (failed.size() == most_tried || holds(offer.mix, offer.cost)) return;
      failed.emplace_back(&offer, misfit_);
    }
  }

  const Sketch& sketch_;
  const std::vector<const NodeType*>& types_;
  Sketch::Load load_;
  Sketch::Amounts deficit_;
  double limit_;
  std::vector<Sketch::Columns> fussy_;
  std::vector<Offer> offers_;
  const Sketch::Item* misfit_ = nullptr;
  std::optional<FoundMix> best_;
};

}  // namespace

Sketch::Amounts deficit_of(const Sketch& sketch, const Sketch::Columns& removed, double usable_share) {
  Sketch::Amounts deficit{};
  for (std::size_t host = 0; host < sketch.hosts(); ++host) {
    const Sketch::Amounts& amounts = removed[host] ? sketch.need_of(host) : sketch.room_of(host);
    const double factor = removed[host] ? 1 : -usable_share;
    std::ranges::transform(deficit, amounts, deficit.begin(),
                           [&](double sum, double more) { return sum + factor * more; });
  }
  for (double& amount : deficit) amount = std::max(amount, 0.0);
  sketch.count_work(static_cast<std::int64_t>(sketch.hosts()));
  return deficit;
}

double least_cost(const Sketch& sketch, const Sketch::Amounts& deficit) {
  if (deficit == Sketch::Amounts{}) return 0;
  // Any measure of room gives a bound: each resource, and the worth of CPU and memory together.
  const auto measures = [](const Sketch::Amounts& of) {
    return std::array{of[0], of[1], of[2], of[4], worth_of(of[0], of[1])};
  };
  const std::array wanted = measures(deficit);
  std::array<double, wanted.size()> cheapest{};
  cheapest.fill(beyond_any_price);
  for (std::size_t type = 0; type < sketch.types().size(); ++type) {
    const std::array room = measures(sketch.room_of(sketch.hosts() + type));
    for (std::size_t at = 0; at < room.size(); ++at)
      cheapest.at(at) = std::min(cheapest.at(at), sketch.types()[type]->cost * wanted.at(at) / (room.at(at) + 1e-9));
  }
  sketch.count_work(5 * std::ssize(sketch.types()));
  return std::ranges::max(cheapest);
}

std::optional<FoundMix> cheapest_mix(const Sketch& sketch, const Sketch::Columns& removed, double limit) {
  const Sketch::Amounts deficit = deficit_of(sketch, removed);
  if (least_cost(sketch, deficit) >= limit) return std::nullopt;
  return MixSearch(sketch, removed, deficit, limit).run();
}

}  // namespace nodetide
