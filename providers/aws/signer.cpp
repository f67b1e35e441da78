#include "providers/aws/signer.hpp"

#include <fmt/core.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <map>

#include "messages/model/text.hpp"
#include "support/http/url.hpp"

namespace nodetide::aws {
namespace {

using Hash = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string hex(const Hash& hash) {
  std::string text;
  for (const unsigned char byte : hash) text += fmt::format("{:02x}", byte);
  return text;
}

std::string sha256(std::string_view text) {
  Hash hash{};
  SHA256(bytes_of(text), text.size(), hash.data());
  return hex(hash);
}

template <class Key>
Hash hmac(const Key& key, std::string_view text) {
  Hash hash{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(), hash.data(), nullptr) ==
      nullptr) {
    throw CallError(CallFailure::Unreachable, "the request could not be signed");
  }
  return hash;
}

// Every service but S3 escapes the escaped path once more.
std::string canonical_path(std::string_view path) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split_list(path, '/')) {
    if (segment == ".." && !segments.empty()) segments.pop_back();
    if (segment != "." && segment != "..") segments.push_back(http::escape(segment));
  }
  return "/" + join(segments, "/") + (path.ends_with('/') && !segments.empty() ? "/" : "");
}

std::string canonical_query(std::string_view text) {
  http::Query query = http::parse_query(text);
  std::ranges::sort(query, {},
                    [](const auto& pair) { return std::pair(http::escape(pair.first), http::escape(pair.second)); });
  return http::format_query(query);
}

std::string canonical_value(std::string_view value) {
  const std::vector<std::string_view> words = split_list(value, ' ');
  return join({words.begin(), words.end()}, " ");
}

}  // namespace

void sign(http::Request& request, const Keys& keys, const Endpoint& endpoint, Time now) {
  const std::optional<http::Url> url = http::parse_url(request.url);
  if (!url) throw CallError(CallFailure::Unreachable, "the URL is malformed");
  std::string stamp = format_time(now);
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  request.headers.emplace_back("X-Amz-Date", stamp);
  if (!keys.token.empty()) request.headers.emplace_back("X-Amz-Security-Token", keys.token);

  const bool usual_port = url->port == (url->scheme == "https" ? "443" : "80");
  std::map<std::string, std::string> headers{{"host", usual_port ? url->host : url->authority()}};
  for (const auto& [name, value] : request.headers) headers[http::lower_case(name)] = canonical_value(value);
  std::string lines;
  std::vector<std::string> names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names.push_back(name);
  }
  const std::string canonical = join({request.method, canonical_path(url->path), canonical_query(url->query), lines,
                                      join(names, ";"), sha256(request.body)},
                                     "\n");

  const std::string day = stamp.substr(0, 8);
  const std::string scope = fmt::format("{}/{}/{}/aws4_request", day, endpoint.region, endpoint.service);
  const Hash key = hmac(hmac(hmac(hmac("AWS4" + keys.secret, day), endpoint.region), endpoint.service), "aws4_request");
  const Hash signature = hmac(key, join({"AWS4-HMAC-SHA256", stamp, scope, sha256(canonical)}, "\n"));
  request.headers.emplace_back(
      "Authorization", fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id, scope,
                                   join(names, ";"), hex(signature)));
}

}  // namespace nodetide::aws
