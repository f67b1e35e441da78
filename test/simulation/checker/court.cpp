#include "test/simulation/checker/court.hpp"

namespace nodetide::checking {

void Court::judge(int invariant, std::int64_t beats, const Objection& objection) {
  std::string newest;
  for (auto at = views.rbegin(); at != views.rend(); ++at) {
    std::string text = objection(*at);
    if (text.empty()) return;
    if (newest.empty()) newest = std::move(text);
    if (at->beats <= view().beats - beats) break;
  }
  violate(invariant, std::move(newest));
}

void Court::take(const std::vector<Event>& events) {
  View next = view();
  ++next.serial;
  for (const Event& event : events) next.apply(event, world.now());
  views.push_back(std::move(next));
  while (views.size() > 1 && views[1].beats < view().beats - queued_beats) views.pop_front();
}

}  // namespace nodetide::checking
