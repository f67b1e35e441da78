#include "support/http/proxy.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "messages/model/text.hpp"
#include "support/environment.hpp"

namespace nodetide::http {
namespace {

struct IpAddress {
  std::array<std::uint8_t, 16> bytes{};
  std::size_t bits = 0;
};

std::optional<IpAddress> parse_ip(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const std::string terminated(text);
  IpAddress address;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) == 1) return IpAddress{address.bytes, 32};
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return IpAddress{address.bytes, 128};
  return std::nullopt;
}

// `range` is an address, with or without a prefix length.
bool in_range(const IpAddress& address, std::string_view range) {
  const std::size_t slash = range.find('/');
  const auto base = parse_ip(range.substr(0, slash));
  if (!base || base->bits != address.bits) return false;
  std::size_t length = address.bits;
  if (slash != std::string_view::npos) {
    length = static_cast<std::size_t>(parse_integer(range.substr(slash + 1)).value_or(-1));
  }
  if (length > address.bits) return false;
  for (std::size_t bit = 0; bit < length; ++bit) {
    const auto difference = static_cast<unsigned>(address.bytes.at(bit / 8) ^ base->bytes.at(bit / 8));
    if ((difference & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool exempts(std::string_view entry, const Url& url) {
  if (entry == "*") return true;
  if (const std::size_t colon = entry.rfind(':');
      colon != std::string_view::npos && (entry.find(':') == colon || entry[colon - 1] == ']')) {
    const std::string_view usual_port = url.scheme == "https" ? "443" : "80";
    if (entry.substr(colon + 1) != (url.port.empty() ? usual_port : url.port)) return false;
    entry = entry.substr(0, colon);
  }
  if (const auto address = parse_ip(url.host)) return in_range(*address, entry);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.starts_with('.')) return url.host.ends_with(entry);
  return url.host == entry || url.host.ends_with("." + std::string(entry));
}

std::string proxy_variable(const char* name) {
  return environment_variable(name, environment_variable(lower_case(name)));
}

}  // namespace

ProxyRules ProxyRules::from_environment() {
  return {proxy_variable("HTTP_PROXY"), proxy_variable("HTTPS_PROXY"), proxy_variable("NO_PROXY")};
}

std::string ProxyRules::proxy_for(const Url& url) const {
  const std::string& proxy = url.scheme == "https" ? https : http;
  if (proxy.empty()) return {};
  // A metadata service answers for the machine that asks, which must not be a proxy.
  const std::string entries =
      "localhost,127.0.0.0/8,::1,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal," + lower_case(exempt);
  const bool direct = std::ranges::any_of(split_list(entries), [&](auto entry) { return exempts(entry, url); });
  return direct ? std::string() : proxy;
}

}  // namespace nodetide::http
