#include "providers/cloud/oauth/bearer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text/file.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::oauth {

std::string secure_url(std::string_view url, std::string_view origin) {
  url = trim(url);
  while (url.ends_with('/')) url.remove_suffix(1);
  const http::Url parts = http::parse_url(std::string(url)).value_or(http::Url{});
  const bool loopback = parts.host == "127.0.0.1" || parts.host == "[::1]" || parts.host == "localhost";
  if (parts.scheme == "https" || (parts.scheme == "http" && loopback)) return std::string(url);
  throw InputError(fmt::format("{} must be an https URL, since credentials are sent there", origin));
}

Document read_json_file(const std::string& path) {
  std::optional<Document> document = parse_json_document(read_file(path, largest_secret_bytes));
  if (!document) throw InputError(fmt::format("{} is not a JSON object; correct its syntax", path));
  return std::move(*document);
}

http::Request form_post(std::string url, const http::Query& form) {
  return {.method = "POST",
          .url = std::move(url),
          .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
          .body = http::format_query(form)};
}

std::string ask(const cloud::Caller& caller, http::Request request, std::string_view issuer) {
  request.limit_bytes = largest_secret_bytes;
  http::Reply reply = caller.send(std::move(request));
  if (reply.ok()) return std::move(reply.body);
  // The issuer's description may repeat what was sent.
  const Document document = parse_json_document(reply.body).value_or(Document{});
  std::string code = is_qualified_name(document["error"].text) ? document["error"].text : "";
  for (const Document& number : document["error_codes"].children) {
    code += fmt::format(" AADSTS{}", number.integer().value_or(0));
  }
  const std::string message = fmt::format("{} answered {} {}", issuer, reply.status, code);
  throw cloud::ApiError(reply.failure(), reply, code, std::string(trim(message)));
}

Token read_token(std::string_view body, Time now) {
  const Document reply = json_reply(body, "a token");
  Token token{.secret = reply.need_text(reply["accessToken"].present() ? "accessToken" : "access_token")};
  if (!std::ranges::all_of(token.secret, [](char c) { return c > ' ' && c <= '~'; })) {
    throw CallError(CallFailure::Uncertain, "the token that was issued does not fit in a header");
  }
  const std::int64_t second = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
  const auto seconds = [&](std::string_view key) {
    return std::clamp<std::int64_t>(reply[key].integer().value_or(0), 0, second + 86'400);
  };
  // Azure's metadata service hands out a token that it has kept, whose expires_in may be the original one.
  std::int64_t left = seconds("expires_in");
  if (const std::int64_t until = seconds("expires_on") - second; until > 0 && (left == 0 || until < left)) left = until;
  token.lifetime = std::chrono::seconds(std::min<std::int64_t>(left, 86'400));
  if (const std::optional<Time> end = parse_time(reply["expireTime"].text); end && *end > now)
    token.lifetime = *end - now;
  return token;
}

http::Reply Bearer::send(const cloud::Caller& caller, http::Request request) {
  if (!request.body.empty()) request.headers.emplace_back("Content-Type", "application/json");
  request.headers.emplace_back("Authorization", "");
  for (bool again = false;; again = true) {
    const std::string token = token_.get(caller);
    request.headers.back().second = "Bearer " + token;
    http::Reply reply = caller.send(request);
    if (reply.status != 401 || again) return reply;
    token_.refused(token);
  }
}

}  // namespace nodetide::oauth
