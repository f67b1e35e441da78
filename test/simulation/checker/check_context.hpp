#pragma once

#include <deque>
#include <set>

#include "test/simulation/checker/view.hpp"

namespace nodetide::checking {

struct Violation {
  // Its number in docs/safety.md. Zero is for an actor that crashed by itself, or a core that never goes idle.
  int invariant = 0;
  Time time;
  std::string text;
};

// Allowance: a decision passes through several mailboxes between its snapshot and its command, so it may rest on any
// view of the last two heartbeats. Counting heartbeats leaves out the time for which the process was paused.
inline constexpr std::int64_t decision_beats = 2;
// Allowance: a proposal waits up to 10 s for its group's previous write or removal.
inline constexpr std::int64_t queued_beats = 8;

// Shared by all rules: the true state, what the current process could have known, and the violations so far.
struct CheckContext {
  // What is wrong with a decision, given a view; empty if nothing is.
  using Objection = std::function<std::string(const View&)>;

  void violate(int invariant, std::string text) { violations.push_back({invariant, world.now(), std::move(text)}); }
  // Records a violation only if the decision is wrong in every view of the last `beats` heartbeats.
  void judge(int invariant, std::int64_t beats, const Objection& objection);
  // The views of the last `beats` heartbeats, newest first.
  [[nodiscard]] std::vector<const View*> recent_views(std::int64_t beats) const;
  void take(const std::vector<Event>& events);

  [[nodiscard]] const View& view() const { return views.back(); }
  [[nodiscard]] Time process_now() const { return world.now() + offset; }
  // Allowance: the core compares the API server's times with its own clock, and sees them late.
  [[nodiscard]] Duration slack() const { return std::chrono::abs(offset) + 20s; }

  const simulated::World& world;
  const Settings& settings;
  const Limits& limits;
  // Empty while no process leads.
  Epoch epoch;
  Duration offset{};
  // The newest is last.
  std::deque<View> views{View{}};
  // Groups barred from scale-down because the provider deleted a machine other than the chosen one.
  std::set<GroupId> barred;
  std::vector<Violation> violations;
};

}  // namespace nodetide::checking
