#include "tools/nodetide/replay/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace nodetide::replaying {

Progress::Progress(const recording::Series& reader) : reader_(reader), wanted_(::isatty(STDERR_FILENO) == 1) {}

void Progress::update(const recording::Entry& entry) {
  const auto* delivered = std::get_if<recording::Delivered>(&entry);
  if (!wanted_ || delivered == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + 100ms;
  shown_ = true;
  fmt::print(stderr, "\rreplaying {:3.0f}%, at {}", reader_.progress() * 100, format_time(delivered->time));
}

void Progress::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace nodetide::replaying
