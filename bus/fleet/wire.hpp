#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "bus/fleet/names.hpp"
#include "bus/transport.hpp"
#include "messages/model/text.hpp"
#include "messages/protocol/events.hpp"

// All that passes through NATS or is kept there. A message is "nodetide/VERSION", a line of JSON, and perhaps a body.
// Within a version nothing is renamed or changes its default. Kinds, commands, fields and reasons may be added, because
// each agent declares what it knows; docs/fleet.md has the rules.
namespace nodetide::fleet {

inline constexpr int wire_version = 2;
// The stored leases have a version of their own. Hubs of all releases share the one table, so no cluster is leased
// twice.
inline constexpr int leases_version = 1;

// New for each start of an agent.
using AgentId = Id<std::uint64_t, struct AgentIdTag>;
// One connection of an agent to a hub, from a snapshot to the first lost frame.
using SessionId = Id<std::uint64_t, struct SessionIdTag>;

// Sent by an agent that is the leader and has no hub.
struct Hello {
  AgentId agent;
  // Rises with each session, so that a late offer is ignored.
  std::uint64_t attempt = 0;
  NODETIDE_STORED_RECORD(Hello, "Hello", (agent, "agent"), (attempt, "attempt"));
};

// From the hub that has the cluster's lease.
struct Offer {
  Hello hello;
  HubId hub;
  SessionId session;
  NODETIDE_STORED_RECORD(Offer, "Offer", (hello, "hello"), (hub, "hub"), (session, "session"));
};

struct Reject {
  // Empty if the hello could not be read.
  AgentId agent;
  std::string why;
  NODETIDE_STORED_RECORD(Reject, "Rebuff", (agent, "agent"), (why, "why"));
};

// Its body is the next piece of a session's lines, cut anywhere. With no body, it is a keepalive.
struct Frame {
  SessionId session;
  // Both count frames with a body: those sent, this one included, and those of the other side that have been read.
  std::uint64_t sequence = 0;
  std::uint64_t taken = 0;
  // On the sender's clock, and the latest such time that has come from the other side.
  Time sent;
  Time echo;
  NODETIDE_STORED_RECORD(Frame, "Frame", (session, "session"), (sequence, "sequence"), (taken, "taken"), (sent, "sent"),
                         (echo, "echo"));
};

struct Goodbye {
  SessionId session;
  std::string why;
  NODETIDE_STORED_RECORD(Goodbye, "Goodbye", (session, "session"), (why, "why"));
};

// These two pass between hubs, with the text as their body.
struct Question {
  HubId from;
  std::uint64_t serial = 0;
  NODETIDE_STORED_RECORD(Question, "Question", (from, "from"), (serial, "serial"));
};

struct Answer {
  std::uint64_t serial = 0;
  // Where this piece begins, and the length of the whole.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  NODETIDE_STORED_RECORD(Answer, "Answer", (serial, "serial"), (offset, "offset"), (size, "size"));
};

struct HubEntry {
  HubId hub;
  // Counts its renewals.
  std::uint64_t beat = 0;
  std::vector<ClusterName> clusters;
  NODETIDE_STORED_RECORD(HubEntry, "HubEntry", (hub, "hub"), (beat, "beat"), (clusters, "clusters"));
};

// The value of the key "leases".
struct LeaseTable {
  std::vector<HubEntry> hubs;
  NODETIDE_STORED_RECORD(LeaseTable, "LeaseTable", (hubs, "hubs"));
};

using Header = std::variant<Hello, Offer, Reject, Frame, Goodbye, Question, Answer, LeaseTable>;

struct Packet {
  Header header;
  std::string body;
};

// The message is whole, but of a version that this release does not speak.
class VersionError : public InputError {
 public:
  using InputError::InputError;
};

// Room for any header that comes with a body.
inline constexpr std::size_t header_room_bytes = 512;

inline std::size_t largest_body(const Transport& transport) {
  return std::max(transport.largest_message(), 2 * header_room_bytes) - header_room_bytes;
}

std::string pack(const Header& header, std::string_view body = {}, int version = wire_version);
// Throws InputError.
Packet unpack(std::string_view message, int version = wire_version);

// An agent's first line.
struct Greeting {
  std::string release;
  Epoch epoch;
  Settings settings = Settings::when_absent();
  // From its flags. The limits in force come as an event.
  Limits limits;
  Seed seed;
  NODETIDE_STORED_RECORD(Greeting, "Greeting", (release, "release"), (epoch, "epoch"), (settings, "settings"),
                         (limits, "limits"), (seed, "seed"));
};

// A report or a grant of bus/quota.
struct Shares {
  std::string text;
  NODETIDE_STORED_RECORD(Shares, "Shares", (text, "text"));
};

// Stands for a later release's command that is not understood. It is never sent.
struct UnknownCommand {
  CommandId id;
  // The command's name, or the path of a field.
  std::string part;

  [[nodiscard]] CommandResult refusal() const;
  bool operator==(const UnknownCommand&) const = default;
};

using Line = std::variant<Greeting, Event, Command, Shares, UnknownCommand>;

// Writes a session's lines. Each shape of pod is spelled out once.
class LineWriter {
 public:
  LineWriter();
  ~LineWriter();

  void write(const Line& line);
  [[nodiscard]] std::size_t waiting() const;
  std::string take(std::size_t most_bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class LineReader {
 public:
  explicit LineReader(std::size_t longest_line_bytes);
  ~LineReader();

  // The lines that this piece completes, without events of kinds that this release does not know. Throws InputError,
  // after which it is of no use.
  std::vector<Line> read(std::string_view piece);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::fleet
