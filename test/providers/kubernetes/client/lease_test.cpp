#include "providers/kubernetes/lease.hpp"

#include <gmock/gmock.h>

#include <atomic>

#include "test/support/loopback/fixtures.hpp"
#include "test/support/loopback/lease_store.hpp"

namespace nodetide::test {
namespace {

class Lease : public testing::Test {
 protected:
  struct Candidate {
    explicit Candidate(const Server& server)
        : client(options_for(server)),
          election(
              client, {.duration = 3s, .renew_deadline = 2s, .retry_period = 200ms},
              [this](Epoch epoch) { won = epoch.value; }, [this](const std::string&) { lost = true; },
              [this](const std::optional<kubernetes::LeaseTrouble>& trouble) {
                forbidden = trouble && trouble->forbidden;
                troubled = trouble.has_value();
              }) {}

    [[nodiscard]] bool wins() const {
      return eventually([&] { return won != 0; });
    }

    std::atomic<std::uint64_t> won = 0;
    std::atomic<bool> lost = false;
    std::atomic<bool> troubled = false;
    std::atomic<bool> forbidden = false;
    kubernetes::Client client;
    kubernetes::Election election;
  };

  Answer serve(const Received& request) {
    if (hanging_) return {.delay = for_ever};
    if (const int status = refusal_; status != 0) return {.status = status};
    Answer answer = store_.serve(request);
    if (request.method != "GET" && answers_lost_.exchange(false)) answer.status = 504;
    return answer;
  }

  LeaseStore store_;
  std::atomic<int> refusal_ = 0;
  std::atomic<bool> hanging_ = false;
  std::atomic<bool> answers_lost_ = false;
  Server server_{[this](const Received& request) { return serve(request); }};
};

TEST_F(Lease, OneLeadsUntilItReleases) {
  Candidate first(server_);
  ASSERT_TRUE(first.wins());
  EXPECT_EQ(server_.received().at(0).path,
            "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler");
  const Json acquired = store_.spec();
  EXPECT_THAT(acquired["renewTime"].get<std::string>(), testing::MatchesRegex(".*T.*\\.[0-9]{6}Z"));

  const Candidate second(server_);
  EXPECT_FALSE(eventually([&] { return second.won != 0 || first.election.epoch() != Epoch(1); }, 3500ms));
  EXPECT_EQ(store_.spec()["acquireTime"], acquired["acquireTime"]);
  EXPECT_TRUE(second.election.epoch().empty());

  first.election.release();
  EXPECT_TRUE(first.election.epoch().empty());
  ASSERT_TRUE(second.wins());
  EXPECT_EQ(second.election.epoch(), Epoch(2));
  EXPECT_FALSE(first.lost);
}

TEST_F(Lease, AnAbandonedOneIsWaitedOutByTheLocalClockEvenIfDeleted) {
  for (const bool deleted : {false, true}) {
    store_.hand_to("upstream");
    const auto began = std::chrono::steady_clock::now();
    const std::size_t requests = server_.received().size();
    Candidate candidate(server_);
    ASSERT_TRUE(server_.await(requests + 2));
    if (deleted) store_.erase();
    ASSERT_TRUE(candidate.wins());
    EXPECT_GE(std::chrono::steady_clock::now() - began, 2s);
    EXPECT_EQ(candidate.won, 43U);
    candidate.election.release();
    EXPECT_EQ(store_.spec()["holderIdentity"], "");
    EXPECT_EQ(store_.spec()["unknown"], "kept");
  }
}

TEST_F(Lease, AWriteWhoseAnswerWasLostCountsOnce) {
  store_.hand_to("");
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

TEST_F(Lease, TellsAMissingNamespaceFromARefusalAndRecovers) {
  refusal_ = 404;
  const Candidate candidate(server_);
  ASSERT_TRUE(eventually([&] { return candidate.troubled.load(); }));
  EXPECT_FALSE(candidate.forbidden);
  refusal_ = 403;
  EXPECT_TRUE(eventually([&] { return candidate.forbidden.load(); }));
  refusal_ = 0;
  ASSERT_TRUE(candidate.wins());
  EXPECT_FALSE(candidate.troubled);
}

TEST_F(Lease, ARestoreToBeforeItExistedCostsNeitherTheLeadNorTheNextElection) {
  store_.hand_to("");
  Candidate first(server_);
  ASSERT_TRUE(first.wins());
  store_.erase();
  ASSERT_TRUE(eventually([&] { return !store_.spec().is_null(); }));
  EXPECT_EQ(first.election.epoch(), Epoch(43));
  first.election.release();
  store_.erase();
  EXPECT_TRUE(Candidate(server_).wins());
}

TEST_F(Lease, ALeaderThatWasReplacedLeavesItAlone) {
  Candidate candidate(server_);
  ASSERT_TRUE(candidate.wins());
  store_.hand_to("other");
  EXPECT_TRUE(eventually([&] { return candidate.lost.load(); }));
  EXPECT_TRUE(candidate.election.epoch().empty());
  candidate.election.release();
  EXPECT_EQ(store_.spec()["holderIdentity"], "other");
}

}  // namespace
}  // namespace nodetide::test
