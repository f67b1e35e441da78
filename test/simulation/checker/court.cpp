#include "test/simulation/checker/court.hpp"

namespace nodetide::checking {

void Court::judge(int invariant, std::int64_t beats, const Objection& objection) {
  std::string newest;
  for (std::size_t left = views.size(); left > 0; --left) {
    const View& earlier = views[left - 1];
    std::string text = objection(earlier);
    if (text.empty()) return;
    if (newest.empty()) newest = std::move(text);
    if (earlier.beats <= view().beats - beats) break;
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
