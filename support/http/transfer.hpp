#pragma once

#include <memory>
#include <string>

#include "support/http/client.hpp"
#include "support/http/url.hpp"

// The part of the client that speaks to libcurl.
namespace nodetide::http {

struct CloseConnection {
  void operator()(void* multi) const;
};
// A libcurl multi handle, which keeps a socket open between transfers.
using Connection = std::unique_ptr<void, CloseConnection>;

Connection new_connection();

// As Client::send. An empty `proxy` means none.
Reply transfer(const Connection& connection, const Url& url, const std::string& proxy, const Route& route,
               const Request& request);

}  // namespace nodetide::http
