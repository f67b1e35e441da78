#include "actors/reporter/event_writer.hpp"

#include <utility>

#include "messages/codec/digest.hpp"

namespace nodetide {
namespace {

constexpr std::size_t most_events_held = 32;

}  // namespace

void EventWriter::write(WriteEvent event, Step& step) {
  if (step.settings.dry_run) return;
  if (step.self.epoch.empty()) {
    if (held.size() == most_events_held) held.erase(held.begin());
    held.push_back(std::move(event));
    return;
  }
  if (!step.settings.report.repeat_events) {
    // Events on the status ConfigMap are about different groups and nodes, so only the message tells them apart.
    const Digest likeness =
        digest_of(event.object, event.uid, event.reason, event.kind == "ConfigMap" ? event.message : "");
    Time& until = muted[likeness];
    if (step.now < until) return;
    until = step.now + event_silence;
  }
  step.command(std::move(event));
}

void EventWriter::flush(Step& step) {
  for (WriteEvent& event : std::exchange(held, {})) write(std::move(event), step);
}

void EventWriter::forget_expired(Time now) {
  std::erase_if(muted, [&](const auto& entry) { return now >= entry.second; });
}

}  // namespace nodetide
