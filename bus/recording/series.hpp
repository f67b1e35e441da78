#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bus/recording/parts.hpp"
#include "bus/recording/reader.hpp"

namespace nodetide::recording {

// Reads the files of a recording as if it had never been rotated. Only a restart or a missing file shows, as another
// Opening. Every call throws InputError for a damaged file, and for time that runs backwards.
class Series {
 public:
  explicit Series(Parts parts, CoreLoader load = nullptr);

  // The first is an Opening. Empty at the end.
  std::optional<Entry> next();

  // Warnings about what has been read so far: gaps, and files that are truncated or left out.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return parts_.warnings; }
  // From 0 to 1. Each file counts alike.
  [[nodiscard]] double progress() const;

 private:
  // Null past the end.
  const Entry* peek(std::size_t index);
  template <class Kind>
  const Kind* peek_at(std::size_t index) {
    return std::get_if<Kind>(peek(index));
  }
  bool is_at_rotation();
  void judge(const Opening& opening);

  struct NextEntry {
    Entry entry;
    std::size_t file = 0;
  };

  Parts parts_;
  CoreLoader load_;
  std::size_t file_ = 0;
  // Null between files.
  std::unique_ptr<Reader> reader_;
  std::deque<NextEntry> ahead_;

  // Of the entries that have been handed out.
  std::optional<Opening> opening_;
  Time latest_;
};

}  // namespace nodetide::recording
