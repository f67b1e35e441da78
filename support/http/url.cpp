#include "support/http/url.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <new>

#include "messages/model/text.hpp"

namespace nodetide::http {
namespace {

using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::string unescape(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  int size = 0;
  const CurlText plain(curl_easy_unescape(nullptr, spaced.c_str(), static_cast<int>(spaced.size()), &size), curl_free);
  if (!plain) throw std::bad_alloc();
  return {plain.get(), static_cast<std::size_t>(size)};
}

}  // namespace

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, 0);
    const CurlText owned(value, curl_free);
    return owned ? std::string(value) : std::string();
  };
  return Url{.scheme = part(CURLUPART_SCHEME),
             .host = lower_case(part(CURLUPART_HOST)),
             .port = part(CURLUPART_PORT),
             .path = part(CURLUPART_PATH),
             .query = part(CURLUPART_QUERY)};
}

std::string escape(std::string_view text) {
  // To libcurl, a length of zero means a C string.
  if (text.empty()) return {};
  const CurlText escaped(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

std::string format_query(const Query& query) {
  std::vector<std::string> pairs;
  pairs.reserve(query.size());
  for (const auto& [name, value] : query) pairs.push_back(escape(name) + "=" + escape(value));
  return join(pairs, "&");
}

Query parse_query(std::string_view text) {
  Query query;
  for (const std::string_view pair : split_list(text, '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    query.emplace_back(unescape(pair.substr(0, equals)), unescape(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return query;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace nodetide::http
