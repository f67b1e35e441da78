#pragma once

#include <string>

#include "support/http/url.hpp"

namespace nodetide::http {

// The proxy variables, with the meaning that Go programs give them; libcurl's own differs.
struct ProxyRules {
  std::string http;
  std::string https;
  // Hosts, domains, addresses and CIDR ranges, with commas between. All but ranges may have a port.
  std::string exempt;

  static ProxyRules from_environment();
  // Empty for a direct connection, which loopback addresses always get.
  [[nodiscard]] std::string proxy_for(const Url& url) const;
};

}  // namespace nodetide::http
