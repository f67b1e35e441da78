#pragma once

#include <string>

#include "messages/model/ids.hpp"

namespace nodetide {

// A state that stands in the way of scaling, such as a rollout. It either holds, and then says why, or does not.
// It is stored like an id: as the text of `why`, which is empty if it does not hold.
struct Impediment : Id<std::string, struct ImpedimentTag> {
  using Id::Id;

  [[nodiscard]] bool holds() const { return !value.empty(); }
  explicit operator bool() const { return holds(); }
  // A sentence fragment for users, such as "it is being deleted".
  [[nodiscard]] const std::string& why() const { return value; }
};

}  // namespace nodetide
