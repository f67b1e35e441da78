#pragma once

#include "bus/bus.hpp"
#include "bus/recording/recorder.hpp"

namespace nodetide::recording {

// Records what crosses the edge's end of another bus, for a process whose core runs elsewhere. There is no journal, so
// the recorder's Opening must say `journalled = false`. The recorder must outlive the handler given to `on_command`.
class RecordingBus final : public EdgePort {
 public:
  RecordingBus(EdgePort& bus, Recorder& recorder, std::function<Time()> now)
      : bus_(bus), recorder_(recorder), now_(std::move(now)) {}

  void publish(Event event) override;
  void on_command(std::function<void(Command)> handler) override;

 private:
  EdgePort& bus_;
  Recorder& recorder_;
  const std::function<Time()> now_;
};

}  // namespace nodetide::recording
