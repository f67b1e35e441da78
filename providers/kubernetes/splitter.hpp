#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

// Cuts the API server's streams into objects without parsing them. Any bytes, in pieces of any size, are safe to feed.
namespace nodetide::kubernetes {

// Every object's JSON is followed in memory by at least this many readable bytes, which simdjson needs.
inline constexpr std::size_t json_padding = 64;
// etcd stores no object over 1.5 MiB unless told to, and JSON is larger than the stored form.
inline constexpr std::size_t largest_object_bytes = std::size_t{16} << 20U;

// Finds where a JSON object or array ends, by its brackets and quotes alone.
class BracketScanner {
 public:
  // Reads on from the last call. The offset just past the closing bracket, or npos if it is not in this piece.
  std::size_t scan(std::string_view piece);

 private:
  std::size_t scan_block(const char* block);
  bool closes(char c);

  std::ptrdiff_t depth_ = 0;
  bool quoted_ = false;
  bool escaped_ = false;
};

// The JSON of one member of an object, or empty if there is none. The key must need no escapes.
std::string_view raw_member(std::string_view object, std::string_view key);
// The same for a member that is a string: what stands between its quotes.
std::string_view raw_string_member(std::string_view object, std::string_view key);

// The parts of one line of a watch. Each is empty if it is missing.
struct WatchEvent {
  std::string_view type;
  // Not checked to be JSON.
  std::string_view object;
  std::string_view version;
};
WatchEvent read_watch_event(std::string_view line);

// Puts together one unit of a stream from the pieces that it arrives in.
class Assembler {
 public:
  // Receives each unit, padded; or empty text for one that is over the limit or plainly no object.
  using Receiver = std::function<void(std::string_view json)>;

  Assembler(Receiver receiver, std::size_t limit_bytes) : receiver_(std::move(receiver)), limit_bytes_(limit_bytes) {}

  void add(std::string_view piece);
  // The unit ends `size` bytes into `piece`.
  void finish(std::string_view piece, std::size_t size);
  void skip() { receiver_({}); }
  [[nodiscard]] bool empty() const { return held_.empty() && !oversized_; }

 private:
  Receiver receiver_;
  std::size_t limit_bytes_;
  std::string held_;
  bool oversized_ = false;
};

// Splits one page of a list into the objects of its `items`.
class ListSplitter {
 public:
  explicit ListSplitter(Assembler::Receiver receiver, std::size_t limit_bytes = largest_object_bytes)
      : item_(std::move(receiver), limit_bytes) {}

  // Throws InputError if the text cannot be a list.
  void feed(std::string_view piece);
  // The page with its items left out. Throws InputError unless a whole list was fed.
  [[nodiscard]] std::string_view finish() const;

 private:
  enum class Place : unsigned char { Envelope, BetweenItems, InJunk, InItem, End };

  void read_envelope(char c);
  void read_between_items(char c);

  Assembler item_;
  BracketScanner scanner_;
  Place place_ = Place::Envelope;
  std::string envelope_;
  int depth_ = 0;
  bool quoted_ = false;
  bool escaped_ = false;
};

// Splits a watch into its events. The server ends each with a line break, so a malformed one harms no other.
class EventSplitter {
 public:
  explicit EventSplitter(Assembler::Receiver receiver, std::size_t limit_bytes = largest_object_bytes)
      : line_(std::move(receiver), limit_bytes) {}

  void feed(std::string_view piece);
  // Whether the stream could end here with nothing lost.
  [[nodiscard]] bool between_events() const { return line_.empty(); }

 private:
  Assembler line_;
};

}  // namespace nodetide::kubernetes
