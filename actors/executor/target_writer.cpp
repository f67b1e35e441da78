#include "actors/executor/target_writer.hpp"

#include <fmt/core.h>

#include "providers/refusal.hpp"

namespace nodetide {

GroupReading TargetWriter::write(const GroupReading& reading, int target, Freshness read_back,
                                 const CallGuard& call_guard, const std::function<void()>& not_shown) {
  const auto unknown = [&](const std::string& why) {
    unsettled_until_ = clock_.now() + write_lifetime;
    unsettled_generation_ = reading.group.generation;
    not_shown();
    return Refusal(Cause::CallFailed, why, Outcome::Unknown);
  };
  call_guard.check();
  try {
    provider_.set_target(reading, target, call_guard);
  } catch (const CallError& error) {
    if (error.failure() == CallFailure::Uncertain) throw unknown(error.what());
    if (error.failure() == CallFailure::Denied || error.failure() == CallFailure::Unreachable)
      throw Refusal(Cause::NoAccess, error.what(), Outcome::Failed);
    throw;
  }
  // An accepted write is not an effect. From here on no error may read as "nothing changed".
  std::optional<GroupReading> after;
  try {
    after = provider_.read_group(id_, read_back, CallGuard{.lane = call_guard.lane});
  } catch (const std::exception& error) {
    throw unknown(std::string("the new size could not be read back: ") + error.what());
  }
  if (!after) throw Refusal(Cause::GroupGone, "the group no longer exists");
  if (after->group.target == reading.group.target) {
    not_shown();
    throw Refusal(Cause::NotApplied,
                  fmt::format("size {} was accepted, but the size is {} again", target, after->group.target),
                  Outcome::Failed);
  }
  return std::move(*after);
}

}  // namespace nodetide
