#pragma once

#include <string>

namespace nodetide::test {

// PEM.
struct Identity {
  std::string certificate;
  std::string key;
};

Identity make_authority();
// `name` is the common name, and `alternative_names` is as in "IP:127.0.0.1,DNS:api.test".
Identity issue(const Identity& authority, const std::string& name,
               const std::string& alternative_names = "IP:127.0.0.1");

}  // namespace nodetide::test
