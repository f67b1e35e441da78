#pragma once

#include <string>

namespace nodetide {

// Trimmed. A variable that is unset or blank gives `otherwise`.
std::string environment_variable(const std::string& name, const std::string& otherwise = {});

// In a pod, this is the pod's name unless it uses the host's network.
std::string host_name();

}  // namespace nodetide
