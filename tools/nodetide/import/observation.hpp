#pragma once

#include <optional>
#include <string>
#include <variant>

#include "messages/protocol/events.hpp"
#include "providers/clusterapi/objects.hpp"

namespace nodetide::importer {

struct InfrastructureTemplate {
  clusterapi::TemplateKind kind;
  clusterapi::TemplateStatus status;
};

// The group ConfigMap of one namespace.
struct GroupConfig {
  ObjectName name;
  // Its key `groups`. None once it has been deleted.
  std::optional<std::string> text;
};

// What the input says of one object at one time.
struct Observation {
  Time time;
  // It may belong to the list that a watch begins with, or is part of a dump.
  bool listed = false;
  // A Cluster API object has been deleted. For other kinds there is `Gone`.
  bool deleted = false;
  std::variant<Observed, Gone, Shared<clusterapi::Scalable>, Shared<clusterapi::MachineObject>,
               Shared<InfrastructureTemplate>, GroupConfig>
      subject;
};

struct TimedEvent {
  Time time;
  Event event;
};

}  // namespace nodetide::importer
