#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/codec/record.hpp"

namespace nodetide {

inline constexpr std::string_view deletion_taint_key = "ToBeDeletedByClusterAutoscaler";
inline constexpr std::string_view candidate_taint_key = "DeletionCandidateOfClusterAutoscaler";

NODETIDE_STORED_ENUM(TaintEffect, (NoSchedule, "NoSchedule"), (PreferNoSchedule, "PreferNoSchedule"),
                     (NoExecute, "NoExecute"));

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::NoSchedule;

  // "key=value:Effect" or "key:Effect", with stray spaces allowed.
  static std::optional<Taint> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  static constexpr std::size_t original_fields = 3;
  NODETIDE_STORED_RECORD(Taint, "Taint", (key, "key"), (value, "value"), (effect, "effect"));
};

NODETIDE_STORED_ENUM(TolerationOperator, (Equal, "Equal"), (Exists, "Exists"), (Gt, "Gt"), (Lt, "Lt"),
                     (Unknown, "Unknown"));

struct Toleration {
  std::string key;
  TolerationOperator op = TolerationOperator::Equal;
  std::string value;
  std::optional<TaintEffect> effect;

  [[nodiscard]] bool tolerates(const Taint& taint) const;
  static constexpr std::size_t original_fields = 4;
  NODETIDE_STORED_RECORD(Toleration, "Toleration", (key, "key"), (op, "op"), (value, "value"), (effect, "effect"));
};

// True unless the taint keeps a pod with these tolerations off a node. PreferNoSchedule never does.
bool admits(const Taint& taint, const std::vector<Toleration>& tolerations);

}  // namespace nodetide
