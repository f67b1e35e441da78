#include "actors/watch/watch_term.hpp"

#include <algorithm>
#include <utility>

namespace nodetide::watch {

Duration draw_between(Random& random, Duration least, Duration most) {
  const std::uint64_t choices = static_cast<std::uint64_t>((most - least).count()) + 1;
  return least + Duration(static_cast<Duration::rep>(random.below(choices)));
}

std::chrono::seconds WatchTerm::next(Random& random) const {
  const Duration least = limit_ ? *limit_ / 2 : Duration(usual_);
  return std::max(1s, std::chrono::floor<std::chrono::seconds>(draw_between(random, least, least * 3 / 2)));
}

// Two restarts of a server can look like a limit, so a limit is tested again now and then.
void WatchTerm::note_completed() {
  constexpr int most_trusted = 500;
  if (++completed_ >= most_trusted) *this = WatchTerm(usual_);
}

// One drop may be a server's restart, but two at the same age or silence show a limit. Watches that end on time
// between the two do not disprove it: they may have been busier.
void WatchTerm::note_dropped(Duration age, Duration silence) {
  completed_ = 0;
  const auto alike = [](Duration one, Duration other) {
    return std::min(one, other) >= shortest_connection_limit &&
           std::chrono::abs(one - other) <= std::max<Duration>(500ms, one / 10);
  };
  const Drop last = std::exchange(last_drop_, {age, silence});
  if (alike(silence, last.silence)) {
    limit_ = silence;
  } else if (alike(age, last.age)) {
    limit_ = age;
  }
}

}  // namespace nodetide::watch
