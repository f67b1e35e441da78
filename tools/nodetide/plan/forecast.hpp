#pragma once

#include "messages/protocol/overview.hpp"
#include "tools/nodetide/plan/capture.hpp"
#include "tools/nodetide/plan/hourly_cost.hpp"

// The stored names of these records' fields are the keys of `nodetide plan -o json`.
namespace nodetide::plan {

// clang-format off
NODETIDE_STORED_ENUM(Fate,
  (HasNode, "HasNode"),    // It runs already, or names its node.
  (FitsToday, "FitsToday"),
  (NeedsNode, "NeedsNode"),  // A new node, from a scale-up for it or one in progress.
  (Pending, "Pending"),
  (Rejected, "Rejected"));  // By the API server.
// clang-format on

struct Refusal {
  GroupId group;
  Cause cause = Cause::None;
  std::string detail;
  NODETIDE_STORED_RECORD(Refusal, "Refusal", (group, "group"), (cause, "cause"), (detail, "detail"));
};

// What would become of some pods of one workload.
struct PodsForecast {
  Fate fate = Fate::Pending;
  int pods = 0;
  GroupId group;
  Cause cause = Cause::None;
  std::string detail;
  std::vector<Refusal> refusals;
  NODETIDE_STORED_RECORD(PodsForecast, "Prospect", (fate, "fate"), (pods, "pods"), (group, "group"), (cause, "cause"),
                         (detail, "detail"), (refusals, "refusals"));
};

// Also for a CapacityBuffer or a ProvisioningRequest, whose pods are those that it asks room for.
struct WorkloadForecast {
  std::string kind;
  std::string name;
  int pods_before = 0;
  int pods_after = 0;
  std::vector<PodsForecast> prospects;
  std::vector<std::string> notes;
  NODETIDE_STORED_RECORD(WorkloadForecast, "WorkloadForecast", (kind, "kind"), (name, "name"),
                         (pods_before, "pods_before"), (pods_after, "pods_after"), (prospects, "prospects"),
                         (notes, "notes"));
};

struct GroupForecast {
  GroupId group;
  int size = 0;
  // The scale-up that is due without the files.
  int due_anyway = 0;
  // What the files add to that. Negative if they replace pods that are pending now.
  int added = 0;
  // What those `added` nodes cost for a month, if the group has a price.
  std::optional<double> monthly;
  NODETIDE_STORED_RECORD(GroupForecast, "GroupForecast", (group, "group"), (size, "size"), (due_anyway, "due_anyway"),
                         (added, "added"), (monthly, "monthly_cost"));
};

struct Forecast {
  std::vector<WorkloadForecast> workloads;
  // Only groups that would scale up, with or without the files.
  std::vector<GroupForecast> groups;
  std::vector<std::string> skipped;
  std::vector<std::string> notes;
  std::vector<HourlyCost> costs;
  NODETIDE_STORED_RECORD(Forecast, "Forecast", (workloads, "workloads"), (groups, "groups"), (skipped, "skipped"),
                         (notes, "notes"), (costs, "hourly_costs"));
};

// Turns on what the submission's buffers and requests need. Returns the flags that were off.
std::vector<std::string> serve_kinds_of(const Submission& submission, Settings& settings);

// Asks the core in a dry run twice, without the submission and with it. Touches nothing outside.
Forecast make_forecast(Capture capture, const Submission& submission, Settings settings, const Limits& limits,
                       Seed seed);

std::string forecast_text(const Forecast& forecast);
std::string forecast_json(const Forecast& forecast);

}  // namespace nodetide::plan
