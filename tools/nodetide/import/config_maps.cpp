#include "tools/nodetide/import/config_maps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "messages/model/printable.hpp"
#include "messages/model/sorting.hpp"
#include "messages/model/text.hpp"
#include "providers/overrides/read.hpp"

namespace nodetide::importer {
namespace {

// Null for any other object.
const ObjectName* config_map_in(const Observation& observation) {
  return std::visit(
      []<class Subject>(const Subject& subject) -> const ObjectName* {
        if constexpr (std::is_same_v<Subject, GroupConfig>) return &subject.name;
        if constexpr (requires { subject.source; })
          return subject.source == Source::Priorities ? &subject.name : nullptr;
        return nullptr;
      },
      observation.subject);
}

class RuledGroups {
 public:
  explicit RuledGroups(Imported& imported) : imported_(imported) {}

  void take(Time time, const GroupConfig& config) {
    name_ = config.name;
    try {
      rules_ = config.text ? overrides::read_rules(*config.text) : overrides::Rules{};
    } catch (const InputError& error) {
      const std::string fault = fmt::format("ConfigMap {}, {}", printable(name_.text()), error.what());
      if (time == imported_.start) throw InputError(fault);
      imported_.warnings.push_back(fmt::format("the edit of {} is passed over: {}", format_time(time), fault));
      return;
    }
    for (const overrides::Rule& rule : rules_) lines_.insert(rule.line);
    for (const auto& [name, group] : given_) publish(time, name, *group);
  }

  void take(TimedEvent timed) {
    const auto* observed = std::get_if<Observed>(&timed.event);
    if (observed != nullptr && observed->source == Source::Groups) {
      publish(timed.time, observed->name, *(given_[observed->name] = std::get<Shared<Group>>(observed->object)));
      return;
    }
    const auto* gone = std::get_if<Gone>(&timed.event);
    if (gone != nullptr && gone->source == Source::Groups) given_.erase(gone->name);
    imported_.events.push_back(std::move(timed));
  }

  void conclude() {
    imported_.notes.push_back(fmt::format("Group rules and prices, from ConfigMap {}.", name_.text()));
    imported_.warnings.insert(imported_.warnings.end(), problems_.begin(), problems_.end());
    for (const int line : lines_) {
      if (matched_.contains(line)) continue;
      imported_.warnings.push_back(fmt::format("ConfigMap {}, {}: no group matches the rule at line {}", name_.text(),
                                               overrides::rules_origin, line));
    }
  }

 private:
  void publish(Time time, const ObjectName& name, const Group& given) {
    for (const overrides::Rule& rule : rules_) {
      if (rule.matches(given)) matched_.insert(rule.line);
    }
    Group group = apply_rules(rules_, given, name_);
    if (group.problem != given.problem) problems_.insert(group.id.value + " is left alone: " + group.problem.why());
    imported_.events.push_back({time, Observed{Source::Groups, name, share(std::move(group))}});
  }

  Imported& imported_;
  ObjectName name_;
  overrides::Rules rules_;
  std::map<ObjectName, Shared<Group>> given_;
  // The lines of all rules, and of those that have matched a group.
  std::set<int> lines_;
  std::set<int> matched_;
  std::set<std::string> problems_;
};

}  // namespace

void choose_config_maps(std::vector<Observation>& observations, const ImportOptions& options) {
  const std::string& own = options.group_config_map.namespace_name;
  std::map<std::string, std::set<std::string>> namespaces;
  for (const Observation& observation : observations) {
    if (const ObjectName* name = config_map_in(observation)) namespaces[name->name].insert(name->namespace_name);
  }
  for (const auto& [name, found] : namespaces) {
    if (found.size() == 1 || found.contains(own)) continue;
    throw InputError(fmt::format("the namespaces {} each have a ConfigMap {}; choose one with --namespace",
                                 printable(join({found.begin(), found.end()}, ", ")), name));
  }
  std::erase_if(observations, [&](const Observation& observation) {
    const ObjectName* name = config_map_in(observation);
    return name != nullptr && name->namespace_name != own && namespaces.at(name->name).size() > 1;
  });
}

void apply_group_config(const std::vector<Observation>& observations, Imported& imported) {
  const auto is_config = [](const Observation& observation) {
    return std::holds_alternative<GroupConfig>(observation.subject);
  };
  if (std::ranges::none_of(observations, is_config)) return;
  std::vector<TimedEvent> events = std::exchange(imported.events, {});
  stable_sort_by(events, &TimedEvent::time);
  RuledGroups groups(imported);
  auto event = events.begin();
  for (const Observation& observation : observations) {
    if (!is_config(observation)) continue;
    for (; event != events.end() && event->time < observation.time; ++event) groups.take(std::move(*event));
    groups.take(observation.time, std::get<GroupConfig>(observation.subject));
  }
  for (; event != events.end(); ++event) groups.take(std::move(*event));
  groups.conclude();
}

}  // namespace nodetide::importer
