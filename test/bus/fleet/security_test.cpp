#include <fmt/core.h>
#include <gmock/gmock.h>
#include <openssl/evp.h>

#include <array>
#include <atomic>
#include <bitset>
#include <future>

#include "bus/nats/connection.hpp"
#include "bus/nats/session.hpp"
#include "support/clock.hpp"
#include "support/http/base64.hpp"
#include "support/text/file.hpp"
#include "test/support/fleet_rig/rig.hpp"
#include "test/support/loopback/certificates.hpp"
#include "tools/nodetide/fleet/live.hpp"

namespace nodetide::test {
namespace {

using testing::HasSubstr;

std::string in_base64url(const std::string& bytes) {
  std::string text = http::encode_base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// An Ed25519 key as NATS writes it. The real server judges whether this is done right.
class NKey {
 public:
  // `role` is 'O', 'A' or 'U'.
  NKey(char role, unsigned char fill) {
    std::array<unsigned char, 32> raw{};
    raw.fill(fill);
    key_.reset(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, raw.data(), raw.size()));
    const std::string letter = std::bitset<5>(static_cast<unsigned>(role - 'A')).to_string();
    seed = spelled("10010" + letter + "000000", raw);
    std::size_t size = raw.size();
    EVP_PKEY_get_raw_public_key(key_.get(), raw.data(), &size);
    name = spelled(letter + "000", raw);
  }

  [[nodiscard]] std::string vouch_for(const NKey& subject, const std::string& claims) const {
    const std::string text = in_base64url(R"({"typ":"JWT","alg":"ed25519-nkey"})") + "." +
                             in_base64url(fmt::format(R"({{"iat":1,"iss":"{}","sub":"{}","nats":{{"version":2,{}}}}})",
                                                      name, subject.name, claims));
    const std::vector<unsigned char> bytes(text.begin(), text.end());
    const nats::Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    std::array<unsigned char, 64> signature{};
    std::size_t size = signature.size();
    EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get());
    EVP_DigestSign(context.get(), signature.data(), &size, bytes.data(), bytes.size());
    return text + "." + in_base64url({signature.begin(), signature.end()});
  }

  std::string seed;
  std::string name;

 private:
  static std::string spelled(std::string bits, const std::array<unsigned char, 32>& raw) {
    for (const unsigned char byte : raw) bits += std::bitset<8>(byte).to_string();
    std::bitset<16> sum;
    for (const char bit : bits) sum = (sum << 1) ^ std::bitset<16>(sum[15] != (bit == '1') ? 0x1021 : 0);
    bits += sum.to_string().substr(8) + sum.to_string().substr(0, 8);
    std::string text;
    for (std::size_t at = 0; at < bits.size(); at += 5) {
      const auto digit = static_cast<int>(std::bitset<5>((bits.substr(at, 5) + "0000").substr(0, 5)).to_ulong());
      text += static_cast<char>(digit < 26 ? 'A' + digit : '2' + digit - 26);
    }
    return text;
  }

  nats::Owned<EVP_PKEY> key_{nullptr, EVP_PKEY_free};
};

class NatsLogin : public testing::Test {
 protected:
  void SetUp() override { NODETIDE_REQUIRE_PROGRAM("nats-server"); }

  std::string file(const std::string& text) {
    std::string path = folder_.path(std::to_string(++files_));
    write_text(path, text);
    return path;
  }

  std::string tls_block(const std::string& names, const std::string& more = "") {
    const Identity server = issue(authority_, "nats", names);
    return fmt::format("tls {{\ncert_file: \"{}\"\nkey_file: \"{}\"\n{}\n}}", file(server.certificate),
                       file(server.key), more);
  }

  static std::string failure_of(const nats::Options& options) {
    return nats::Session(options, nats::read_servers(options.url), "test", false).connect();
  }
  static bool connects(const nats::Options& options) { return failure_of(options).empty(); }

  ScratchFolder folder_;
  int files_ = 0;
  const Identity authority_ = make_authority();
  const std::string ca_ = file(authority_.certificate);
};

TEST_F(NatsLogin, TlsChecksTheServer) {
  const NatsServer server(tls_block("IP:127.0.0.1"));
  EXPECT_TRUE(connects({.url = server.url(), .ca = ca_}));
  EXPECT_FALSE(connects({.url = server.url(), .ca = file(make_authority().certificate)}));
  EXPECT_FALSE(connects({.url = server.url()}));
  EXPECT_FALSE(connects({.url = NatsServer(tls_block("DNS:other.test")).url(), .ca = ca_}));
  const NatsServer plain("");
  EXPECT_FALSE(connects({.url = fmt::format("tls://127.0.0.1:{}", plain.port())}));
}

TEST_F(NatsLogin, AHandshakeThatStallsIsGivenUp) {
  const nats::Socket listener = nats::Socket::listen();
  const nats::Options options{.url = fmt::format("tls://127.0.0.1:{}", listener.port()), .ca = ca_};
  std::future<std::string> failure = std::async(std::launch::async, failure_of, options);
  nats::Socket silent = listener.accept(uptime() + 60s);
  silent.write("INFO {\"tls_required\":true}\r\n", uptime() + 60s);
  ASSERT_EQ(failure.wait_for(30s), std::future_status::ready);
  EXPECT_THAT(failure.get(), HasSubstr("the TLS handshake failed: no answer in time"));
}

TEST_F(NatsLogin, ANeighbourMayShowTheNameInTheUrl) {
  std::list<NatsServer> servers = start_nats_cluster(tls_block("DNS:localhost"));
  const nats::Connection connection({.url = fmt::format("tls://localhost:{}", servers.front().port()), .ca = ca_},
                                    "test");
  ASSERT_TRUE(eventually([&] { return connection.session() && connection.session()->neighbours().size() >= 2; }));
  servers.front().kill();
  EXPECT_TRUE(eventually(
      [&] {
        const auto session = connection.session();
        return session && session->address().starts_with("nats://127.0.0.1:") && !session->closed();
      },
      30s));
  // A server that the URL names must show that very name.
  EXPECT_FALSE(connects({.url = servers.back().url(), .ca = ca_}));
}

TEST_F(NatsLogin, ANeighbourIsNotTrustedForItsOwnName) {
  const NatsServer server(tls_block("DNS:localhost"));
  const std::string neighbour = fmt::format("nats://localhost:{}", server.port());
  const nats::Options options{.url = "tls://127.0.0.1:1", .ca = ca_};
  const nats::Dialler dialler(options, nats::read_servers(options.url));
  EXPECT_THAT([&] { return dialler.dial(neighbour).info.offers_tls; },
              testing::ThrowsMessage<nats::SocketError>(testing::HasSubstr("certificate is not for 127.0.0.1")));
}

// Under the thread sanitizer, this fails if two threads touch one TLS connection.
TEST_F(NatsLogin, TlsCarriesBothDirectionsAtOnce) {
  const NatsServer server(tls_block("IP:127.0.0.1"));
  nats::Connection connection({.url = server.url(), .ca = ca_}, "test");
  const auto message = [](int number) {
    return std::string(1 + (number * 997), static_cast<char>('a' + (number % 26)));
  };
  std::atomic<int> intact = 0;
  const auto subscription = connection.subscribe("echo", [&](std::string_view, std::string_view text) {
    if (text == message(intact)) ++intact;
  });
  ASSERT_TRUE(eventually([&] { return connection.session() != nullptr; }));
  for (int number = 0; number < 200; ++number) connection.publish("echo", message(number));
  EXPECT_TRUE(eventually([&] { return intact == 200; })) << intact;
}

TEST_F(NatsLogin, TheLastMessageBeforeClosingArrives) {
  const NatsServer server(tls_block("IP:127.0.0.1"));
  const nats::Options options{.url = server.url(), .ca = ca_};
  nats::Connection listener(options, "listener");
  std::atomic<int> heard = 0;
  const auto subscription = listener.subscribe("goodbye", [&](std::string_view, std::string_view) { ++heard; });
  ASSERT_TRUE(eventually([&] { return listener.session() != nullptr; }));
  natsConnection_Flush(listener.session()->handle());
  for (int round = 0; round < 10; ++round) {
    nats::Session leaving_node(options, nats::read_servers(options.url), "leaver", false);
    ASSERT_EQ(leaving_node.connect(), "");
    natsConnection_PublishString(leaving_node.handle(), "goodbye", "x");
  }
  EXPECT_TRUE(eventually([&] { return heard == 10; }, 30s)) << heard;
}

TEST_F(NatsLogin, TheRelayServesNobodyElse) {
  const NatsServer server("trace: true");
  const nats::Options options{.url = server.url()};
  nats::Relay relay(nats::Dialler(options, nats::read_servers(options.url)).dial(options.url));
  natsConnection* other = nullptr;
  EXPECT_NE(natsConnection_ConnectTo(&other, relay.url().c_str()), NATS_OK);
  natsConnection_Destroy(other);
  EXPECT_THAT(relay.finish(), HasSubstr("another process"));
  EXPECT_THAT(server.log(), testing::Not(HasSubstr("CONNECT")));
  ASSERT_TRUE(connects(options));
  EXPECT_THAT(server.log(), HasSubstr(R"("name":"test")"));
}

// These two judge addresses without dialling or looking up any.
TEST_F(NatsLogin, BeyondLoopbackTheFlagsMustGiveTlsAndALogin) {
  const auto verdict = [](const nats::Options& options) -> std::string {
    try {
      nats::check_options(options);
      return "accepted";
    } catch (const InputError& error) {
      return error.what();
    }
  };
  for (const char* url :
       {"127.0.0.1", "127.8.9.1:1,LocalHost", "[::1]", "tls://me:secret@n.invalid", "tls://token@n.invalid"}) {
    EXPECT_EQ(verdict({.url = url}), "accepted") << url;
  }
  for (const char* url :
       {"n.invalid", "127.0.0.1,192.0.2.1", "127.0.0.1.invalid", "localhost.invalid", "[2001:db8::1]"}) {
    EXPECT_THAT(verdict({.url = url}), testing::ContainsRegex("needs TLS .* and a login .*--nats-allow-insecure"))
        << url;
    EXPECT_EQ(verdict({.url = url, .allow_insecure = true}), "accepted") << url;
  }
  EXPECT_THAT(verdict({.url = "nats://me:secret@n.invalid"}),
              testing::AllOf(HasSubstr("needs TLS"), testing::Not(HasSubstr("secret"))));
  EXPECT_THAT(verdict({.url = "tls://n.invalid"}), HasSubstr("needs a login"));
  EXPECT_EQ(verdict({.url = "n.invalid", .ca = ca_, .nkey = file(NKey('U', 1).seed)}), "accepted");
  const Identity client = issue(authority_, "agent");
  EXPECT_EQ(verdict({.url = "n.invalid", .certificate = file(client.certificate), .key = file(client.key)}),
            "accepted");
}

TEST_F(NatsLogin, BeyondLoopbackEveryServerMustAskForTlsAndALogin) {
  const auto verdict = [](const nats::Options& options, const std::string& says) -> std::string {
    const nats::Dialler dialler(options, nats::read_servers(options.url));
    const nats::Endpoint far{.loopback = false};
    try {
      dialler.admit(far);
      dialler.admit(far, nats::read_server_info("INFO {" + says + "}\r\n"));
      return "accepted";
    } catch (const nats::SocketError& error) {
      return error.what();
    }
  };
  const std::string tls = R"("tls_required":true)";
  const std::string login = R"("auth_required":true)";
  // As for a neighbour of a server on loopback.
  EXPECT_THAT(verdict({.url = "me:secret@127.0.0.1"}, login), HasSubstr("needs TLS"));
  EXPECT_EQ(verdict({.url = "127.0.0.1", .allow_insecure = true}, ""), "accepted");
  const nats::Options secure{.url = "tls://me:secret@127.0.0.1"};
  EXPECT_EQ(verdict(secure, tls + "," + login), "accepted");
  EXPECT_EQ(verdict(secure, tls + R"(,"tls_verify":true)"), "accepted");
  EXPECT_THAT(verdict(secure, tls), HasSubstr("admits clients without a login"));
  EXPECT_THAT(verdict({.url = secure.url, .allow_insecure = true}, login), HasSubstr("offers no TLS"));
  EXPECT_THAT(verdict(secure, "nonsense"), HasSubstr("no NATS server"));
}

TEST_F(NatsLogin, MutualTls) {
  const NatsServer server(tls_block("IP:127.0.0.1", fmt::format("ca_file: \"{}\"\nverify: true", ca_)));
  const auto with = [&](const Identity& client) {
    return connects({.url = server.url(), .ca = ca_, .certificate = file(client.certificate), .key = file(client.key)});
  };
  EXPECT_TRUE(with(issue(authority_, "agent")));
  EXPECT_FALSE(with(issue(make_authority(), "agent")));
  EXPECT_FALSE(connects({.url = server.url(), .ca = ca_}));
}

TEST_F(NatsLogin, NKeyFromAFileAsPeopleSaveIt) {
  const NKey user('U', 1);
  const NatsServer server(fmt::format("authorization {{ users: [{{nkey: {}}}] }}", user.name));
  EXPECT_TRUE(connects({.url = server.url(), .nkey = file("\xEF\xBB\xBF " + user.seed + " \r\n# the hub's\r\n")}));
  EXPECT_FALSE(connects({.url = server.url(), .nkey = file(NKey('U', 2).seed)}));
  std::string damaged = user.seed;
  damaged[20] = damaged[20] == 'A' ? 'B' : 'A';
  EXPECT_THROW(nats::read_user_key(damaged), InputError);
  EXPECT_THROW(nats::read_user_key(user.name), InputError);
}

TEST_F(NatsLogin, CredsFile) {
  const NKey owner('O', 1);
  const NKey account('A', 2);
  const NKey user('U', 3);
  const std::string unlimited = R"("subs":-1,"data":-1,"payload":-1)";
  const NatsServer server(
      fmt::format("operator: \"{}\"\nresolver: MEMORY\nresolver_preload {{ {}: \"{}\" }}",
                  file(owner.vouch_for(owner, R"("type":"operator")")), account.name,
                  owner.vouch_for(account, R"("type":"account","limits":{"conn":-1,)" + unlimited + "}")));
  const auto creds = [&](const NKey& issuer) {
    return file(
        fmt::format("-----BEGIN NATS USER JWT-----\r\n{}\r\n------END NATS USER JWT------\r\n\r\n"
                    "-----BEGIN USER NKEY SEED-----\r\n{}\r\n------END USER NKEY SEED------\r\n",
                    issuer.vouch_for(user, R"("type":"user",)" + unlimited), user.seed));
  };
  EXPECT_TRUE(connects({.url = server.url(), .creds = creds(account)})) << server.log();
  EXPECT_FALSE(connects({.url = server.url(), .creds = creds(NKey('A', 4))}));
}

TEST_F(NatsLogin, APasswordIsUsedAndNeverLogged) {
  const NatsServer server(std::string(NatsServer::with_jetstream) +
                          "authorization { user: me, password: \"s3cret@\" }");
  const Nodetide right({"hub", "-v=9", fmt::format("--nats-url=nats://me:s3cret%40@127.0.0.1:{}", server.port())});
  const Nodetide wrong({"hub", "-v=9", fmt::format("--nats-url=nats://me:s3cret@127.0.0.1:{}", server.port())});
  EXPECT_TRUE(
      eventually([&] { return right.count("connected to NATS") == 3 && wrong.count("Authorization Violation") > 0; }));
  EXPECT_EQ(right.count("s3cret") + wrong.count("s3cret"), 0);
}

class ShippedConfiguration : public NatsLogin {
 protected:
  NatsServer start_server() {
    const Identity own = issue(authority_, "nats");
    return NatsServer(read_file(NODETIDE_SOURCE_DIR "/deploy/nats/nats-server.conf"),
                      {"NATS_CERT=" + file(own.certificate), "NATS_KEY=" + file(own.key), "HUB_NKEY=" + hub_.name,
                       "STAGING_NKEY=" + staging_.name, "PROD_EU_NKEY=" + prod_.name});
  }
  nats::Options login(const NatsServer& server, const NKey& key) {
    return {.url = server.url(), .ca = ca_, .nkey = file(key.seed)};
  }

  const NKey hub_{'U', 1};
  const NKey staging_{'U', 2};
  const NKey prod_{'U', 3};
};

TEST_F(ShippedConfiguration, OneClusterCanNeitherReadNorForgeAnothers) {
  const NatsServer server = start_server();
  const LiveClock clock;
  std::atomic<int> reports = 0;
  fleet::LiveHub hub(login(server, hub_), 0, clock);
  hub.start([](const auto&) { return std::make_unique<fleet::Core>(); }, [&](const auto&, const auto&) { ++reports; });
  fleet::LiveAgent prod({.cluster = fleet::ClusterName("prod.eu")}, login(server, prod_), clock);
  prod.bus().publish(Leading{Epoch(1)});
  ASSERT_TRUE(eventually([&] { return reports > 0; })) << server.log();
  ASSERT_THAT(server.log(), testing::Not(testing::HasSubstr("Violation")));

  const nats::Options options = login(server, staging_);
  nats::Session staging(options, nats::read_servers(options.url), "staging", false);
  ASSERT_EQ(staging.connect(), "");
  const auto refused = [&](const std::string& deed, const std::string& subject) {
    natsConnection_Flush(staging.handle());
    const char* error = nullptr;
    natsConnection_GetLastError(staging.handle(), &error);
    return std::string(error).find(fmt::format("Permissions Violation for {} to \"{}\"", deed, subject)) !=
           std::string::npos;
  };
  const std::string prod_events = fleet::events_subject(fleet::ClusterName("prod.eu"), hub.id());
  for (const char* subject :
       {"nodetide.commands.prod=eu", "nodetide.commands.*", "nodetide.hello.*", prod_events.c_str(), "nodetide.>", ">",
        "_INBOX.>", "$KV.>", "$JS.>", "$SYS.>", "nodetide.hubs.>"}) {
    natsSubscription* made = nullptr;
    natsConnection_SubscribeSync(&made, staging.handle(), subject);
    EXPECT_TRUE(refused("Subscription", subject)) << subject;
    natsSubscription_Destroy(made);
  }
  const std::string questions = fleet::questions_subject(hub.id());
  for (const char* subject :
       {"nodetide.commands.prod=eu", "nodetide.commands.staging", "nodetide.hello.prod=eu", prod_events.c_str(),
        questions.c_str(), "_INBOX.any", "$KV.nodetide.leases", "$JS.API.STREAM.MSG.GET.KV_nodetide",
        "$JS.API.STREAM.DELETE.KV_nodetide", "$JS.API.CONSUMER.CREATE.KV_nodetide", "$JS.API.STREAM.CREATE.mine"}) {
    natsConnection_PublishString(staging.handle(), subject, "x");
    EXPECT_TRUE(refused("Publish", subject)) << subject;
  }

  // The server does not check reply subjects, so nothing may ever answer one. The hub's refusal goes to the sender.
  const auto listen = [](const nats::Session& session, const char* subject) {
    natsSubscription* made = nullptr;
    natsConnection_SubscribeSync(&made, session.handle(), subject);
    natsConnection_Flush(session.handle());
    return nats::Owned<natsSubscription>(made, natsSubscription_Destroy);
  };
  const auto hears = [](const nats::Owned<natsSubscription>& subscription, std::int64_t milliseconds) {
    natsMsg* message = nullptr;
    const natsStatus status = natsSubscription_NextMsg(&message, subscription.get(), milliseconds);
    natsMsg_Destroy(message);
    return status == NATS_OK;
  };
  nats::Session witness(login(server, hub_), nats::read_servers(options.url), "witness", false);
  ASSERT_EQ(witness.connect(), "");
  const auto target = listen(witness, "nodetide.events.prod=eu.none");
  const auto own = listen(staging, "nodetide.commands.staging");
  for (const char* subject : {"nodetide.events.staging.none", "nodetide.hello.staging"}) {
    natsConnection_PublishRequestString(staging.handle(), subject, "nodetide.events.prod=eu.none", "x");
  }
  EXPECT_TRUE(hears(own, 30'000));
  natsConnection_Flush(witness.handle());
  EXPECT_FALSE(hears(target, 1));
}

}  // namespace
}  // namespace nodetide::test
