#pragma once

#include <string>

#include "support/http/client.hpp"

namespace nodetide::aws {

struct Keys {
  std::string id;
  std::string secret;
  // Empty for keys that do not expire.
  std::string token;

  bool operator==(const Keys&) const = default;
};

struct Endpoint {
  // With no slash at its end.
  std::string url;
  // What a signature is scoped to.
  std::string region;
  std::string service;
};

// Adds the headers of Signature Version 4, which cover all that the request has. Its URL must be escaped as
// `http::escape` does it.
void sign(http::Request& request, const Keys& keys, const Endpoint& endpoint, Time now);

}  // namespace nodetide::aws
