#pragma once

#include <cstdint>
#include <string>

#include "tools/nodetide/server/protocol.hpp"

namespace nodetide::server {

// The token in a file, without the white space around it. Throws InputError, which never quotes the content.
std::string read_token(const std::string& path);

// `Closed`: no token would help.
enum class Admission : std::uint8_t { Granted, NeedsToken, Closed };

// Who may see the routes that name pods and nodes. Not safe for two threads at once.
class Access {
 public:
  // With no file, only loopback may. Throws InputError if the file cannot be used.
  explicit Access(std::string token_file);

  // Reads the file each time, so that a replaced token stops working at once.
  Admission judge(const Request& request);

 private:
  std::string token_file_;
  bool unreadable_ = false;
};

}  // namespace nodetide::server
