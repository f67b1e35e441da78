#pragma once

#include "messages/model/group.hpp"
#include "messages/model/settings.hpp"

namespace nodetide {

enum class TaintKind : std::uint8_t {
  // The node has not finished starting.
  Startup,
  // The user says that it describes a passing state of a started node.
  Status,
  // Set by Kubernetes or an autoscaler to reflect one node's state.
  Transient,
  // It may be part of what the group is.
  Ordinary,
};

TaintKind classify(const Taint& taint, const NodeSettings& settings, const DeclaredNode& declared);

}  // namespace nodetide
