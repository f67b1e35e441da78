#pragma once

// The two annotations that nodetide keeps on nodes. Older releases' forms must stay readable.

#include <optional>
#include <string>
#include <string_view>

#include "messages/model/node.hpp"

namespace nodetide::kubernetes {

inline constexpr std::string_view idle_annotation = "nodetide.io/idle";
inline constexpr std::string_view removal_annotation = "nodetide.io/removal";

// On a Deployment's pod template: the uid of the pod that its latest restart replaces.
inline constexpr std::string_view surge_annotation = "nodetide.io/replaces-pod";

std::string format_idle_mark(Time since);
std::string format_removal_mark(const RemovalIntent& intent);

// Empty if the text is malformed, or from a newer release.
std::optional<Time> parse_idle_mark(std::string_view text);
std::optional<RemovalIntent> parse_removal_mark(std::string_view text);

}  // namespace nodetide::kubernetes
