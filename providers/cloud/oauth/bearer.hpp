#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "providers/cloud/caches.hpp"
#include "support/http/url.hpp"
#include "support/text/document.hpp"

// OAuth 2 as Google and Azure use it.
namespace nodetide::oauth {

using Token = cloud::Renewing<std::string>::Issued;
using TokenSource = std::function<Token(const cloud::Caller&)>;

// For files of settings, keys and tokens.
inline constexpr std::size_t largest_secret_bytes = std::size_t{1} << 20U;

// The URL without a final slash. Throws InputError, naming `origin`, unless secrets may be sent there: it must be
// https, or http on loopback.
std::string secure_url(std::string_view url, std::string_view origin);

// A file that holds a JSON object, as people save it. Throws InputError, which quotes none of it.
Document read_json_file(const std::string& path);

http::Request form_post(std::string url, const http::Query& form);
// The body of a 2xx reply. Throws CallError, which quotes no more than the issuer's code for the error.
std::string ask(const cloud::Caller& caller, http::Request request, std::string_view issuer);
// Reads access_token with expires_in or expires_on, or accessToken with expireTime. Throws CallError.
Token read_token(std::string_view body, Time now);

// Sends requests with a token that it keeps fresh.
class Bearer {
 public:
  explicit Bearer(TokenSource source) : token_(std::move(source)) {}
  // A 401 proves that nothing was done, so even a write is then sent once more, with a new token.
  http::Reply send(const cloud::Caller& caller, http::Request request);

 private:
  cloud::Renewing<std::string> token_;
};

}  // namespace nodetide::oauth
