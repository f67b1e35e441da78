#pragma once

#include <map>

#include "actors/reporter/event_writer.hpp"
#include "actors/reporter/status_config_map.hpp"
#include "actors/runtime/step.hpp"

namespace nodetide {

// Turns what the other actors do into announcements, Kubernetes Events, the overview and the status ConfigMap.
struct Reporter {
  void handle(ReporterMessage message, Step& step);
  void recover(Time /*now*/) {}

  Shared<Snapshot> snapshot;
  // It has not answered the last snapshot yet. It does so only when it can use the next one.
  bool holding = false;
  Time taken_at;
  ScaleUpReport scale_up;
  ScaleDownReport scale_down;
  std::optional<Time> scale_up_planned;
  std::optional<Time> scale_down_planned;
  // The refusal last announced for each shape.
  std::map<Digest, std::string> refused;
  Time refusals_reported_at;

  bool changed = false;
  // When the first backoff or cooldown ends, which changes the overview.
  std::optional<Time> lapses;
  Shared<Overview> published;
  Time published_at;

  EventWriter events;
  StatusConfigMap status;
  NODETIDE_RECORD(Reporter, snapshot, holding, taken_at, scale_up, scale_down, scale_up_planned, scale_down_planned,
                  refused, refusals_reported_at, changed, lapses, published, published_at, events, status);

 private:
  void announce(Decision decision, Step& step);
  void take(const SnapshotOffer& offer);
  void take(const ScaleUpReport& report, Step& step);
  void take(const ScaleDownReport& report, const Step& step);
  void take(const Restarted& restarted, Step& step);
  void take(const Notice& notice, Step& step);
  void take(const CommandResult& result, Step& step);
  void report_refusals(Step& step);
  void publish(Step& step);
};

}  // namespace nodetide
