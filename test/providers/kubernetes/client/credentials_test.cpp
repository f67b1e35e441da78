#include <fmt/core.h>
#include <gmock/gmock.h>

#include "messages/model/text.hpp"
#include "providers/kubernetes/profile.hpp"
#include "support/http/base64.hpp"
#include "support/text/file.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// The server answers with who it takes the caller for, and refuses the token "revoked".
class Credentials : public testing::Test {
 protected:
  static Answer identify(const Received& request) {
    const std::string authorization = request.header("Authorization");
    return {.status = authorization == "Bearer revoked" ? 401 : 200, .body = authorization + request.client_name};
  }

  Credentials() { folder_.write("ca.crt", authority_.certificate); }

  kubernetes::ClientOptions configure(const std::string& user, std::string cluster = {}) {
    if (cluster.empty()) cluster = "server: '" + server_.url() + "', certificate-authority: ca.crt";
    folder_.write("config",
                  fmt::format("\xEF\xBB\xBF# saved on Windows\r\ncurrent-context: b\r\n"
                              "contexts: [{{name: a}}, {{name: b, context: {{cluster: c, user: u}}}}]\r\n"
                              "clusters: [{{name: c, cluster: {{{}}}}}]\r\nusers: [{{name: u, user: {{{}}}}}]\r\n",
                              cluster, user));
    return {.kubeconfig = folder_.path() + "/config"};
  }

  kubernetes::ClientOptions plugin(const std::string& script, const std::string& more = {}) {
    folder_.write("plugin", "#!/bin/sh\ncd \"$(dirname \"$0\")\"\necho >>runs\n" + script);
    std::filesystem::permissions(folder_.path() + "/plugin", std::filesystem::perms::owner_all);
    return configure("exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, " + more + "}");
  }

  static std::string printing(const std::string& status) {
    return "cat <<END\n"
           R"({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {)" +
           status + "}}\nEND\n";
  }

  static std::string who(kubernetes::Client& client) { return client.call({.path = "/"}); }
  static std::string who(const kubernetes::ClientOptions& options) {
    kubernetes::Client client(options);
    return who(client);
  }
  static bool becomes(kubernetes::Client& client, const std::string& name) {
    return eventually([&] { return who(client) == name; });
  }
  // For longer than it takes to look at the files again.
  static bool stays(kubernetes::Client& client, const std::string& name) {
    return !eventually([&] { return who(client) != name; }, 2500ms);
  }

  Scratch folder_;
  Identity authority_ = make_authority();
  Server server_{identify, ServerTls{issue(authority_, "server")}};
};

TEST_F(Credentials, ComeFromAKubeconfig) {
  folder_.write("token", "\xEF\xBB\xBF from-file\r\n");
  EXPECT_EQ(who(configure("token: inline")), "Bearer inline");
  EXPECT_EQ(who(configure("token: inline, tokenFile: token")), "Bearer from-file");
  EXPECT_EQ(who(configure("token: inline, tokenFile: missing")), "Bearer inline");
  EXPECT_EQ(who(configure("username: user, password: pw")), "Basic dXNlcjpwdw==");
  EXPECT_EQ(who(configure("token: t", fmt::format("server: '{}', certificate-authority-data: {}", server_.url(),
                                                  http::encode_base64(authority_.certificate)))),
            "Bearer t");
  EXPECT_EQ(who(configure("", "insecure-skip-tls-verify: true, server: '" + server_.url() + "'")), "");
  EXPECT_THAT(failure_of([&] { who(configure("token: t", "server: '" + server_.url() + "'")); }),
              AllOf(StartsWith("Unreachable"), HasSubstr("certificate")));
}

TEST_F(Credentials, Impersonate) {
  who(configure("token: t, as: robot, as-uid: '7', as-groups: [a, b], as-user-extra: {scope: [view]}"));
  const Received seen = server_.received().at(0);
  EXPECT_EQ(seen.header("Impersonate-User") + seen.header("Impersonate-Uid"), "robot7");
  EXPECT_EQ(seen.header("Impersonate-Group"), "a,b");
  EXPECT_EQ(seen.header("Impersonate-Extra-scope"), "view");
}

TEST_F(Credentials, AreNotSentInTheClearAndTheProxyIsUsed) {
  const Server plain(identify);
  EXPECT_EQ(who(configure("token: t", "server: '" + plain.url() + "'")), "");
  const Server proxy(in_turn({{.body = "proxy"}}));
  EXPECT_EQ(who(configure("", fmt::format("server: '{}', proxy-url: '{}'", plain.url(), proxy.url()))), "proxy");
}

TEST_F(Credentials, ComeFromTheServiceAccountOrTheUrl) {
  folder_.write("token", "pod\n");
  const ScopedVariable account("NODETIDE_SERVICE_ACCOUNT_DIR", folder_.path());
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", std::to_string(server_.port()));
  {
    const ScopedVariable host("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    EXPECT_EQ(who(kubernetes::ClientOptions{}), "Bearer pod");
  }
  {
    const ScopedVariable host("KUBERNETES_SERVICE_HOST", "::1");
    EXPECT_THAT(kubernetes::read_profile({}).server, StartsWith("https://[::1]:"));
  }
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "");
  EXPECT_THAT([] { kubernetes::read_profile({}); }, testing::ThrowsMessage<InputError>(HasSubstr("--kubeconfig")));
  const std::string outside = server_.url() + "?inClusterConfig=false&auth=" + configure("token: file").kubeconfig;
  EXPECT_EQ(who({.url = server_.url()}), "Bearer pod");
  EXPECT_EQ(who({.url = outside}), "Bearer file");
  EXPECT_EQ(who({.url = outside + "&useServiceAccount=true"}), "Bearer pod");
  EXPECT_THROW(kubernetes::read_profile({.url = server_.url() + "?inClusterConfig=perhaps"}), InputError);
}

TEST_F(Credentials, MistakesNameTheFileAndNoSecret) {
  const std::string server = "server: '" + server_.url() + "', ";
  const std::vector<std::array<std::string, 3>> cases{
      {"token: SECRET, password: SECRET", "", "both a token and a password"},
      {R"(token: "SECRET\nmore")", "", "config:5: token must hold a token"},
      {"token: [SECRET]", "", "must be text"},
      {"client-key-data: SECRET!", "", "must be base64"},
      {"client-key-data: SECRETAA", "", "client certificate is missing"},
      {"client-key: a, client-key-data: SECRETAA", "", "remove one"},
      {"auth-provider: {name: oidc}", "", "use an exec plugin"},
      {"as-groups: [a]", "", "name the user"},
      {"exec: {command: x}", "", "apiVersion must be"},
      {"exec: {command: x, apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always}", "", "no terminal"},
      {"", "tls-server-name: x", "config:4: server is missing"},
      {"", "server: 'ftp://127.0.0.1'", "must be a URL"},
      {"", server + "certificate-authority: ca.crt, insecure-skip-tls-verify: true", "remove one"},
      {"", server + "certificate-authority: config", "not a PEM certificate"},
      {"", server + "proxy-url: 'gopher://u:SECRET@127.0.0.1'", "the proxy must be"}};
  for (const auto& row : cases) {
    EXPECT_THAT([&] { kubernetes::read_profile(configure(row[0], row[1])); },
                testing::ThrowsMessage<InputError>(
                    AllOf(StartsWith(folder_.path() + "/config"), HasSubstr(row[2]), Not(HasSubstr("SECRET")))));
  }
}

TEST_F(Credentials, RotationIsPickedUpAndABrokenRewriteIsNot) {
  folder_.write("token", "one");
  kubernetes::Client client(configure("tokenFile: token"));
  EXPECT_EQ(who(client), "Bearer one");
  folder_.write("token", "two");
  EXPECT_TRUE(becomes(client, "Bearer two"));
  folder_.write("config", "clusters: [");
  EXPECT_TRUE(stays(client, "Bearer two"));
  configure("token: three");
  EXPECT_TRUE(becomes(client, "Bearer three"));
}

TEST_F(Credentials, ARewriteNeverMovesToAnotherCluster) {
  const Server other(in_turn({{}}));
  kubernetes::Client client(configure("token: one"));
  configure("token: two", "server: '" + other.url() + "'");
  EXPECT_EQ(who(client), "Bearer one");
  EXPECT_TRUE(other.received().empty());
}

TEST_F(Credentials, ARefusedTokenIsReplacedWithinTheCall) {
  kubernetes::Client client(
      plugin("token=revoked; [ -e used ] && token=fresh; touch used\n" + printing(R"("token": "$token")")));
  EXPECT_EQ(client.call({.method = "POST", .path = "/"}), "Bearer fresh");
  EXPECT_EQ(server_.received().size(), 2U);
}

TEST_F(Credentials, ACertificateIsReplacedOnlyTogetherWithItsKey) {
  const Server strict(identify, ServerTls{issue(authority_, "server"), authority_.certificate});
  const Identity first = issue(authority_, "first");
  const Identity second = issue(authority_, "second");
  folder_.write("crt", first.certificate);
  folder_.write("key", first.key);
  kubernetes::Client client(configure("client-certificate: crt, client-key: key",
                                      "certificate-authority: ca.crt, server: '" + strict.url() + "'"));
  folder_.write("crt", second.certificate);
  EXPECT_EQ(who(client), "first");
  folder_.write("key", second.key);
  EXPECT_TRUE(becomes(client, "second"));
}

TEST_F(Credentials, APluginGetsItsInputAndRunsOnce) {
  kubernetes::Client client(plugin("echo \"$KUBERNETES_EXEC_INFO\" >info\n" + printing(R"("token": "$1-$WORD")"),
                                   "args: ['a b'], env: [{name: WORD, value: c}], provideClusterInfo: true"));
  EXPECT_TRUE(stays(client, "Bearer a b-c"));
  EXPECT_EQ(read_file(folder_.path() + "/runs"), "\n");
  EXPECT_THAT(read_file(folder_.path() + "/info"),
              AllOf(HasSubstr(server_.url()), HasSubstr(R"("interactive":false)")));
}

TEST_F(Credentials, APluginRunsAgainWhenItsCredentialExpires) {
  kubernetes::Client client(
      plugin(printing(R"j("token": "$(wc -l <runs)", "expirationTimestamp": "2020-01-01T00:00:00Z")j")));
  EXPECT_EQ(who(client), "Bearer 1");
  EXPECT_TRUE(becomes(client, "Bearer 2"));
}

TEST_F(Credentials, APluginThatFailsSaysHowAndSendsNothing) {
  const std::vector<std::pair<std::string, std::string>> cases{{"exit 3", "exited with status 3"},
                                                               {"sleep 600", "did not finish in time"},
                                                               {"yes SECRET", "more than the limit"},
                                                               {"echo SECRET", "did not print an ExecCredential"},
                                                               {printing(""), "neither a token nor a certificate"}};
  for (const auto& [script, problem] : cases) {
    kubernetes::Client client(plugin(script));
    EXPECT_THAT(failure_of([&] { client.call({.path = "/", .timeout = 2s}); }),
                AllOf(StartsWith("Unreachable"), HasSubstr(problem), Not(HasSubstr("SECRET"))));
  }
  const auto missing =
      configure("exec: {apiVersion: client.authentication.k8s.io/v1, command: ./none, installHint: get it}");
  EXPECT_THAT(failure_of([&] { who(missing); }), HasSubstr("get it"));
  EXPECT_TRUE(server_.received().empty());
}

}  // namespace
}  // namespace nodetide::test
