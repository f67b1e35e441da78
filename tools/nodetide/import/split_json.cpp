#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "messages/model/text.hpp"
#include "providers/kubernetes/splitter.hpp"
#include "tools/nodetide/import/splitting.hpp"

namespace nodetide::importer {
namespace {

// Unlike the API server, kubectl spreads an object over many lines, and says only at its end that it was a List.
class JsonSplitter {
 public:
  JsonSplitter(const std::string& name, const Receiver& receive) : name_(name), receive_(receive) {}

  void feed(std::string_view piece) {
    while (!piece.empty()) {
      const std::size_t used = step(piece);
      line_ += std::ranges::count(piece.substr(0, used), '\n');
      piece.remove_prefix(used);
      if (held_.size() > kubernetes::largest_object_bytes) {
        refuse_at(name_, began_, "this object does not end within 16 MiB; if it was cut short, remove it");
      }
    }
  }

  [[nodiscard]] std::string finish() const {
    if (place_ == Place::Outside) return {};
    if (place_ == Place::BetweenItems || place_ == Place::Item || has_items_) {
      refuse_at(name_, line_, "the list is cut short, so objects may be missing; run kubectl get again");
    }
    return fmt::format("{} ends inside the object that begins on line {}, which is left out", name_, began_);
  }

 private:
  // `Members` is the top level of an outer object, and `Nested` is a value of it.
  enum class Place : std::uint8_t { Outside, Members, Nested, BetweenItems, Item };

  static bool is_filler(char c) {
    // The last three are a byte order mark, which concatenated files may contain anywhere.
    return std::string_view(" \t\r\n,\xEF\xBB\xBF").find(c) != std::string_view::npos;
  }

  // Returns how much it has used, which is nothing if only the place has changed.
  std::size_t step(std::string_view piece) {
    if (place_ == Place::Members) return read_member(piece.front());
    if (place_ == Place::Outside || place_ == Place::BetweenItems) return read_between(piece.front());
    const std::size_t end = scanner_.scan(piece);
    held_ += piece.substr(0, end);
    if (end == std::string_view::npos) return piece.size();
    if (place_ == Place::Item) hand_over();
    place_ = place_ == Place::Item ? Place::BetweenItems : Place::Members;
    return end;
  }

  std::size_t read_between(char c) {
    if (is_filler(c)) return 1;
    const bool outside = place_ == Place::Outside;
    if (c == (outside ? '[' : ']')) {
      place_ = outside ? Place::BetweenItems : after_items();
      return 1;
    }
    if (c != '{') {
      refuse_at(name_, line_,
                "expected a JSON object here; remove this text, and keep kubectl's messages out of the file");
    }
    began_ = line_;
    scanner_ = {};
    held_ = outside ? "{" : "";
    place_ = outside ? Place::Members : Place::Item;
    return outside ? 1 : 0;
  }

  [[nodiscard]] Place after_items() const { return has_items_ ? Place::Members : Place::Outside; }

  std::size_t read_member(char c) {
    if (!quoted_ && c == '[' && follows_items_key()) {
      has_items_ = true;
      place_ = Place::BetweenItems;
      return 1;
    }
    if (!quoted_ && (c == '{' || c == '[')) {
      scanner_ = {};
      place_ = Place::Nested;
      return 0;
    }
    held_ += c;
    if (quoted_) {
      if (!std::exchange(escaped_, !escaped_ && c == '\\')) quoted_ = c != '"';
    } else if (c == '"') {
      quoted_ = true;
    } else if (c == '}') {
      if (!std::exchange(has_items_, false)) hand_over();
      place_ = Place::Outside;
    }
    return 1;
  }

  [[nodiscard]] bool follows_items_key() const {
    const std::string_view text = trim(held_);
    return text.ends_with(':') && trim(text.substr(0, text.size() - 1)).ends_with("\"items\"");
  }

  void hand_over() {
    const std::size_t size = held_.size();
    held_.append(kubernetes::json_padding, ' ');
    receive_(std::string_view(held_).substr(0, size), began_);
    held_.clear();
  }

  const std::string& name_;
  const Receiver& receive_;
  kubernetes::BracketScanner scanner_;
  std::string held_;
  Place place_ = Place::Outside;
  std::int64_t line_ = 1;
  std::int64_t began_ = 1;
  bool quoted_ = false;
  bool escaped_ = false;
  bool has_items_ = false;
};

}  // namespace

std::string split_json(const std::string& name, std::string first, const PieceSource& more, const Receiver& receive) {
  JsonSplitter splitter(name, receive);
  for (std::string piece = std::move(first); !piece.empty(); piece = more()) splitter.feed(piece);
  return splitter.finish();
}

}  // namespace nodetide::importer
