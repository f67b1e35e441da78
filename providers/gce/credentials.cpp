#include "providers/gce/credentials.hpp"

#include <fmt/core.h>

#include "providers/cloud/oauth/signer.hpp"
#include "support/environment.hpp"
#include "support/text/file.hpp"
#include "support/text/json_text.hpp"

namespace nodetide::gce {
namespace {

using cloud::Caller;

// GKE does not accept the narrower scope of Compute Engine.
constexpr const char* platform_scope = "https://www.googleapis.com/auth/cloud-platform";

oauth::Token exchange(const Caller& caller, http::Request request) {
  const std::string body = oauth::ask(caller, std::move(request), "Google's token service");
  return oauth::read_token(body, caller.now());
}

// Trades one token for another.
oauth::TokenSource through(oauth::TokenSource first, std::string url, std::string body) {
  return [first = std::move(first), url = std::move(url), body = std::move(body)](const Caller& caller) {
    http::Headers headers = {{"Authorization", "Bearer " + first(caller).secret}, {"Content-Type", "application/json"}};
    return exchange(caller, {.method = "POST", .url = url, .headers = std::move(headers), .body = body});
  };
}

std::string key_field(const Document& file, std::string_view key) {
  if (file[key].text.empty()) throw InputError(fmt::format("it has no {}; create the file anew", key));
  return file[key].text;
}

std::string key_url(const Document& file, std::string_view key, const std::string& otherwise) {
  return file[key].text.empty() ? otherwise : oauth::secure_url(file[key].text, key);
}

std::string token_uri(const Document& file) {
  return key_url(file, "token_uri", "https://oauth2.googleapis.com/token");
}

oauth::TokenSource service_account(const Document& file) {
  const std::string header =
      fmt::format(R"({{"alg":"RS256","typ":"JWT","kid":{}}})", json_quote(file["private_key_id"].text));
  return [signer = oauth::Signer(key_field(file, "private_key")), email = key_field(file, "client_email"),
          url = token_uri(file), header](const Caller& caller) {
    // A little early, for a clock that runs ahead.
    const auto issued = std::chrono::floor<std::chrono::seconds>(caller.now() - 10s).time_since_epoch().count();
    const std::string claims = fmt::format(R"({{"iss":{},"scope":"{}","aud":{},"iat":{},"exp":{}}})", json_quote(email),
                                           platform_scope, json_quote(url), issued, issued + 3600);
    return exchange(caller, oauth::form_post(url, {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                                                   {"assertion", signer.sign(header, claims)}}));
  };
}

oauth::TokenSource authorized_user(const Document& file) {
  http::Query form = {{"grant_type", "refresh_token"}};
  for (const char* key : {"client_id", "client_secret", "refresh_token"}) form.emplace_back(key, key_field(file, key));
  return
      [request = oauth::form_post(token_uri(file), form)](const Caller& caller) { return exchange(caller, request); };
}

// It is read anew each time, since whoever issues it replaces it.
std::string subject_token(const Document& source, const Caller& caller) {
  std::string text;
  if (source["file"].present()) {
    text = read_trimmed_text(source["file"].text, oauth::largest_secret_bytes);
  } else {
    http::Request request{.url = source["url"].text};
    for (const Document& header : source["headers"].children) request.headers.emplace_back(header.name, header.text);
    text = oauth::ask(caller, std::move(request), "the credential_source");
  }
  if (source["format"]["type"].text != "json") return std::string(trim(text));
  return json_reply(text, "the credential_source").need_text(source["format"]["subject_token_field_name"].text);
}

oauth::TokenSource external_account(const Document& file) {
  const Document& source = file["credential_source"];
  if (source["environment_id"].present() || (source["file"].text.empty() && source["url"].text.empty())) {
    throw InputError("its credential_source is not supported; use one with a file or a url");
  }
  const http::Query form = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                            {"audience", key_field(file, "audience")},
                            {"scope", platform_scope},
                            {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                            {"subject_token_type", key_field(file, "subject_token_type")}};
  oauth::TokenSource federated =
      [source, form, url = key_url(file, "token_url", "https://sts.googleapis.com/v1/token")](const Caller& caller) {
        http::Query whole = form;
        whole.emplace_back("subject_token", subject_token(source, caller));
        return exchange(caller, oauth::form_post(url, whole));
      };
  const std::string account = key_url(file, "service_account_impersonation_url", "");
  if (account.empty()) return federated;
  return through(std::move(federated), account, fmt::format(R"({{"scope":["{}"]}})", platform_scope));
}

}  // namespace

Metadata::Metadata()
    : base_("http://" + environment_variable("GCE_METADATA_HOST", "169.254.169.254") + "/computeMetadata/v1/") {}

std::string Metadata::get(const std::string& path, const Caller& caller) const {
  return std::string(
      trim(oauth::ask(caller.within(cloud::optional_call_timeout),
                      {.url = base_ + path, .headers = {{"Metadata-Flavor", "Google"}}}, "the metadata server")));
}

oauth::TokenSource key_file_source(const Document& file, const std::string& origin) {
  try {
    const std::string type = key_field(file, "type");
    if (type == "service_account") return service_account(file);
    if (type == "authorized_user") return authorized_user(file);
    if (type == "external_account") return external_account(file);
    throw InputError("its type is not supported; use service_account, external_account or authorized_user");
  } catch (const InputError& error) {
    throw InputError(fmt::format("GOOGLE_APPLICATION_CREDENTIALS={}: {}", origin, error.what()));
  }
}

Credentials find_credentials(const Config& config) {
  oauth::TokenSource own = [metadata = Metadata()](const Caller& caller) {
    const std::string body = metadata.get("instance/service-accounts/default/token", caller);
    return oauth::read_token(body, caller.now());
  };
  if (!config.token_url.empty()) return {through(std::move(own), config.token_url, config.token_body)};
  const std::string path = environment_variable("GOOGLE_APPLICATION_CREDENTIALS");
  if (path.empty()) return {std::move(own)};
  const auto load = [path] { return key_file_source(oauth::read_json_file(path), path); };
  load();
  // The file is read for each token, so that a key can be rotated.
  return {[load](const Caller& caller) { return load()(caller); }, false};
}

}  // namespace nodetide::gce
