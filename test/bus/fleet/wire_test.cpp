#include "bus/fleet/wire.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "bus/fleet/leases.hpp"
#include "bus/nats/options.hpp"
#include "messages/protocol/capabilities.hpp"
#include "providers/simulated/world.hpp"
#include "support/clock.hpp"
#include "support/text/file.hpp"
#include "test/support/builders.hpp"

namespace nodetide::fleet {
namespace {

using simulated::dawn;
using testing::HasSubstr;
using testing::Not;

// The samples are what released agents and hubs send. They never change, so they need not cover what was added since.
class WireSample : public testing::TestWithParam<int> {
 protected:
  static std::string sample(const std::string& name) {
    return read_file(NODETIDE_SOURCE_DIR "/test/samples/fleet/version-" + std::to_string(GetParam()) + "/" + name);
  }
};

INSTANTIATE_TEST_SUITE_P(Version, WireSample, testing::Range(1, wire_version + 1), testing::PrintToStringParamName());

TEST_P(WireSample, EveryMessageIsReadAndWritten) {
  const std::vector<Header> meant{Hello{AgentId(7), 2},
                                  Offer{{AgentId(7), 2}, HubId("hub-a"), SessionId(9)},
                                  Reject{AgentId(7), "no"},
                                  Frame{SessionId(9), 3, 1, dawn + 1s, dawn},
                                  Goodbye{SessionId(9), "stopping"},
                                  Question{HubId("hub-a"), 4},
                                  Answer{4, 10, 20},
                                  LeaseTable{{{HubId("hub-a"), 5, {ClusterName("eu.prod")}}}}};
  const std::string text = sample("messages.txt");
  const std::vector<std::string_view> samples = split_list(text, '\n');
  ASSERT_EQ(samples.size(), meant.size());
  for (std::size_t at = 0; at < samples.size(); ++at) {
    const std::string message = fmt::format("nodetide/{}\n{}\nbody\n", GetParam(), samples[at]);
    EXPECT_TRUE(unpack(message, GetParam()).header == meant[at]) << message;
    EXPECT_EQ(unpack(message, GetParam()).body, "body\n");
    EXPECT_EQ(pack(meant[at], "body\n", GetParam()), message);
  }
}

TEST_P(WireSample, EveryLineIsReadAndWritten) {
  const std::string text = sample("lines.txt");
  const std::vector<Line> lines = LineReader(1U << 20U).read(text);
  LineWriter writer;
  for (const Line& line : lines) {
    // A greeting spells out every setting, and later releases have more.
    if (!std::holds_alternative<Greeting>(line)) writer.write(line);
  }
  EXPECT_EQ(writer.take(text.size() * 2), text.substr(text.find('\n') + 1));
  const auto& greeting = std::get<Greeting>(lines.front());
  EXPECT_EQ(greeting.epoch, Epoch(1'000'002));
  EXPECT_EQ(greeting.settings.scale_down.unneeded_time, 90s);
  EXPECT_EQ(greeting.limits.max_nodes, 50);
  EXPECT_EQ(greeting.settings.edge.sources, EdgeCapabilities::of_first_release().sources);
  EXPECT_EQ(knows(greeting.settings.edge, RemoveMachines{.departures = {{.lost = true}}}), GetParam() > 1);
}

TEST(Wire, PassesOverFieldsOfLaterReleases) {
  const Header header = unpack("nodetide/2\n{\"Hello\":{\"mood\":[1],\"agent\":7}}\n").header;
  EXPECT_EQ(std::get<Hello>(header).agent, AgentId(7));
}

TEST(Wire, SpeaksOneVersion) {
  EXPECT_TRUE(pack(Hello{}).starts_with("nodetide/2\n"));
  EXPECT_THROW(unpack("nodetide/1\n{\"Hello\":{}}\n"), VersionError);
  EXPECT_THROW(unpack("nodetide/3\n{\"Hello\":{}}\n"), VersionError);
}

// As 0.1.0 left it.
class ReleasedLeases final : public Store {
 public:
  std::optional<Stored> read(const std::string&) override { return stored; }
  bool write(const std::string&, const std::string& value, std::uint64_t revision) override {
    stored = {value, revision + 1};
    return true;
  }

  Stored stored{"nodetide/1\n{\"LeaseTable\":{\"hubs\":[{\"hub\":\"old\",\"beat\":5,\"clusters\":[\"eu\"]}]}}\n", 1};
};

TEST(Wire, HubsOfTwoReleasesRespectEachOthersLeases) {
  ReleasedLeases store;
  const LiveClock clock;
  Leases leases(HubId("new"), store, clock);
  leases.want({ClusterName("eu"), ClusterName("us")});
  leases.renew();
  EXPECT_EQ(leases.lease_state()->held, std::set{ClusterName("us")});
  EXPECT_EQ(
      store.stored.value,
      "nodetide/1\n"
      R"({"LeaseTable":{"hubs":[{"hub":"old","beat":5,"clusters":["eu"]},{"hub":"new","beat":1,"clusters":["us"]}]}})"
      "\n");
}

TEST(Wire, PodsShareOneShapeHoweverTheLinesAreCut) {
  const Shared<PodShape> shape = test::a_shape("web").cpu(1).label("mark", "only-once");
  LineWriter writer;
  for (const char* name : {"a", "b"})
    writer.write(Observed{Source::Pods, {"", name}, test::a_pod(name, shape).build()});
  std::string text;
  std::vector<Shared<Pod>> pods;
  for (LineReader reader(4096); writer.waiting() > 0;) {
    const std::string piece = writer.take(7);
    text += piece;
    for (const Line& line : reader.read(piece)) {
      pods.push_back(std::get<Shared<Pod>>(std::get<Observed>(std::get<Event>(line)).object));
    }
  }
  ASSERT_EQ(pods.size(), 2U);
  EXPECT_TRUE(pods[0]->shape == shape);
  EXPECT_EQ(pods[0]->shape.get(), pods[1]->shape.get());
  EXPECT_EQ(text.find("only-once"), text.rfind("only-once"));
  EXPECT_THROW(LineReader(10).read("{\"Shares\":{\"text\":"), InputError);
}

TEST(Names, NoneBreaksASubjectOrIsTakenForAnother) {
  for (const char* name : {"", "a b", "a*", "a>", "a=b", ".a", "-a", "a/b", "a\r\nPUB", "é"}) {
    EXPECT_FALSE(is_valid_name(name)) << name;
  }
  EXPECT_FALSE(is_valid_name(std::string(longest_name + 1, 'a')));
  const ClusterName dotted("prod.eu_1..k8s-a.");
  EXPECT_EQ(hello_subject(dotted), "nodetide.hello.prod=eu_1==k8s-a=");
  EXPECT_EQ(sender_of_hello(hello_subject(dotted)), dotted);
  EXPECT_EQ(sender_of_hello("nodetide.hello.*"), std::nullopt);
}

TEST(NatsUrl, KeepsTheLoginApartFromTheAddresses) {
  const nats::Servers servers = nats::read_servers(" tls://me:p%40ss+%2C@one:5222, nats://[::1] ,");
  EXPECT_THAT(servers.addresses, testing::ElementsAre("nats://one:5222", "nats://[::1]:4222"));
  EXPECT_TRUE(servers.tls);
  EXPECT_EQ(servers.user, "me");
  EXPECT_EQ(servers.password, "p@ss+,");
  EXPECT_THAT(nats::read_servers("a,b:1").addresses, testing::ElementsAre("nats://a:4222", "nats://b:1"));
}

TEST(NatsUrl, AnErrorQuotesNothing) {
  for (const char* url :
       {"", "http://me:secret@h", "nats://me:12/secret@h", "nats://me:12,secret@h", "nats://me:1#secret@h",
        "nats://me:secret@", "nats://me:secret@a,nats://me:secret2@b", "nats://me:secret@h:port"}) {
    EXPECT_THAT([&] { nats::read_servers(url); }, testing::ThrowsMessage<InputError>(Not(HasSubstr("secret")))) << url;
  }
}

}  // namespace
}  // namespace nodetide::fleet
