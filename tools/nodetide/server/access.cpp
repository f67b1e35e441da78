#include "tools/nodetide/server/access.hpp"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <utility>

#include "messages/model/text.hpp"
#include "support/http/url.hpp"
#include "support/log.hpp"
#include "support/text/file.hpp"

namespace nodetide::server {
namespace {

constexpr std::size_t largest_token_bytes = 4096;

// Not all of 127.0.0.0/8: a service mesh's sidecar passes on outside requests from 127.0.0.6.
bool is_local_peer(std::string_view peer) { return peer == "127.0.0.1" || peer == "::1" || peer == "::ffff:127.0.0.1"; }

// A web site can point its own name at 127.0.0.1, but the browser then sends that name.
bool is_local_host(std::string_view host) {
  if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    if (!parse_integer(host.substr(colon + 1))) return false;
    host = host.substr(0, colon);
  }
  return host == "127.0.0.1" || host == "[::1]" || http::lower_case(host) == "localhost";
}

// Digests are compared, so that the time taken tells neither the token's length nor how much of it was right.
bool same_secret(std::string_view offered, std::string_view expected) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
    return bytes;
  };
  return CRYPTO_memcmp(digest(offered).data(), digest(expected).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace

std::string read_token(const std::string& path) {
  std::string token = read_trimmed_text(path, largest_token_bytes);
  if (token.empty()) throw InputError(path + " is empty; put a token in it");
  if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c < '\x7f'; }))
    throw InputError(path + " must hold one token of printable ASCII characters, with no spaces or further lines");
  return token;
}

Access::Access(std::string token_file) : token_file_(std::move(token_file)) {
  try {
    if (!token_file_.empty()) read_token(token_file_);
  } catch (const InputError& error) {
    throw InputError(std::string("--explain-token-file: ") + error.what());
  }
}

Admission Access::judge(const Request& request) {
  if (is_local_peer(request.peer) && is_local_host(request.host) && !request.forwarded) return Admission::Granted;
  if (token_file_.empty()) return Admission::Closed;
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.authorization;
  if (http::lower_case(header.substr(0, scheme.size())) != scheme) return Admission::NeedsToken;
  try {
    const std::string token = read_token(token_file_);
    unreadable_ = false;
    return same_secret(trim(header.substr(scheme.size())), token) ? Admission::Granted : Admission::NeedsToken;
  } catch (const InputError& error) {
    if (!std::exchange(unreadable_, true))
      log::warn("no token is accepted until --explain-token-file can be used", {{"why", error.what()}});
    return Admission::NeedsToken;
  }
}

}  // namespace nodetide::server
