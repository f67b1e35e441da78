#include "providers/kubernetes/splitter.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "messages/text.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace nodetide::kubernetes {
namespace {

constexpr std::size_t scan_block_bytes = 64;
constexpr std::string_view json_blanks = " \t\r\n";

// One bit for each byte of a block.
struct BlockMarks {
  std::uint64_t quotes = 0;
  std::uint64_t backslashes = 0;
  std::uint64_t opening = 0;
  std::uint64_t closing = 0;
};

// A square bracket differs from its curly twin in this bit alone.
constexpr unsigned char curly_bit = 0x20;

BlockMarks mark_block(const char* block) {
  BlockMarks marks;
#if defined(__SSE2__)
  for (std::size_t at = 0; at < scan_block_bytes; at += sizeof(__m128i)) {
    __m128i bytes;
    std::memcpy(&bytes, block + at, sizeof bytes);
    const __m128i curly = _mm_or_si128(bytes, _mm_set1_epi8(curly_bit));
    const auto find = [at](__m128i in, char c) {
      return std::uint64_t{static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(in, _mm_set1_epi8(c))))} << at;
    };
    marks.quotes |= find(bytes, '"');
    marks.backslashes |= find(bytes, '\\');
    marks.opening |= find(curly, '{');
    marks.closing |= find(curly, '}');
  }
#else
  for (std::size_t at = 0; at < scan_block_bytes; ++at) {
    const auto byte = static_cast<unsigned char>(block[at]);
    marks.quotes |= std::uint64_t{byte == '"'} << at;
    marks.backslashes |= std::uint64_t{byte == '\\'} << at;
    marks.opening |= std::uint64_t{(byte | curly_bit) == '{'} << at;
    marks.closing |= std::uint64_t{(byte | curly_bit) == '}'} << at;
  }
#endif
  return marks;
}

// Of the JSON value that `text` begins with; npos if it does not end.
std::size_t raw_value_size(std::string_view text) {
  if (text.starts_with('{') || text.starts_with('[')) return BracketScanner().scan(text);
  if (!text.starts_with('"')) return text.find_first_of(",}] \t\r\n");
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at + 1;
  }
  return std::string_view::npos;
}

// Removes `lead` and the value after it from the text, and returns the value. Empty if either is missing.
std::string_view take_raw_value(std::string_view& text, char lead) {
  const auto skip_blanks = [&] { text.remove_prefix(std::min(text.find_first_not_of(json_blanks), text.size())); };
  skip_blanks();
  if (!text.starts_with(lead)) return {};
  text.remove_prefix(1);
  skip_blanks();
  const std::size_t size = raw_value_size(text);
  if (size == std::string_view::npos) return {};
  return std::exchange(text, text.substr(size)).substr(0, size);
}

}  // namespace

std::size_t BracketScanner::scan(std::string_view piece) {
  for (std::size_t at = 0; at < piece.size();) {
    const std::size_t end = std::min(piece.size(), at + scan_block_bytes);
    if (end - at == scan_block_bytes && skip_block(&piece[at])) at = end;
    while (at < end) {
      if (closes(piece[at++])) return at;
    }
  }
  return std::string_view::npos;
}

// Takes a whole block in one step, unless it holds an escape or may hold the end.
bool BracketScanner::skip_block(const char* block) {
  const BlockMarks marks = mark_block(block);
  if (escaped_ || marks.backslashes != 0) return false;
  // Each bit becomes the parity of the quotes up to it.
  std::uint64_t inside = marks.quotes ^ (quoted_ ? 1U : 0U);
  for (unsigned shift = 1; shift < scan_block_bytes; shift *= 2) inside ^= inside << shift;
  const int closing = std::popcount(marks.closing & ~inside);
  if (closing >= depth_) return false;
  depth_ += std::popcount(marks.opening & ~inside) - closing;
  quoted_ = (inside >> (scan_block_bytes - 1)) != 0;
  return true;
}

bool BracketScanner::closes(char c) {
  if (quoted_) {
    if (!std::exchange(escaped_, !escaped_ && c == '\\')) quoted_ = c != '"';
  } else if (c == '"') {
    quoted_ = true;
  } else if (c == '{' || c == '[') {
    ++depth_;
  } else if (c == '}' || c == ']') {
    return --depth_ <= 0;
  }
  return false;
}

std::string_view raw_member(std::string_view object, std::string_view key) {
  for (char lead = '{';; lead = ',') {
    const std::string_view name = take_raw_value(object, lead);
    if (!name.starts_with('"')) return {};
    const std::string_view value = take_raw_value(object, ':');
    if (value.empty() || name.substr(1, name.size() - 2) == key) return value;
  }
}

std::string_view raw_string_member(std::string_view object, std::string_view key) {
  const std::string_view value = raw_member(object, key);
  return value.starts_with('"') ? value.substr(1, value.size() - 2) : std::string_view();
}

void Assembler::add(std::string_view piece) {
  oversized_ = oversized_ || held_.size() + piece.size() > limit_bytes_;
  if (oversized_) {
    std::string().swap(held_);
  } else {
    held_ += piece;
  }
}

void Assembler::finish(std::string_view piece, std::size_t size) {
  if (empty() && size <= limit_bytes_ && piece.size() - size >= json_padding) {
    receiver_(piece.substr(0, size));
    return;
  }
  add(piece.substr(0, size));
  if (std::exchange(oversized_, false)) {
    skip();
    return;
  }
  const std::size_t whole = held_.size();
  held_.append(json_padding, ' ');
  receiver_(std::string_view(held_).substr(0, whole));
  held_.clear();
}

void ListSplitter::feed(std::string_view piece) {
  while (!piece.empty()) {
    if (place_ == Place::BetweenItems && (piece.front() == '{' || piece.front() == '[')) {
      scanner_ = {};
      place_ = Place::InItem;
    }
    std::size_t used = 1;
    if (place_ == Place::InItem) {
      used = scanner_.scan(piece);
      if (used == std::string_view::npos) {
        item_.add(piece);
        return;
      }
      place_ = Place::BetweenItems;
      item_.finish(piece, used);
    } else if (place_ == Place::BetweenItems || place_ == Place::InJunk) {
      read_between_items(piece.front());
    } else {
      read_envelope(piece.front());
    }
    piece.remove_prefix(used);
  }
}

void ListSplitter::read_between_items(char c) {
  if (c == ']') {
    envelope_ += c;
    --depth_;
    place_ = Place::Envelope;
  } else if (c == ',') {
    place_ = Place::BetweenItems;
  } else if (place_ != Place::InJunk && json_blanks.find(c) == std::string_view::npos) {
    place_ = Place::InJunk;
    item_.skip();
  }
}

void ListSplitter::read_envelope(char c) {
  constexpr std::size_t largest_envelope_bytes = std::size_t{1} << 20U;
  if (!quoted_ && json_blanks.find(c) != std::string_view::npos) return;
  if (place_ == Place::End || (envelope_.empty() && c != '{') || envelope_.size() >= largest_envelope_bytes) {
    throw InputError("the reply is not a Kubernetes list");
  }
  envelope_ += c;
  if (quoted_) {
    if (!std::exchange(escaped_, !escaped_ && c == '\\')) quoted_ = c != '"';
  } else if (c == '"') {
    quoted_ = true;
  } else if (c == '{' || c == '[') {
    if (++depth_ == 2 && envelope_.ends_with(R"("items":[)")) place_ = Place::BetweenItems;
  } else if ((c == '}' || c == ']') && --depth_ == 0) {
    place_ = Place::End;
  }
}

std::string_view ListSplitter::finish() const {
  if (place_ != Place::End) throw InputError("the list was cut short");
  const std::string_view items = raw_member(envelope_, "items");
  if (items != "[]" && items != "null") throw InputError("the reply is not a Kubernetes list");
  return envelope_;
}

void EventSplitter::feed(std::string_view piece) {
  while (!piece.empty()) {
    if (line_.empty()) piece.remove_prefix(std::min(piece.find_first_not_of(json_blanks), piece.size()));
    const std::size_t end = piece.find('\n');
    if (end == std::string_view::npos) {
      line_.add(piece);
      return;
    }
    line_.finish(piece, end);
    piece.remove_prefix(end + 1);
  }
}

}  // namespace nodetide::kubernetes
