#pragma once

#include <deque>

#include "bus/fleet/wire.hpp"
#include "bus/transport.hpp"

namespace nodetide::fleet {

// Each side sends a frame at least this often.
inline constexpr Duration frame_period = 1s;
// A session times out if nothing sent within this period has been acknowledged.
inline constexpr Duration session_patience = 6s;
// Flow control: how many frames may be in flight or unread, and the size of their bodies.
inline constexpr std::uint64_t window_frames = 8;
inline constexpr std::size_t frame_bytes = std::size_t{32} << 10U;

// A session has ended without a protocol violation, such as by a timeout.
class SessionLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// One end of a session: lines in order, both ways, no faster than they are read. Nothing is ever sent twice; a loss
// ends the session. Calls throw SessionLost, or InputError if the other side breaks the rules.
class Channel {
 public:
  Channel(Transport& transport, std::string subject, SessionId session, std::size_t longest_line_bytes, Time now);

  // Ignores packets of other sessions. For a frame of this session, returns the other side's time.
  std::optional<Time> receive(Packet packet);
  void require_answers(Time now) const;
  [[nodiscard]] bool has_unread() const { return !unread_.empty(); }
  // The lines of one frame.
  std::vector<Line> read();

  // Whether more lines would be sent soon. Lines held back meanwhile can still be replaced by newer ones.
  [[nodiscard]] bool has_room() const;
  void write(const Line& line) { writer_.write(line); }
  // Sends what is due, and returns when more will be.
  Time flush(Time now);
  void say_goodbye(const std::string& why);

 private:
  void send(std::string_view body, Time now);
  [[nodiscard]] std::size_t body_bytes() const;

  Transport& transport_;
  const std::string subject_;
  const SessionId session_;
  LineWriter writer_;
  LineReader reader_;
  std::deque<std::string> unread_;

  std::uint64_t sent_ = 0;
  std::uint64_t confirmed_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t taken_told_ = 0;
  Time last_sent_;
  // The other side's latest timestamp, and the latest of ours that it has echoed. The two clocks are never compared.
  Time theirs_;
  Time answered_;
};

}  // namespace nodetide::fleet
