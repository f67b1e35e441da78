#pragma once

#include <optional>
#include <string_view>

#include "messages/protocol/events.hpp"

namespace nodetide::kubernetes {

// Reduces one Kubernetes object, as JSON, to what decisions need. Empty for an object that decisions ignore, such as
// a pod that has ended. A pod or node that is only partly understood comes back with `unsupported` set. Throws
// InputError if the object cannot be used at all. Not for Source::Groups. For occasional use; watches keep a decoder.
std::optional<Observed> decode_object(Source source, std::string_view json);

// The pod that the API server would make of a pod template ({"metadata":…,"spec":…}) in this namespace: requests
// copied from limits, host ports for hostNetwork, matchLabelKeys merged, and a DaemonSet's own tolerations added.
// `spec.priority` is used if present. Not sealed, so that the caller can still change it. Throws InputError.
PodShape decode_template(std::string_view json, const std::string& namespace_name, const Owner& owner);

}  // namespace nodetide::kubernetes
