#pragma once

#include "messages/model/group.hpp"
#include "messages/model/settings.hpp"

namespace nodetide {

enum class TaintKind : std::uint8_t {
  // The node has not finished starting.
  Startup,
  // Configured by the user as a temporary state of a started node.
  Status,
  // Set by Kubernetes or an autoscaler to reflect one node's state.
  Transient,
  // It may belong in the group's node template.
  Ordinary,
};

TaintKind classify(const Taint& taint, const NodeSettings& settings, const DeclaredNode& declared);

}  // namespace nodetide
