#include "test/simulation/checker/checker.hpp"

#include <fmt/core.h>

#include "test/simulation/checker/outcome.hpp"

namespace nodetide::checking {

void Checker::witness(const simulated::Happening& happening) {
  std::visit(Overloaded{[&](const simulated::Started& started) {
                          context_.epoch = started.epoch;
                          context_.offset = started.offset;
                          context_.views = {View{}};
                        },
                        [&](const simulated::LeadershipLost&) { context_.epoch = {}; },
                        [&](const simulated::Taken& taken) { context_.take(taken.events); },
                        [&](const simulated::Change& change) {
                          if (!is_essential(change.source)) return;
                          last_change_ = context_.world.now();
                          last_changed_ = change.name;
                          if (change.source != Source::Pods) last_node_change_ = last_change_;
                        },
                        [](const auto&) {}},
             happening);
  writes_.witness(happening);
  removals_.witness(happening);
  replicas_.witness(happening);
  surges_.witness(happening);
  node_budgets_.witness(happening);
  moves_.witness(happening);
  purchases_.witness(happening);
  requests_.witness(happening);
  words_.witness(happening);
}

bool Checker::check_progress() {
  const Time now = context_.world.now();
  std::map<Uid, Time> still;
  for (const Shared<Pod>& pod : helpable_pods(context_)) {
    const Time since = still[pod->uid] = helpable_since_.try_emplace(pod->uid, now).first->second;
    if (now - since <= longest_fair_wait(context_)) continue;
    context_.violate(4, fmt::format("pod {} has waited {} for a node that a healthy group could add", pod->id().text(),
                                    format_duration(now - since)));
  }
  helpable_since_ = std::move(still);
  return !helpable_since_.empty();
}

std::optional<Violation> Checker::unfinished(Duration stillness) const {
  const Time now = context_.world.now();
  // Allowance: pods that preempt their own affinity peers can keep the scheduler busy for ever. No drain or scale-up is
  // to blame if no node and no group has changed for an hour.
  if (now - last_change_ < stillness && now - last_node_change_ < 1h) {
    return Violation{6, now,
                     fmt::format("the cluster keeps changing: {} did {} ago", last_changed_.text(),
                                 format_duration(now - last_change_))};
  }
  if (const auto pods = helpable_pods(context_); !pods.empty()) {
    return Violation{4, now,
                     "pod " + pods.front()->id().text() + " is left pending, though a healthy group could hold it"};
  }
  if (std::string text = missing_room(context_); !text.empty()) return Violation{4, now, std::move(text)};
  const auto foreign = [&](const NodeName& node) { return writes_.has_foreign_cordon(node); };
  if (std::string text = leftover(context_, foreign); !text.empty()) return Violation{7, now, std::move(text)};
  if (std::string text = removable_node(context_); !text.empty()) return Violation{6, now, std::move(text)};
  if (std::string text = replaceable_node(context_); !text.empty()) return Violation{6, now, std::move(text)};
  if (std::string text = lost_machine(context_); !text.empty()) return Violation{6, now, std::move(text)};
  if (std::string text = words_.unexplained(); !text.empty()) return Violation{10, now, std::move(text)};
  return std::nullopt;
}

}  // namespace nodetide::checking
