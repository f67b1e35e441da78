#include "providers/azure/credentials.hpp"

#include <fmt/core.h>

#include "providers/cloud/oauth/signer.hpp"
#include "support/text/file.hpp"
#include "support/text/json_text.hpp"

namespace nodetide::azure {
namespace {

std::string ask_metadata(const Config& config, const std::string& path, const http::Query& query,
                         const cloud::Caller& caller) {
  const std::string url = fmt::format("{}/metadata/{}?{}", config.metadata, path, http::format_query(query));
  return oauth::ask(caller, {.url = url, .headers = {{"Metadata", "true"}}}, "the instance metadata service");
}

std::string ask_as_machine(const Config& config, const cloud::Caller& caller) {
  http::Query query = {{"api-version", "2018-02-01"}, {"resource", config.audience}};
  if (!config.identity.empty()) {
    const bool resource_id = http::lower_case(config.identity).find("/subscriptions/") != std::string::npos;
    query.emplace_back(resource_id ? "msi_res_id" : "client_id", config.identity);
  }
  return ask_metadata(config, "identity/oauth2/token", query, caller);
}

oauth::Signer read_certificate(const Config& config) {
  const std::string bytes = read_file(config.certificate_file, oauth::largest_secret_bytes);
  try {
    oauth::Signer signer(bytes, config.certificate_password);
    if (signer.thumbprint().empty()) throw InputError("it holds no certificate for its key; add that");
    return signer;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config.certificate_file, error.what()));
  }
}

// The files are read for each token, since they are replaced while we run.
std::string assertion_for(const Config& config, const std::string& url, Time now) {
  if (config.login == Login::WorkloadIdentity) {
    return read_trimmed_text(config.token_file, oauth::largest_secret_bytes);
  }
  const oauth::Signer signer = read_certificate(config);
  const auto second = std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count();
  return signer.sign(
      fmt::format(R"({{"alg":"RS256","typ":"JWT","x5t":"{}"}})", signer.thumbprint()),
      fmt::format(R"({{"aud":{0},"iss":{1},"sub":{1},"jti":"{2}","nbf":{3},"exp":{4}}})", json_quote(url),
                  json_quote(config.client), oauth::unique_id(), second - 10, second + 590));
}

std::string ask_as_application(const Config& config, const cloud::Caller& caller) {
  const std::string url = fmt::format("{}/{}/oauth2/v2.0/token", config.authority, http::escape(config.tenant));
  http::Query form = {
      {"grant_type", "client_credentials"}, {"client_id", config.client}, {"scope", config.audience + ".default"}};
  if (config.login == Login::Secret) {
    form.emplace_back("client_secret", config.secret);
  } else {
    form.emplace_back("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    form.emplace_back("client_assertion", assertion_for(config, url, caller.now()));
  }
  return oauth::ask(caller, oauth::form_post(url, form), "Microsoft Entra ID");
}

}  // namespace

oauth::TokenSource token_source(const Config& config) {
  if (config.login == Login::Certificate) read_certificate(config);
  if (config.login == Login::WorkloadIdentity) read_file(config.token_file, oauth::largest_secret_bytes);
  return [config](const cloud::Caller& caller) {
    const std::string body =
        config.login == Login::ManagedIdentity ? ask_as_machine(config, caller) : ask_as_application(config, caller);
    return oauth::read_token(body, caller.now());
  };
}

std::string own_subscription(const Config& config, const cloud::Caller& caller) {
  const std::string body = ask_metadata(config, "instance/compute", {{"api-version", "2021-02-01"}}, caller);
  return json_reply(body, "the instance's metadata").need_text("subscriptionId");
}

}  // namespace nodetide::azure
