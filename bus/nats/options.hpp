#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nodetide::nats {

// The --nats-* flags. The files are read anew for each connection, so they can be rotated.
struct Options {
  // May hold a password: never print it.
  std::string url;
  std::string ca;
  std::string certificate;
  std::string key;
  std::string nkey;
  std::string creds;
  bool allow_insecure = false;
};

struct Servers {
  // As "nats://HOST:PORT", with no secret.
  std::vector<std::string> addresses;
  bool tls = false;
  // A user with no password is a token.
  std::string user;
  std::string password;
};

// Reads a comma-separated list of URLs. Throws InputError, which quotes nothing of them.
Servers read_servers(std::string_view urls);

// Of "nats://HOST:PORT". An IPv6 address loses its brackets.
std::string host_of(std::string_view address);
// "localhost" or a loopback address. No name is looked up.
bool names_loopback(const std::string& host);

bool asks_for_tls(const Options& options, const Servers& servers);
// Why these options are unsafe for a non-loopback server, and the fix, as "is beyond ...". Empty if they are safe.
std::string lack_beyond_loopback(const Options& options, const Servers& servers);

// What a seed file or a .creds file holds.
struct UserKey {
  std::string seed;
  std::string public_key;
  // Empty for a bare seed.
  std::string jwt;
};

inline constexpr std::size_t largest_key_file_bytes = std::size_t{256} << 10U;

// Throws InputError, which quotes nothing of the text.
UserKey read_user_key(std::string_view bytes);

}  // namespace nodetide::nats
