#include "bus/recording/recording_bus.hpp"

namespace nodetide::recording {

void RecordingBus::publish(Event event) {
  if (recorder_.active()) recorder_.add(Delivered{.time = now_(), .events = {event}});
  bus_.publish(std::move(event));
}

void RecordingBus::on_command(std::function<void(Command)> handler) {
  if (handler) {
    handler = [&recorder = recorder_, now = now_, next = std::move(handler)](Command command) {
      if (recorder.active()) recorder.add(Delivered{.time = now(), .commands = {{command}}});
      next(std::move(command));
    };
  }
  bus_.on_command(std::move(handler));
}

}  // namespace nodetide::recording
