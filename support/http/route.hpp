#pragma once

#include <string>

namespace nodetide::http {

// How a server is reached and recognised.
struct Route {
  // PEM. With no authority given, the system's are trusted.
  std::string authority;
  std::string certificate;
  std::string key;
  bool insecure = false;
  // Replaces the URL's host for SNI and for checking the server's certificate.
  std::string server_name;
  // An http, https or socks5 URL. If empty, the environment decides.
  std::string proxy;

  bool operator==(const Route&) const = default;
};

// Throws InputError unless the PEM can be read, the key belongs to the certificate, and the proxy is usable.
void validate(const Route& route);

}  // namespace nodetide::http
