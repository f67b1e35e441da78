#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/codec/record.hpp"

namespace nodetide {

inline constexpr std::string_view deletion_taint_key = "ToBeDeletedByClusterAutoscaler";
inline constexpr std::string_view candidate_taint_key = "DeletionCandidateOfClusterAutoscaler";

NODETIDE_ENUM(TaintEffect, NoSchedule, PreferNoSchedule, NoExecute);

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::NoSchedule;

  // "key=value:Effect" or "key:Effect", with stray spaces allowed.
  static std::optional<Taint> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  NODETIDE_RECORD(Taint, key, value, effect);
};

NODETIDE_ENUM(TolerationOperator, Equal, Exists, Gt, Lt, Unknown);

struct Toleration {
  std::string key;
  TolerationOperator op = TolerationOperator::Equal;
  std::string value;
  std::optional<TaintEffect> effect;

  [[nodiscard]] bool tolerates(const Taint& taint) const;
  NODETIDE_RECORD(Toleration, key, op, value, effect);
};

// True unless the taint keeps a pod with these tolerations off a node. PreferNoSchedule never does.
bool admits(const Taint& taint, const std::vector<Toleration>& tolerations);

}  // namespace nodetide
