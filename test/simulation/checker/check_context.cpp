#include "test/simulation/checker/check_context.hpp"

#include <algorithm>

namespace nodetide::checking {
namespace {

void note_intruders(View& view, const Event& event) {
  const auto* observed = std::get_if<Observed>(&event);
  if (observed == nullptr) return;
  const auto note = [&](const Shared<Pod>& pod) {
    const Shared<Node>* node = view.nodes.find(pod->node);
    if (node != nullptr && !pod->shape->daemon && !welcomes(**node, *pod->shape)) view.intruded[pod->node] = true;
  };
  if (const auto* pod = std::get_if<Shared<Pod>>(&observed->object)) note(*pod);
  if (const auto* node = std::get_if<Shared<Node>>(&observed->object))
    std::ranges::for_each(view.pods_on((*node)->name), note);
}

}  // namespace

void CheckContext::judge(int invariant, std::int64_t beats, const Objection& objection) {
  std::string newest;
  for (const View* earlier : recent_views(beats)) {
    std::string text = objection(*earlier);
    if (text.empty()) return;
    if (newest.empty()) newest = std::move(text);
  }
  violate(invariant, std::move(newest));
}

std::vector<const View*> CheckContext::recent_views(std::int64_t beats) const {
  std::vector<const View*> recent;
  for (std::size_t left = views.size(); left > 0; --left) {
    if (recent.emplace_back(&views[left - 1])->beats <= view().beats - beats) break;
  }
  return recent;
}

void CheckContext::take(const std::vector<Event>& events) {
  View next = view();
  ++next.serial;
  for (const Event& event : events) next.apply(event, world.now());
  for (const Event& event : events) note_intruders(next, event);
  views.push_back(std::move(next));
  while (views.size() > 1 && views[1].beats < view().beats - queued_beats) views.pop_front();
}

}  // namespace nodetide::checking
