#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "providers/kubernetes/profile.hpp"

namespace nodetide::kubernetes {

struct ExecCredential {
  std::string authorization;
  std::string certificate;
  std::string key;
  std::optional<Time> expiry;
};

// Runs the plugin with no shell and no input, and kills it at the timeout or on a stop. Throws InputError.
ExecCredential run_plugin(const ExecPlugin& plugin, Duration timeout, const std::stop_token& stop);

// Reads what a plugin printed. Throws InputError, which quotes none of it.
ExecCredential parse_exec_credential(std::string_view output, std::string_view api_version);

}  // namespace nodetide::kubernetes
