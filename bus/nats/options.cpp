#include "bus/nats/options.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <strings.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "messages/model/text.hpp"
#include "support/text/encoding.hpp"

namespace nodetide::nats {
namespace {

using Bytes = std::vector<unsigned char>;

constexpr std::string_view base32_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
constexpr std::size_t seed_letters = 58;
constexpr std::size_t key_bytes = 32;
// Makes a public key's text begin with "U".
constexpr unsigned char user_prefix = 20U << 3U;

[[noreturn]] void refuse_url() {
  throw InputError(
      "--nats-url must be like nats://HOST:4222 or tls://HOST:4222, with commas between servers; in USER:PASSWORD@, "
      "percent-encode all but letters and digits");
}

void add_server(Servers& servers, const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) refuse_url();
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, flags);
    const std::unique_ptr<char, void (*)(void*)> owned(value, curl_free);
    return owned ? std::string(value) : std::string();
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  // Anything after the port may be the rest of a password that was taken for a host.
  const bool more =
      part(CURLUPART_PATH).size() > 1 || !part(CURLUPART_QUERY).empty() || text.find('#') != std::string::npos;
  if ((scheme != "nats" && scheme != "tls") || more || part(CURLUPART_HOST).empty()) refuse_url();
  const std::string port = part(CURLUPART_PORT);
  servers.addresses.push_back(fmt::format("nats://{}:{}", part(CURLUPART_HOST), port.empty() ? "4222" : port));
  servers.tls = servers.tls || scheme == "tls";

  const std::string user = part(CURLUPART_USER, CURLU_URLDECODE);
  const std::string password = part(CURLUPART_PASSWORD, CURLU_URLDECODE);
  if (user.empty()) return;
  if (!servers.user.empty() && (servers.user != user || servers.password != password)) {
    throw InputError("--nats-url has different logins; give all its servers the same one");
  }
  servers.user = user;
  servers.password = password;
}

// Regroups bits. What is left over at the end is dropped.
Bytes regrouped(const Bytes& groups, unsigned from_bits, unsigned to_bits) {
  Bytes result;
  unsigned pool = 0;
  unsigned held = 0;
  for (const unsigned char group : groups) {
    pool = (pool << from_bits) | group;
    for (held += from_bits; held >= to_bits; held -= to_bits) {
      result.push_back(static_cast<unsigned char>((pool >> (held - to_bits)) & ((1U << to_bits) - 1)));
    }
  }
  return result;
}

// With its CRC-16/XMODEM, low byte first.
Bytes with_checksum(std::span<const unsigned char> bytes) {
  unsigned sum = 0;
  for (const unsigned byte : bytes) {
    sum ^= byte << 8U;
    for (int bit = 0; bit < 8; ++bit) sum = (sum << 1U) ^ ((sum & 0x8000U) != 0 ? 0x1021U : 0);
  }
  Bytes result(bytes.begin(), bytes.end());
  result.push_back(static_cast<unsigned char>(sum));
  result.push_back(static_cast<unsigned char>(sum >> 8U));
  return result;
}

std::string public_key_of(std::string_view seed) {
  Bytes digits;
  for (const char letter : seed) digits.push_back(static_cast<unsigned char>(base32_digits.find(letter)));
  const Bytes raw = regrouped(digits, 5, 8);
  if (with_checksum(std::span(raw).first(2 + key_bytes)) != raw) throw InputError("its seed is damaged");

  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, &raw[2], key_bytes), EVP_PKEY_free);
  Bytes prefixed(1 + key_bytes, user_prefix);
  std::size_t size = key_bytes;
  if (!key || EVP_PKEY_get_raw_public_key(key.get(), &prefixed[1], &size) != 1) {
    throw InputError("OpenSSL cannot use its Ed25519 key");
  }
  std::string text;
  for (const unsigned char digit : regrouped(with_checksum(prefixed), 8, 5)) text += base32_digits[digit];
  return text;
}

}  // namespace

Servers read_servers(std::string_view urls) {
  const std::vector<std::string_view> pieces = split_list(urls);
  if (pieces.empty()) throw InputError("--nats-url is needed, as in --nats-url=tls://HOST:4222");
  Servers servers;
  for (const std::string_view piece : pieces) {
    const bool bare = piece.find("://") == std::string_view::npos;
    // A comma in a password must not make a server of what comes before it.
    if (bare && urls.find('@') != std::string_view::npos && pieces.size() > 1) refuse_url();
    add_server(servers, (bare ? "nats://" : "") + std::string(piece));
  }
  return servers;
}

std::string host_of(std::string_view address) {
  address.remove_prefix(address.find("//") + 2);
  address = address.substr(0, address.rfind(':'));
  return std::string(address.starts_with('[') ? address.substr(1, address.size() - 2) : address);
}

bool names_loopback(const std::string& host) {
  in6_addr address{};
  if (inet_pton(AF_INET6, host.c_str(), &address) != 1 &&
      inet_pton(AF_INET6, ("::ffff:" + host).c_str(), &address) != 1) {
    return strcasecmp(host.c_str(), "localhost") == 0;
  }
  return IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

bool asks_for_tls(const Options& options, const Servers& servers) {
  return servers.tls || !options.ca.empty() || !options.certificate.empty();
}

std::string lack_beyond_loopback(const Options& options, const Servers& servers) {
  std::vector<std::string> needs;
  if (!asks_for_tls(options, servers)) needs.emplace_back("TLS (write tls:// in --nats-url)");
  if (servers.user.empty() && options.nkey.empty() && options.creds.empty() && options.certificate.empty()) {
    needs.emplace_back("a login (--nats-creds, --nats-nkey, --nats-cert, or one in the URL)");
  }
  if (needs.empty() || options.allow_insecure) return "";
  return fmt::format("is beyond loopback and so needs {}; to do without, pass --nats-allow-insecure",
                     join(needs, " and "));
}

UserKey read_user_key(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  UserKey key;
  for (const std::string_view line : split_list(text, '\n')) {
    const bool base32 = line.find_first_not_of(base32_digits) == std::string_view::npos;
    if (base32 && line.size() == seed_letters && line.starts_with("SU")) key.seed = line;
    if (line.starts_with("eyJ")) key.jwt = line;
  }
  if (key.seed.empty()) throw InputError("it holds no user's seed, which is a line of 58 letters that begins with SU");
  key.public_key = public_key_of(key.seed);
  return key;
}

}  // namespace nodetide::nats
