#include "providers/gce/credentials.hpp"

#include <fmt/core.h>
#include <openssl/pkcs12.h>

#include "providers/azure/credentials.hpp"
#include "support/http/base64.hpp"
#include "support/text/json_text.hpp"
#include "test/providers/gce_azure/bench.hpp"
#include "test/support/loopback/openssl.hpp"

namespace nodetide::test {
namespace {

// A fresh RSA key with a certificate of its own.
class TestKey {
 public:
  TestKey() {
    X509_gmtime_adj(X509_getm_notBefore(certificate_.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate_.get()), 3600);
    X509_set_pubkey(certificate_.get(), key_.get());
    X509_sign(certificate_.get(), key_.get(), EVP_sha256());
  }

  [[nodiscard]] std::string pem() const {
    return written([&](BIO* to) { PEM_write_bio_PrivateKey(to, key_.get(), nullptr, nullptr, 0, nullptr, nullptr); });
  }
  [[nodiscard]] std::string certificate() const {
    return written([&](BIO* to) { PEM_write_bio_X509(to, certificate_.get()); });
  }
  [[nodiscard]] std::string pkcs12(const char* password) const {
    const std::unique_ptr<PKCS12, void (*)(PKCS12*)> bundle(
        PKCS12_create(password, "test", key_.get(), certificate_.get(), nullptr, 0, 0, 0, 0, 0), PKCS12_free);
    return written([&](BIO* to) { i2d_PKCS12_bio(to, bundle.get()); });
  }
  [[nodiscard]] std::string sha1() const {
    std::vector<unsigned char> digest(SHA_DIGEST_LENGTH);
    X509_digest(certificate_.get(), EVP_sha1(), digest.data(), nullptr);
    return {digest.begin(), digest.end()};
  }
  [[nodiscard]] bool has_signed(const std::string& token) const {
    const std::string text = token.substr(0, token.rfind('.'));
    const std::string mark = decoded(token.substr(token.rfind('.') + 1));
    const std::vector<unsigned char> input(text.begin(), text.end());
    const std::vector<unsigned char> signature(mark.begin(), mark.end());
    const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get());
    return EVP_DigestVerify(context.get(), signature.data(), signature.size(), input.data(), input.size()) == 1;
  }

  static std::string decoded(std::string text) {
    EXPECT_EQ(text.find_first_of("+/="), std::string::npos);
    std::ranges::replace(text, '-', '+');
    std::ranges::replace(text, '_', '/');
    return http::decode_base64(text + std::string((4 - text.size() % 4) % 4, '=')).value_or("");
  }
  static Document part(const std::string& token, std::size_t number) {
    return parsed_reply(decoded(std::string(split_list(token, '.').at(number))));
  }

 private:
  static std::string written(const std::function<void(BIO*)>& write) {
    const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
    write(bio.get());
    std::string text(BIO_ctrl_pending(bio.get()), '\0');
    BIO_read(bio.get(), text.data(), static_cast<int>(text.size()));
    return text;
  }

  Key key_{EVP_RSA_gen(2048), EVP_PKEY_free};
  Certificate certificate_{X509_new(), X509_free};
};

class Tokens : public testing::Test {
 protected:
  static Answer issue(const Received& request) {
    if (request.path == "/refuse")
      return {401, R"({"error": "invalid_client", "error_description": ")" + request.body + "\"}"};
    if (request.path == "/second") {
      return {.body = fmt::format(R"({{"accessToken": "second", "expireTime": "{}"}})",
                                  format_time(std::chrono::system_clock::now() + 1h))};
    }
    return {.body = R"({"access_token": "first", "expires_in": "600"})"};
  }

  oauth::TokenSource google(const std::string& key_file, const gce::Config& config = {}) {
    scratch_.write("key.json", key_file);
    const ScopedVariable host("GCE_METADATA_HOST", fmt::format("127.0.0.1:{}", server_.port()));
    const ScopedVariable path("GOOGLE_APPLICATION_CREDENTIALS", key_file.empty() ? "" : file("key.json"));
    return gce::find_credentials(config).source;
  }
  oauth::TokenSource microsoft(azure::Config config) {
    config.authority = config.metadata = server_.url();
    config.audience = "https://management.example/";
    config.tenant = "tenant";
    config.client = "client";
    return azure::token_source(config);
  }
  [[nodiscard]] std::string file(const std::string& name) const { return scratch_.path() + "/" + name; }
  [[nodiscard]] Received last() const { return server_.received().back(); }

  Scratch scratch_;
  Server server_{issue};
  cloud::Line line_;
  cloud::Caller caller_{line_, {}};
};

TEST_F(Tokens, AGoogleServiceAccountSignsItsRequest) {
  const TestKey key;
  const std::string url = server_.url() + "/token";
  const oauth::Token token =
      google(fmt::format("\xEF\xBB\xBF"
                         R"({{"type": "service_account", "private_key_id": "one",
      "client_email": "scaler@example.com", "private_key": {}, "token_uri": "{}"}})",
                         json_quote(key.pem()), url))(caller_);
  EXPECT_EQ(token.secret, "first");
  EXPECT_EQ(token.lifetime, 10min);
  EXPECT_EQ(last().parameter("grant_type"), "urn:ietf:params:oauth:grant-type:jwt-bearer");
  const std::string assertion = last().parameter("assertion");
  EXPECT_TRUE(key.has_signed(assertion));
  EXPECT_EQ(TestKey::part(assertion, 0)["kid"].text, "one");
  const Document claims = TestKey::part(assertion, 1);
  EXPECT_EQ(claims["iss"].text + " " + claims["aud"].text, "scaler@example.com " + url);
  EXPECT_EQ(claims["exp"].integer().value_or(0) - claims["iat"].integer().value_or(0), 3600);
}

TEST_F(Tokens, AnExternalAccountTradesItsNewestTokenAndImpersonates) {
  const oauth::TokenSource source = google(fmt::format(R"({{"type": "external_account", "audience": "pool",
      "subject_token_type": "jwt", "token_url": "{0}/sts", "service_account_impersonation_url": "{0}/second",
      "credential_source": {{"file": "{1}", "format": {{"type": "json", "subject_token_field_name": "id"}}}}}})",
                                                       server_.url(), file("subject")));
  for (const std::string subject : {"old", "new"}) {
    scratch_.write("subject", R"({"id": ")" + subject + "\"}");
    const oauth::Token token = source(caller_);
    EXPECT_EQ(token.secret, "second");
    EXPECT_GT(token.lifetime, 50min);
    EXPECT_EQ(last().header("Authorization"), "Bearer first");
    EXPECT_EQ(server_.received().at(server_.received().size() - 2).parameter("subject_token"), subject);
  }
}

TEST_F(Tokens, TheMetadataServerServesWorkloadIdentityAndATokenUrl) {
  EXPECT_EQ(google("")(caller_).secret, "first");
  EXPECT_EQ(last().path, "/computeMetadata/v1/instance/service-accounts/default/token");
  EXPECT_EQ(last().header("Metadata-Flavor"), "Google");
  EXPECT_EQ(google("", {.token_url = server_.url() + "/second", .token_body = "{}"})(caller_).secret, "second");
  EXPECT_EQ(last().header("Authorization") + last().body, "Bearer first{}");
}

TEST_F(Tokens, BadKeyFilesAreRefusedWithoutACallOrAQuote) {
  for (const auto& [text, fix] :
       {std::pair("hush", "is not a JSON object"), std::pair(R"({"type": "hush"})", "use service_account"),
        std::pair(R"({"type": "service_account", "client_email": "a", "private_key": "hush"})", "no RSA private key"),
        std::pair(R"({"type": "external_account", "credential_source": {"executable": "hush"}})", "a file or a url")}) {
    const std::string content = text;
    const std::string complaint = complaint_of([&] { google(content); });
    EXPECT_THAT(complaint, testing::AllOf(HasSubstr(file("key.json")), HasSubstr(fix), Not(HasSubstr("hush"))));
  }
  EXPECT_THAT(server_.received(), IsEmpty());
}

TEST_F(Tokens, ARefusalDoesNotRepeatTheSecret) {
  const oauth::TokenSource source = google(fmt::format(R"({{"type": "authorized_user", "client_id": "a",
      "client_secret": "hush", "refresh_token": "hush", "token_uri": "{}/refuse"}})",
                                                       server_.url()));
  EXPECT_EQ(failure_of([&] { source(caller_); }), "Denied: Google's token service answered 401 invalid_client");
  EXPECT_EQ(last().parameter("refresh_token"), "hush");
}

TEST_F(Tokens, AnAzureApplicationSendsItsSecretOrItsNewestFederatedToken) {
  microsoft({.secret = "a&b=c"})(caller_);
  EXPECT_EQ(last().path, "/tenant/oauth2/v2.0/token");
  EXPECT_EQ(last().parameter("client_secret"), "a&b=c");
  EXPECT_EQ(last().parameter("scope"), "https://management.example/.default");
  scratch_.write("token", "old");
  const oauth::TokenSource source = microsoft({.login = azure::Login::WorkloadIdentity, .token_file = file("token")});
  scratch_.write("token", "new\n");
  source(caller_);
  EXPECT_EQ(last().parameter("client_assertion"), "new");
}

TEST_F(Tokens, AnAzureCertificateSignsAsPemOrPkcs12) {
  const TestKey key;
  azure::Config config{
      .login = azure::Login::Certificate, .certificate_file = file("certificate"), .certificate_password = "open"};
  for (const std::string& bytes : {key.pkcs12("open"), make_authority().certificate + key.certificate() + key.pem()}) {
    scratch_.write("certificate", bytes);
    microsoft(config)(caller_);
    const std::string assertion = last().parameter("client_assertion");
    EXPECT_TRUE(key.has_signed(assertion));
    EXPECT_EQ(TestKey::decoded(TestKey::part(assertion, 0)["x5t"].text), key.sha1());
    EXPECT_EQ(TestKey::part(assertion, 1)["aud"].text, server_.url() + last().path);
  }
  scratch_.write("certificate", key.pkcs12("other"));
  EXPECT_THAT(complaint_of([&] { microsoft(config); }), HasSubstr("its password"));
  scratch_.write("certificate", key.pem());
  EXPECT_THAT(complaint_of([&] { microsoft(config); }), HasSubstr("no certificate"));
}

TEST_F(Tokens, AManagedIdentityIsNamedByClientOrResourceId) {
  for (const auto& [identity, parameter] :
       {std::pair("1234", "client_id"), std::pair("/subscriptions/s/id", "msi_res_id")}) {
    EXPECT_EQ(microsoft({.login = azure::Login::ManagedIdentity, .identity = identity})(caller_).lifetime, 10min);
    EXPECT_EQ(last().parameter(parameter), identity);
    EXPECT_EQ(last().header("Metadata"), "true");
  }
  EXPECT_EQ(
      oauth::read_token(R"({"access_token": "a", "expires_in": "86400", "expires_on": "1060"})", Time(1000s)).lifetime,
      1min);
}

}  // namespace
}  // namespace nodetide::test
