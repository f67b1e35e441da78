#include <fmt/core.h>
#include <gmock/gmock.h>
#include <openssl/evp.h>

#include <array>
#include <bitset>

#include "bus/nats/session.hpp"
#include "providers/edge/clock.hpp"
#include "providers/http/base64.hpp"
#include "providers/text/file.hpp"
#include "test/fleet/rig/rig.hpp"
#include "test/loopback/certificates.hpp"
#include "tools/fleet/live.hpp"

namespace nodetide::test {
namespace {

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

  static bool connects(const nats::Options& options) {
    return nats::Session(options, nats::read_servers(options.url), "test", false).connect().empty();
  }

  Workshop folder_;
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
