#include "actors/runtime/step.hpp"

namespace nodetide {

void Step::post(Address receiver, AnyMessage message) {
  outputs.messages.push_back({self.address, std::move(receiver), ++self.messages_sent, self.epoch, std::move(message)});
}

CommandId Step::command(Action action) {
  CommandId id{self.address, now, ++self.commands_sent};
  outputs.commands.push_back({id, self.epoch, now + command_lifetime, std::move(action)});
  return id;
}

void Step::decide(Decision decision) {
  decision.time = now;
  send(reporter_address(), std::move(decision));
}

bool Step::reached(Time time) {
  if (now < time) wake_at(time);
  return now >= time;
}

}  // namespace nodetide
