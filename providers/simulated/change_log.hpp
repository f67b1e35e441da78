#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "providers/simulated/objects.hpp"

namespace nodetide::simulated {

// An object as the simulated API server sends it.
struct ServedObject {
  ObjectName name;
  // Empty if it was deleted.
  std::optional<Object> object;
  std::uint64_t revision = 0;
};

// The API server's recent changes, from which a watch can resume. Each has the next resource version.
class ChangeLog {
 public:
  struct Entry {
    Time time;
    Source source = Source::Pods;
    ServedObject served;
  };

  // Far shorter than a real server's, so that some outages end in a 410 and others do not.
  static constexpr Duration retention = 30s;

  void add(Entry entry) {
    for (; !entries_.empty() && entries_.front().time < entry.time - retention; ++compacted_) entries_.pop_front();
    entries_.push_back(std::move(entry));
  }

  [[nodiscard]] std::uint64_t latest() const { return compacted_ + entries_.size(); }
  // Whether some change after this version has been forgotten.
  [[nodiscard]] bool is_too_old(std::uint64_t version) const { return version < compacted_; }
  [[nodiscard]] const Entry& at(std::uint64_t version) const { return entries_.at(version - compacted_ - 1); }

 private:
  std::deque<Entry> entries_;
  // The version of the last change that was forgotten.
  std::uint64_t compacted_ = 0;
};

}  // namespace nodetide::simulated
