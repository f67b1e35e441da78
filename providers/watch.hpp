#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "messages/protocol/events.hpp"
#include "support/log.hpp"

// The parts of one list-and-watch. The actor (actors/watch) decides what to ask and when. A socket makes its requests
// and turns the replies into messages. A listener keeps the view.
namespace nodetide::watch {

struct Request {
  enum class Kind : std::uint8_t {
    List,   // One page. Answered by Opened, an Item for each object, and PageEnded.
    Watch,  // Answered by Opened, ObjectEvents and Bookmarks, and StreamEnded.
    Probe,  // Asks only for the server's latest version. Answered by PageEnded.
    Get,    // Reads the listener's sole object. Answered like a page, with no version.
  };
  Kind kind = Kind::List;
  // The most objects in a page. Zero for no limit.
  int limit = 0;
  std::string continue_token;
  // A watch sends what came after this version. A list has none, and is always of the latest state.
  std::string version;
  // How long a watch is to last.
  std::chrono::seconds term{};
  // For the request to leave, retries included. For a Get, the whole call.
  Duration timeout = 35s;
  // For the reply to begin, and between two of its bytes.
  std::optional<Duration> answer_timeout;
  std::optional<Duration> silence_timeout;
};

// Gives one object to the listener, and returns false if that threw. The actor never looks into an object, so each
// socket can pass it on uncopied and in its own format. Empty for an object that is too large or malformed.
using Handover = std::function<bool()>;

// The first message, and the order to drop all progress and list again.
struct Start {
  // Some watch of this server has found that its version went back.
  bool server_rewound = false;
};
struct TimerFired {};
struct Opened {};
struct Item {
  Handover hand_over;
};
struct PageEnded {
  std::string version;
  // Empty on the last page.
  std::string continue_token;
};
// An object was added, changed or deleted.
struct ObjectEvent {
  Handover hand_over;
  std::string version;
};
struct Bookmark {
  std::string version;
};
struct StreamEnded {};
// The server ended the request with an HTTP status or an ERROR event.
struct Refused {
  int code = 0;
  std::string detail;
  Duration retry_after{};
};
// The request ended with no usable answer.
struct Failed {
  enum class Kind : std::uint8_t {
    Unreachable,  // It never left.
    Broken,       // The connection was cut, or timed out.
    Malformed,    // The reply is not what an API server sends.
    Internal,     // A bug of ours.
  };
  Kind kind = Kind::Broken;
  std::string detail;
};

using Message =
    std::variant<Start, TimerFired, Opened, Item, PageEnded, ObjectEvent, Bookmark, StreamEnded, Refused, Failed>;

// All that the actor can do to the outside. One request or timer is pending at a time: a new one abandons the last.
// No call sends a message before it returns.
class Socket {
 public:
  virtual ~Socket() = default;

  virtual void send(Request request) = 0;
  virtual void set_timer(Duration delay) = 0;
  // Has every watch of this server start again, this one included.
  virtual void report_rewind() = 0;
  virtual void info(std::string_view message) = 0;
  virtual void warn(std::string_view message, log::Fields fields) = 0;
  // As a role names it, such as "pods".
  [[nodiscard]] virtual std::string_view resource() const = 0;
};

struct Health {
  SourceState state = SourceState::Loading;
  std::string detail;
  // It is not live because the server refuses the credentials or the role.
  bool forbidden = false;
  bool operator==(const Health&) const = default;
};

// Each kind of socket extends this with the calls that take objects in its format.
class Listener {
 public:
  virtual ~Listener() = default;

  // A list may begin again without having ended.
  virtual void list_begins() = 0;
  // Objects not handed over since `list_begins` are gone. A kind that is not served lists as empty.
  virtual void list_ends() = 0;
  // `Live` once listed and watching, and `Stale` from the first sign of trouble (`Loading` if it never was live).
  // `Unavailable` while it is forbidden, or lacks an object that was too large or made the listener throw.
  virtual void state_changed(const Health& health) = 0;
  // Asked after each event. True if only a new list can repair the view.
  [[nodiscard]] virtual bool needs_list() const { return false; }
  // True if the listener tells the operator itself that the kind is forbidden, so that the watch need not log it.
  [[nodiscard]] virtual bool reports_refusal() const { return false; }
  // For a kind that lists as empty while it is forbidden: what is lost by that. Empty for one that is needed.
  [[nodiscard]] virtual std::string_view loss_if_forbidden() const { return {}; }
  // If the selectors match one name, that name. The object is then polled under a role that allows only `get`.
  [[nodiscard]] virtual std::string_view sole_object() const { return {}; }
};

class Actor {
 public:
  virtual ~Actor() = default;
  virtual void handle(const Message& message, Time now) = 0;
};

// What a provider is given so that it can start watches. The socket and the listener must outlive the actor.
using ActorFactory = std::function<std::unique_ptr<Actor>(Socket&, Listener&, Seed)>;

}  // namespace nodetide::watch
