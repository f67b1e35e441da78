#include "actors/executor/decision_log.hpp"

#include "support/log.hpp"

namespace nodetide {

void log_decision(const Decision& decision) {
  log::Fields fields{{"act", std::string(name_of(decision.act))}};
  if (decision.reason.cause != Cause::None) fields.emplace_back("cause", name_of(decision.reason.cause));
  if (!decision.group.empty()) fields.emplace_back("group", decision.group.value);
  if (!decision.node.empty()) fields.emplace_back("node", decision.node.value);
  switch (decision.act) {
    case Act::Warn:
      // The level and the fields already say what its headline would.
      log::warn(decision.reason.detail, fields);
      break;
    case Act::BackOff:
    case Act::RestartActor:
    case Act::EvictionFailed:
    case Act::DistrustPurchase:
      log::warn(describe(decision), fields);
      break;
    case Act::EvictPod:
      log::debug(describe(decision), fields);
      break;
    default:
      log::info(describe(decision), fields);
  }
}

}  // namespace nodetide
