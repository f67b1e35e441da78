#include "providers/kubernetes/lease.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <mutex>

#include "messages/json.hpp"
#include "test/loopback/fixtures.hpp"

namespace nodetide::test {
namespace {

// One Lease, with the API server's rules for conflicts.
class Lease : public testing::Test {
 protected:
  struct Candidate {
    explicit Candidate(const Server& server)
        : client(options_for(server)),
          election(
              client, {.duration = 3s, .renew_deadline = 2s, .retry_period = 200ms},
              [this](Epoch epoch) { won = epoch.value; }, [this](const std::string&) { lost = true; }) {}

    [[nodiscard]] bool wins() const {
      return eventually([&] { return won != 0; });
    }

    std::atomic<std::uint64_t> won = 0;
    std::atomic<bool> lost = false;
    kubernetes::Client client;
    kubernetes::Election election;
  };

  Answer serve(const Received& request) {
    const std::lock_guard lock(mutex_);
    if (hanging_) return {.delay = for_ever};
    if (request.method != "POST" && stored_.is_null()) return {.status = 404};
    if (request.method == "GET") return {.body = stored_.dump()};
    const Json sent = Json::parse(request.body);
    const bool current = request.method == "POST" ? stored_.is_null() : sent["metadata"] == stored_["metadata"];
    if (!current) return {.status = 409};
    stored_ = sent;
    stored_["metadata"]["resourceVersion"] = std::to_string(++version_);
    return {.status = answers_lost_.exchange(false) ? 504 : 200, .body = stored_.dump()};
  }

  void hand_to(const std::string& holder) {
    const std::lock_guard lock(mutex_);
    stored_ = {{"metadata", {{"resourceVersion", std::to_string(++version_)}}},
               {"spec",
                {{"holderIdentity", holder},
                 {"leaseDurationSeconds", 2},
                 {"leaseTransitions", 41},
                 {"renewTime", "2001-01-01T00:00:00.000000Z"},
                 {"unknown", "kept"}}}};
  }

  Json spec() {
    const std::lock_guard lock(mutex_);
    return stored_.is_null() ? Json() : stored_["spec"];
  }

  std::mutex mutex_;
  Json stored_;
  int version_ = 0;
  std::atomic<bool> hanging_ = false;
  std::atomic<bool> answers_lost_ = false;
  Server server_{[this](const Received& request) { return serve(request); }};
};

TEST_F(Lease, OneLeadsUntilItReleases) {
  Candidate first(server_);
  ASSERT_TRUE(first.wins());
  EXPECT_EQ(server_.received().at(0).path,
            "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler");
  const Json acquired = spec();
  EXPECT_THAT(acquired["renewTime"].get<std::string>(), testing::MatchesRegex(".*T.*\\.[0-9]{6}Z"));

  const Candidate second(server_);
  EXPECT_FALSE(eventually([&] { return second.won != 0 || first.election.epoch() != Epoch(1); }, 3500ms));
  EXPECT_EQ(spec()["acquireTime"], acquired["acquireTime"]);
  EXPECT_TRUE(second.election.epoch().empty());

  first.election.release();
  EXPECT_TRUE(first.election.epoch().empty());
  ASSERT_TRUE(second.wins());
  EXPECT_EQ(second.election.epoch(), Epoch(2));
  EXPECT_FALSE(first.lost);
}

TEST_F(Lease, AnAbandonedOneIsWaitedOutByTheLocalClockEvenIfDeleted) {
  for (const bool deleted : {false, true}) {
    hand_to("upstream");
    const auto began = std::chrono::steady_clock::now();
    const std::size_t requests = server_.received().size();
    Candidate candidate(server_);
    ASSERT_TRUE(server_.await(requests + 2));
    if (const std::lock_guard lock(mutex_); deleted) stored_ = nullptr;
    ASSERT_TRUE(candidate.wins());
    EXPECT_GE(std::chrono::steady_clock::now() - began, 2s);
    EXPECT_EQ(candidate.won, 43U);
    candidate.election.release();
    EXPECT_EQ(spec()["holderIdentity"], "");
    EXPECT_EQ(spec()["unknown"], "kept");
  }
}

TEST_F(Lease, AWriteWhoseAnswerWasLostCountsOnce) {
  hand_to("");
  answers_lost_ = true;
  const Candidate candidate(server_);
  ASSERT_TRUE(candidate.wins());
  answers_lost_ = true;
  EXPECT_FALSE(eventually([&] { return candidate.election.epoch() != Epoch(43); }, 2500ms));
}

TEST_F(Lease, ALeaderThatCannotRenewStopsForGood) {
  const Candidate candidate(server_);
  ASSERT_TRUE(candidate.wins());
  hanging_ = true;
  ASSERT_TRUE(eventually([&] { return candidate.election.epoch().empty(); }));
  hanging_ = false;
  EXPECT_TRUE(eventually([&] { return candidate.lost.load(); }));
  EXPECT_TRUE(candidate.election.epoch().empty());
}

TEST_F(Lease, ALeaderThatWasReplacedLeavesItAlone) {
  Candidate candidate(server_);
  ASSERT_TRUE(candidate.wins());
  hand_to("other");
  EXPECT_TRUE(eventually([&] { return candidate.lost.load(); }));
  EXPECT_TRUE(candidate.election.epoch().empty());
  candidate.election.release();
  EXPECT_EQ(spec()["holderIdentity"], "other");
}

}  // namespace
}  // namespace nodetide::test
