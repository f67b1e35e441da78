#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "bus/nats/connection.hpp"
#include "bus/nats/session.hpp"
#include "bus/recording/reader.hpp"
#include "support/clock.hpp"
#include "test/support/builders.hpp"
#include "test/support/fleet_rig/rig.hpp"
#include "tools/nodetide/fleet/live.hpp"
#include "tools/nodetide/fleet/simulated/paced_cluster.hpp"
#include "tools/nodetide/simulate/timeline.hpp"

namespace nodetide::test {
namespace {

constexpr const char* serving = "serving it in epoch";

bool reads_nothing(Store& store) {
  try {
    for (int read = 0; read < 20; ++read) {
      if (store.read("key") || store.read("probe")) return false;
    }
    return true;
  } catch (const StoreError&) {
    return false;
  }
}

// Real NATS servers and real hub processes, and an agent whose cluster is simulated in real time.
class RealServers : public testing::Test {
 protected:
  void SetUp() override { NODETIDE_REQUIRE_PROGRAM("nats-server"); }

  void TearDown() override {
    if (!HasFailure()) return;
    std::string logs = timeline_;
    for (Nodetide& hub : hubs_) logs += "\n" + hub.process().output();
    ADD_FAILURE() << logs;
  }

  Nodetide& start_hub(const NatsServer& server, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"hub", "--nats-url=" + server.url()});
    return hubs_.emplace_back(std::move(flags));
  }

  // With two nodes, each with a pod that could move to the other.
  void start_agent(const NatsServer& server, bool shrinks = false) {
    simulated::write_timeline(world_, simulated::Detail::Decisions,
                              [this](const std::string& line) { timeline_ += line + "\n"; });
    world_.cloud.add({.id = pool_, .node = {.capacity = a_node("n").value().capacity}, .boot_time = 1s}, 2);
    for (const char* node : {"pool-1", "pool-2"}) {
      world_.workloads.apply({.id = {"default", node},
                              .shape = *a_shape(node).cpu(1).build(),
                              .node = NodeName(node),
                              .binds_once = true});
    }
    fleet::AgentOptions options{.cluster = fleet::ClusterName("eu.prod"), .fallback_after = 0s};
    options.settings.scale_down.enabled = shrinks;
    options.settings.scale_down.unneeded_time = 1s;
    options.settings.drain.delay_after_taint = 1min;
    cluster_.emplace(world_, simulated::Script{}, options, nats::Options{server.url()});
  }

  [[nodiscard]] bool soon(const std::function<bool()>& done) { return cluster_ && cluster_->run_until(done, 90s); }
  [[nodiscard]] int size() const { return world_.cloud.read(pool_).group.target; }

  // Each of these pods needs a node of its own.
  void demand(int nodes) {
    world_.workloads.apply({.id = {"default", "web"}, .shape = *a_shape("web").cpu(4).build(), .replicas = nodes - 2});
  }
  [[nodiscard]] bool grows_to(int nodes) {
    demand(nodes);
    return soon([&] { return size() >= nodes; }) && size() == nodes;
  }

  [[nodiscard]] int sessions() const {
    int count = 0;
    for (const Nodetide& hub : hubs_) count += hub.count(serving);
    return count;
  }

  [[nodiscard]] bool any_node_is_marked() const {
    return std::ranges::any_of(world_.objects.list<Node>(Source::Nodes), [](const Shared<Node>& node) {
      return node->marks.intent || node->marks.deletion_taint || node->marks.cordoned;
    });
  }

  const GroupId pool_{"pool"};
  std::list<Nodetide> hubs_;
  std::string timeline_;
  simulated::World world_{Seed(1)};
  std::optional<fleet::PacedCluster> cluster_;
};

TEST_F(RealServers, AKilledHubIsReplaced) {
  const NatsServer server;
  Nodetide& first = start_hub(server);
  start_agent(server);
  ASSERT_TRUE(grows_to(3));
  const Nodetide& second = start_hub(server);
  first.process().signal(SIGKILL);
  EXPECT_TRUE(grows_to(5));
  EXPECT_GE(second.count(serving), 1);
}

TEST_F(RealServers, AHubPausedPastItsLeaseChangesNothingWhenItWakes) {
  const NatsServer server;
  Nodetide& first = start_hub(server);
  start_agent(server);
  ASSERT_TRUE(grows_to(3));
  const Nodetide& second = start_hub(server);
  const int served = first.count(serving);
  first.process().signal(SIGSTOP);
  ASSERT_TRUE(grows_to(5));
  first.process().signal(SIGCONT);
  ASSERT_TRUE(soon([&] { return first.count("no longer serving it") > 0; }));
  EXPECT_EQ(size(), 5);
  EXPECT_TRUE(grows_to(6));
  EXPECT_EQ(first.count(serving), served);
  EXPECT_GE(second.count(serving), 1);
}

TEST_F(RealServers, NatsIsKilledAndThenWiped) {
  NatsServer server;
  start_hub(server);
  start_agent(server);
  ASSERT_TRUE(grows_to(3));
  server.kill();
  demand(4);
  ASSERT_TRUE(soon([&] { return timeline_.find("lost hub") != std::string::npos; }));
  EXPECT_EQ(size(), 3);
  server.start();
  ASSERT_TRUE(grows_to(4));

  const int before = sessions();
  server.kill();
  server.wipe();
  server.start();
  ASSERT_TRUE(soon([&] { return sessions() > before; }));
  EXPECT_TRUE(grows_to(5));
}

TEST_F(RealServers, OneServerOfThreeIsLost) {
  std::list<NatsServer> servers = start_nats_cluster();
  Nodetide& first = start_hub(servers.front());
  start_agent(servers.front());
  ASSERT_TRUE(grows_to(3));
  // The only one that they were told of.
  servers.front().kill();
  ASSERT_TRUE(grows_to(4));
  // Leases still work.
  start_hub(servers.back());
  first.process().signal(SIGKILL);
  EXPECT_TRUE(grows_to(5));
}

TEST_F(RealServers, AnAgentCutOffInMidDrainUndoesIt) {
  NatsServer server;
  start_hub(server);
  start_agent(server, true);
  ASSERT_TRUE(soon([&] { return any_node_is_marked(); }));
  server.kill();
  ASSERT_TRUE(soon([&] { return !any_node_is_marked(); }));
  EXPECT_EQ(size(), 2);
  EXPECT_THAT(timeline_, testing::HasSubstr("cut off from every hub"));
}

TEST_F(RealServers, ADeadClusterStaysInStatusOnEveryHubAndWithoutNats) {
  NatsServer server;
  const ScratchFolder folder;
  const auto misses_it = [&](const Nodetide& hub) {
    return eventually([&] {
      Process status(nodetide_program(), {"status", "--server=" + hub.address()}, folder.path("answer"));
      return eventually([&] { return status.exit_code().has_value(); }) &&
             status.output().find("not in the totals: eu.prod (for ") != std::string::npos;
    });
  };
  Nodetide& first = start_hub(server);
  start_agent(server);
  ASSERT_TRUE(grows_to(3));
  cluster_.reset();
  EXPECT_TRUE(misses_it(first));
  first.process().signal(SIGKILL);
  const Nodetide& second = start_hub(server);
  EXPECT_TRUE(misses_it(second));
  server.kill();
  EXPECT_TRUE(misses_it(second));
}

TEST_F(RealServers, AHubRecordsAndSpeaksForAnotherAndHandsOverWhenStopped) {
  const NatsServer server;
  const ScratchFolder folder;
  Nodetide& first = start_hub(server, {"--record=" + folder.path("recordings")});
  start_agent(server);
  ASSERT_TRUE(grows_to(3));
  const Nodetide& second = start_hub(server);
  const auto ask = [&](const std::vector<std::string>& words) {
    Process program(nodetide_program(), words, folder.path("answer"));
    return soon([&] { return program.exit_code().has_value(); }) ? program.output() : "";
  };
  EXPECT_TRUE(eventually([&] {
    return ask({"status", "--server=" + second.address(), "--cluster=eu.prod"}).find("pool") != std::string::npos;
  }));

  first.process().signal(SIGTERM);
  ASSERT_TRUE(soon([&] { return first.process().exit_code().has_value(); }));
  EXPECT_EQ(first.process().exit_code(), 0);
  EXPECT_TRUE(grows_to(4));
  EXPECT_THAT(timeline_, testing::HasSubstr("the hub is stopping"));

  int resizes = 0;
  recording::Reader reader(folder.path("recordings/eu.prod.rec"));
  for (auto entry = reader.next(); entry; entry = reader.next()) {
    const auto* step = std::get_if<recording::Delivered>(&*entry);
    if (step == nullptr) continue;
    for (const recording::Sent& sent : step->commands)
      resizes += std::holds_alternative<Resize>(sent.command.action) ? 1 : 0;
  }
  EXPECT_EQ(resizes, 1);
  EXPECT_EQ(reader.warning(), "");
}

TEST_F(RealServers, TheStoreComparesAndSetsAndAnswersComeInPieces) {
  const NatsServer server(std::string(NatsServer::with_jetstream) + "max_payload: 20000");
  const LiveClock clock;
  fleet::LiveHub one({server.url()}, 0, clock);
  fleet::LiveHub other({server.url()}, 0, clock);
  const auto answers =
      other.peers().serve([](std::string_view question) { return std::string(100'000, question.at(0)); });
  EXPECT_TRUE(eventually([&] { return one.peers().ask(other.id(), "x", 1s) == std::string(100'000, 'x'); }));
  EXPECT_EQ(one.peers().ask(fleet::HubId("nobody"), "x", 10ms), std::nullopt);

  EXPECT_FALSE(one.store().read("key"));
  EXPECT_TRUE(one.store().write("key", "a", 0));
  EXPECT_FALSE(other.store().write("key", "b", 0));
  const Stored stored = other.store().read("key").value_or(Stored{});
  EXPECT_EQ(stored.value, "a");
  EXPECT_TRUE(other.store().write("key", "b", stored.revision));
  EXPECT_FALSE(one.store().write("key", "c", stored.revision));
}

TEST_F(RealServers, AWriteThatMeetsAnotherInFlightIsAConflict) {
  // This server has no JetStream. A client answers in its place, as a cluster of version 2.11 does.
  const NatsServer server("");
  const nats::Connection connection({server.url()}, "test");
  ASSERT_TRUE(eventually([&] { return connection.session() != nullptr; }));
  const auto refuse = [](natsConnection* line, natsSubscription*, natsMsg* write, void*) {
    natsConnection_PublishString(line, natsMsg_GetReply(write),
                                 R"({"error":{"code":400,"err_code":10164,"description":"wrong last sequence"}})");
    natsMsg_Destroy(write);
  };
  natsSubscription* made = nullptr;
  natsConnection_Subscribe(&made, connection.session()->handle(), "$KV.nodetide.*", refuse, nullptr);
  const nats::Owned<natsSubscription> subscription(made, natsSubscription_Destroy);
  EXPECT_FALSE(nats::open_bucket(connection, 1)->write("key", "a", 7));
}

TEST_F(RealServers, HubsThatMakeTheBucketTogetherLeaveTheServerStanding) {
  for (int round = 0; round < 8; ++round) {
    const NatsServer server;
    std::list<nats::Connection> connections;
    for (int hub = 0; hub < 4; ++hub) connections.emplace_back(nats::Options{server.url()}, "test");
    ASSERT_TRUE(eventually(
        [&] { return std::ranges::all_of(connections, [](const auto& one) { return one.session() != nullptr; }); }));
    std::vector<std::future<bool>> readers;
    for (const nats::Connection& connection : connections) {
      readers.push_back(std::async(std::launch::async, [bucket = nats::open_bucket(connection, 1)] {
        return eventually([&] { return reads_nothing(*bucket); });
      }));
    }
    for (std::future<bool>& reader : readers) ASSERT_TRUE(reader.get()) << server.log();
  }
}

TEST(FleetFlags, AreRefusedWithTheFixAndWithoutTheSecret) {
  const std::string url = "--nats-url=nats://me:secret@127.0.0.1:1";
  const std::string provider = "--cloud-provider=clusterapi";
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"hub"}, "--nats-url is needed"},
      {{"hub", "nats://me:secret@127.0.0.1:1"}, "write --nats-url=URL"},
      {{"hub", "--validate", "--nats-url=nats://me:secret@n.invalid"}, "pass --nats-allow-insecure"},
      {{"hub", "--validate", "--nats-url=n.invalid", "--nats-allow-insecure", "--nats-replicas=9"}, "give 1 to 5"},
      {{"hub", url, "--dry-run"}, "give it to that cluster's agent"},
      {{"hub", url, "--nats-replicas=9"}, "give 1 to 5"},
      {{"hub", url, "--nats-cert=a"}, "both --nats-cert and --nats-key"},
      {{"hub", url, "--nats-ca=/no/such/file"}, "--nats-ca=/no/such/file"},
      {{"hub", url, "--nats-nkey=SUsecret"}, "not the seed"},
      {{"agent", url, provider}, "an agent needs a name"},
      {{"agent", url, provider, "--cluster-name=a.>"}, "an agent needs a name"},
      {{"agent", url, provider, "--cluster-name=a", "--cluster-labels=region"}, "KEY=VALUE"},
      {{"agent", url, provider, "--cluster-name=a", "--local-fallback-after=-1s"}, "--local-fallback-after=-1s"}};
  for (const auto& [arguments, fix] : cases) {
    Nodetide program(arguments);
    ASSERT_TRUE(eventually([&] { return program.process().exit_code().has_value(); })) << fix;
    EXPECT_EQ(program.process().exit_code(), 2);
    EXPECT_THAT(program.process().output(), testing::HasSubstr(fix));
    EXPECT_EQ(program.count("secret"), 0);
  }
}

}  // namespace
}  // namespace nodetide::test
