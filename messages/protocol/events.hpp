#pragma once

#include <string>
#include <variant>
#include <vector>

#include "messages/model/settings.hpp"
#include "messages/protocol/commands.hpp"
#include "messages/protocol/sources.hpp"

namespace nodetide {

// An object is new or has changed. A group's name is its id.
struct Observed {
  Source source = Source::Pods;
  ObjectName name;
  Object object;
  NODETIDE_STORED_RECORD(Observed, "Observed", (source, "source"), (name, "name"), (object, "object"));
};

struct Gone {
  Source source = Source::Pods;
  ObjectName name;
  NODETIDE_STORED_RECORD(Gone, "Gone", (source, "source"), (name, "name"));
};

// `Live`: all is listed and the watch is open, or the kind does not exist here. `Stale`: it was live, and is catching
// up. `Unavailable`: it cannot be listed, or holds an object that cannot be understood.
NODETIDE_STORED_ENUM(SourceState, (Loading, "Loading"), (Live, "Live"), (Stale, "Stale"), (Unavailable, "Unavailable"));

// `Live` comes after all events of the initial list. A resync sends `Loading`, then every object, then `Live`.
struct SourceChanged {
  Source source = Source::Pods;
  SourceState state = SourceState::Loading;
  std::string detail;
  // It is not live because the server refuses nodetide's credentials or role.
  bool forbidden = false;
  // What is wrong with the ConfigMap behind this source, whose last valid content is in force. Empty if nothing is.
  std::string rejected_config;
  NODETIDE_STORED_RECORD(SourceChanged, "SourceChanged", (source, "source"), (state, "state"), (detail, "detail"),
                         (forbidden, "forbidden"), (rejected_config, "rejected_config"));
};

inline constexpr Duration heartbeat_period = 2s;
// With no heartbeat for this long, the cluster cache counts as stale.
inline constexpr Duration heartbeat_patience = 10s;

struct Heartbeat {
  Time sent;
  NODETIDE_STORED_RECORD(Heartbeat, "Heartbeat", (sent, "sent"));
};

// The core may act, and stamps its commands with this epoch. Until the first one, it only keeps its cache warm.
struct Leading {
  Epoch epoch;
  NODETIDE_STORED_RECORD(Leading, "Leading", (epoch, "epoch"));
};

struct LimitsGranted {
  Limits limits;
  NODETIDE_STORED_RECORD(LimitsGranted, "LimitsGranted", (limits, "limits"));
};

// Something that an operator should know, such as a malformed annotation. The edge sends each once.
struct Notice {
  // The Kubernetes Event to write, if `kind` is set; its message is the text.
  std::string kind;
  ObjectName object;
  std::string event_reason;
  GroupId group;
  std::string text;
  NODETIDE_STORED_RECORD(Notice, "Notice", (kind, "kind"), (object, "object"), (event_reason, "event_reason"),
                         (group, "group"), (text, "text"));
};

using Event = std::variant<Observed, Gone, SourceChanged, Heartbeat, Leading, LimitsGranted, Notice, CommandResult>;

// Where the edge sends what it learns. Safe to call from any thread; each thread's order is kept.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void publish(Event event) = 0;
};

}  // namespace nodetide
