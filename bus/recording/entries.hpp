#pragma once

#include <memory>
#include <variant>

#include "messages/protocol/events.hpp"

// What a recording holds. docs/replay.md describes the file. Fields, kinds and enumerators may be added, here and in
// messages/. Their stored names and defaults never change: old files would change their meaning.
namespace nodetide::recording {

inline constexpr int format_version = 1;

// The first entry of a file. Another follows each time that a simulated process starts again, with an empty core.
struct Opening {
  int version = format_version;
  // Filled in by the writer if left empty.
  std::string release;
  Time time;
  Settings settings = Settings::when_absent();
  Limits limits;
  Seed seed;
  // False with no local core, as in an import or an agent: deliveries hold only `time`, `events` and `commands`.
  bool journalled = true;
  NODETIDE_STORED_RECORD(Opening, "Opening", (version, "version"), (release, "release"), (time, "time"),
                         (settings, "settings"), (limits, "limits"), (seed, "seed"), (journalled, "journalled"));
};

class Encoder;

// The state of a whole core, which only actors/runtime/checkpoint.hpp knows.
class SavedCore {
 public:
  virtual ~SavedCore() = default;
  virtual void encode(Encoder& encoder) const = 0;
};

// Follows the opening of a file that continues an earlier one.
struct Checkpoint {
  Time time;
  // Null with no journal, with no loader, and if the actors of the release that wrote it had other fields.
  std::shared_ptr<const SavedCore> core;
  // The state built up by earlier events, as events for a new core. The store fills it in.
  std::vector<Event> events;
};

struct Sent {
  // In a file, Publish and WriteStatus are empty, and `content` stands for what they held.
  Command command;
  Digest content;
  NODETIDE_STORED_RECORD(Sent, "Sent", (command, "command"), (content, "content"));
};

// One step of one actor, with what it caused. The step that sent a message comes before the one that takes it.
struct Delivered {
  Time time;
  Address receiver{Role::Cluster};
  Address sender;
  // Counts the sender's messages. Zero for a batch of events, and for a timer, which has no events.
  std::uint64_t sequence = 0;
  std::vector<Event> events;
  std::vector<Sent> commands;
  // How many messages the step sent to other actors, and the timer that it asked for.
  std::uint64_t messages = 0;
  std::optional<Time> wake;
  // The error, if the actor crashed, and whether the crash was injected before it saw the message.
  std::optional<std::string> crash;
  bool forced = false;
  NODETIDE_STORED_RECORD(Delivered, "Delivered", (time, "time"), (receiver, "receiver"), (sender, "sender"),
                         (sequence, "sequence"), (events, "events"), (commands, "commands"), (messages, "messages"),
                         (wake, "wake"), (crash, "crash"), (forced, "forced"));
};

// A finished actor has ended. The next message to its address starts a new one.
struct Dropped {
  Address actor;
  NODETIDE_STORED_RECORD(Dropped, "Dropped", (actor, "actor"));
};

// The last entry of a file that was not cut short.
struct Closing {
  Time time;
  NODETIDE_STORED_RECORD(Closing, "Closing", (time, "time"));
};

using Entry = std::variant<Opening, Checkpoint, Delivered, Dropped, Closing>;

// Replaces the content of a Publish or a WriteStatus by its digest, and leaves all else as it is.
class Condenser {
 public:
  void condense(Sent& sent);

 private:
  // The long lists of an overview change less often than the rest.
  std::pair<Shared<std::vector<PodVerdict>>, Digest> pods_;
  std::pair<Shared<std::vector<NodeVerdict>>, Digest> nodes_;
};

// As in a file, on one line, but with shapes spelled out.
std::string spelled(const Sent& sent);

}  // namespace nodetide::recording
