#include "bus/fleet/channel.hpp"

#include <algorithm>

namespace nodetide::fleet {

Channel::Channel(Transport& transport, std::string subject, SessionId session, std::size_t longest_line_bytes, Time now)
    : transport_(transport),
      subject_(std::move(subject)),
      session_(session),
      reader_(longest_line_bytes),
      last_sent_(now),
      answered_(now) {}

std::optional<Time> Channel::receive(Packet packet) {
  if (const auto* goodbye = std::get_if<Goodbye>(&packet.header); goodbye != nullptr && goodbye->session == session_) {
    throw SessionLost("it said goodbye: " + goodbye->why.substr(0, 500));
  }
  const auto* frame = std::get_if<Frame>(&packet.header);
  if (frame == nullptr || frame->session != session_) return std::nullopt;
  const std::uint64_t expected = received_ + (packet.body.empty() ? 0 : 1);
  if (frame->sequence > expected) throw SessionLost("a message was lost");
  if (frame->sequence < expected) return std::nullopt;
  if (frame->taken > sent_) throw InputError("it confirms messages that were never sent");
  // Arithmetic on times outside these years could overflow.
  if (frame->sent < Time{} || frame->sent > Time(24h * 365 * 150))
    throw InputError("its clock is not from 1970 to 2119");
  if (packet.body.size() > frame_bytes || expected - taken_ > window_frames) {
    throw InputError("it sends faster than it was allowed to");
  }
  received_ = expected;
  confirmed_ = std::max(confirmed_, frame->taken);
  theirs_ = std::max(theirs_, frame->sent);
  answered_ = std::max(answered_, std::min(frame->echo, last_sent_));
  if (!packet.body.empty()) unread_.push_back(std::move(packet.body));
  return frame->sent;
}

std::vector<Line> Channel::read() {
  if (unread_.empty()) return {};
  const std::string body = std::move(unread_.front());
  unread_.pop_front();
  ++taken_;
  return reader_.read(body);
}

std::size_t Channel::body_bytes() const { return std::min(frame_bytes, largest_body(transport_)); }

bool Channel::has_room() const { return writer_.waiting() < (window_frames - (sent_ - confirmed_)) * body_bytes(); }

void Channel::require_answers(Time now) const {
  if (now >= answered_ + session_patience) throw SessionLost("no answer for " + format_duration(session_patience));
}

Time Channel::flush(Time now) {
  require_answers(now);
  while (writer_.waiting() > 0 && sent_ - confirmed_ < window_frames) {
    ++sent_;
    send(writer_.take(body_bytes()), now);
  }
  if (now >= last_sent_ + frame_period || taken_ - taken_told_ >= window_frames / 2) send({}, now);
  return std::min(last_sent_ + frame_period, answered_ + session_patience);
}

void Channel::send(std::string_view body, Time now) {
  transport_.publish(subject_, pack(Frame{session_, sent_, taken_, now, theirs_}, body));
  taken_told_ = taken_;
  last_sent_ = now;
}

void Channel::say_goodbye(const std::string& why) { transport_.publish(subject_, pack(Goodbye{session_, why})); }

}  // namespace nodetide::fleet
