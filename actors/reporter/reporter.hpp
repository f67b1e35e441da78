#pragma once

#include <map>

#include "actors/reporter/status_text.hpp"
#include "actors/runtime/step.hpp"

namespace nodetide {

// Turns what the other actors do into announcements, Kubernetes Events, the overview and the status ConfigMap.
struct Reporter {
  void handle(ReporterMessage message, Step& step);
  void recover(Time /*now*/) {}

  Shared<Snapshot> snapshot;
  // The next snapshot is asked for only when it can be used.
  bool holding = false;
  Time taken_at;
  GrowthReport growth;
  ShrinkReport shrink;
  std::optional<Time> planned_growth;
  std::optional<Time> planned_shrink;
  // The refusal last announced for each shape.
  std::map<Digest, std::string> refused;
  Time refusals_told_at;
  // Events that are not repeated before these times, by a digest of what makes them alike.
  std::map<Digest, Time> muted;

  // What a standby was told, and can write only once it leads.
  std::vector<WriteEvent> held;

  bool changed = false;
  // The overview changes by the passing of time alone.
  std::optional<Time> lapses;
  Shared<Overview> published;
  Time published_at;

  StatusText status_text;
  bool status_changed = false;
  Time status_at;
  // Of the groups' memories: as of the snapshot revision `digested`, and as last written.
  Digest memories;
  std::uint64_t digested = 0;
  Digest saved;
  std::optional<CommandId> status_write;
  bool status_failing = false;
  NODETIDE_RECORD(Reporter, snapshot, holding, taken_at, growth, shrink, planned_growth, planned_shrink, refused,
                  refusals_told_at, muted, held, changed, lapses, published, published_at, status_text, status_changed,
                  status_at, memories, digested, saved, status_write, status_failing);

 private:
  void announce(Decision decision, Step& step);
  void write_event(WriteEvent event, Step& step);
  void take(const Notice& notice, Step& step);
  void take(const CommandResult& result, Step& step);
  void tell_refusals(Step& step);
  void publish(Step& step);
  void write_status(Step& step);
};

}  // namespace nodetide
