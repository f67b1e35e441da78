#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "messages/model/impediment.hpp"

namespace nodetide {
struct Device;
}

namespace nodetide::cel {

struct Program;

enum class Outcome : std::uint8_t { Match, NoMatch, Error };

struct Verdict {
  Outcome outcome;
  // A sentence fragment, such as "no such key: model".
  std::string error;
};

// A device selector in the Common Expression Language, as Kubernetes 1.36 evaluates it. Where this cannot tell what
// the scheduler would answer, it gives an error. Types are checked only while evaluating: the API server admits no
// selector whose types are wrong.
//
// Immutable, cheap to copy, and safe across threads.
class Selector {
 public:
  // Never throws; see `problem`.
  static Selector compile(std::string_view expression);

  // Holds if the text is not understood or is past a limit. It names the construct and its column.
  [[nodiscard]] const Impediment& problem() const { return problem_; }
  // An error if `problem` holds.
  [[nodiscard]] Verdict test(std::string_view driver, const Device& device) const;

 private:
  Selector() = default;

  std::shared_ptr<const Program> program_;
  Impediment problem_;
};

}  // namespace nodetide::cel
