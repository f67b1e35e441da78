#include "actors/watch/watch_actor.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "messages/model/text.hpp"

namespace nodetide::watch {
namespace {

// Plays the socket and the listener, and writes down what the actor does, such as "[ +a ] watch@5 Live".
class WatchActorTest : public testing::Test, public Socket, public Listener {
 protected:
  void send(Request sent) override {
    request = std::move(sent);
    if (request.kind == Request::Kind::List) {
      words_.push_back(request.continue_token.empty() ? "list" : "list+" + request.continue_token);
    } else if (request.kind == Request::Kind::Watch) {
      words_.push_back((request.term == 1s ? "catch-up@" : "watch@") + request.version);
    } else {
      words_.emplace_back(request.kind == Request::Kind::Probe ? "probe" : "get");
    }
  }
  void set_timer(Duration delay) override {
    timer = delay;
    words_.emplace_back("wait");
  }
  void report_rewind() override { words_.emplace_back("rewind"); }
  void info(std::string_view message) override { logged.emplace_back(message); }
  void warn(std::string_view message, log::Fields /*fields*/) override { logged.emplace_back(message); }
  [[nodiscard]] std::string_view resource() const override { return "things"; }

  void list_begins() override { words_.emplace_back("["); }
  void list_ends() override { words_.emplace_back("]"); }
  void state_changed(const Health& changed) override {
    health = changed;
    words_.push_back(fmt::format("{}{}", name_of(health.state), health.forbidden ? "!" : ""));
  }
  [[nodiscard]] bool needs_list() const override { return wants_list; }
  [[nodiscard]] std::string_view loss_if_forbidden() const override { return loss; }
  [[nodiscard]] std::string_view sole_object() const override { return sole; }

  Handover object(const std::string& name) {
    return [this, name] {
      words_.push_back("+" + name);
      return true;
    };
  }

  // Each returns what the actor did.
  std::string tell(const std::vector<Message>& messages) {
    for (const Message& message : messages) actor_.handle(message, now_);
    return join(std::exchange(words_, {}), " ");
  }
  std::string after(Duration delay, const Message& message) {
    now_ += delay;
    return tell({message});
  }
  std::string fire_timer() { return after(timer, TimerFired{}); }
  std::string end_on_time() { return after(request.term, StreamEnded{}); }
  std::string answer_list(const std::string& version) { return tell({Opened{}, PageEnded{version}, Opened{}}); }
  void go_live() {
    tell({Start{}});
    ASSERT_EQ(answer_list("5"), "[ ] watch@5 Live");
  }

  Request request;
  Duration timer{};
  Health health;
  std::vector<std::string> logged;
  bool wants_list = false;
  std::string loss;
  std::string sole;

 private:
  std::vector<std::string> words_;
  Time now_{1h};
  WatchActor actor_{*this, *this, Seed(1)};
};

TEST_F(WatchActorTest, ListsInPagesAndIsLiveOnceTheWatchIsOpen) {
  EXPECT_EQ(tell({Start{}, Opened{}, Item{object("a")}, PageEnded{"5", "t"}}), "list [ +a list+t");
  EXPECT_EQ(request.limit, 2000);
  EXPECT_EQ(tell({Opened{}, Item{object("b")}, PageEnded{"5"}}), "+b ] watch@5");
  EXPECT_EQ(tell({Opened{}, ObjectEvent{object("c"), "6"}}), "Live +c");
  EXPECT_TRUE(request.term >= 60s && request.term <= 90s);
  EXPECT_EQ(request.silence_timeout, request.term + 5s);
}

TEST_F(WatchActorTest, ResumesFromTheLastEventOrBookmark) {
  go_live();
  tell({ObjectEvent{object("a"), "6"}});
  EXPECT_EQ(end_on_time(), "probe");
  EXPECT_EQ(tell({PageEnded{"20"}, Opened{}, Bookmark{"30"}}), "watch@6");
  EXPECT_EQ(end_on_time(), "probe");
  EXPECT_EQ(tell({Refused{500}}), "watch@30") << "a failed probe changes nothing";
}

TEST_F(WatchActorTest, ReportsAServerThatWentBackAndListsAgainWhenTold) {
  go_live();
  end_on_time();
  EXPECT_EQ(tell({PageEnded{"4"}}), "rewind watch@5");
  EXPECT_EQ(tell({Start{.server_rewound = true}}), "Stale list");
  EXPECT_EQ(answer_list("4"), "[ ] watch@4 Live");
}

TEST_F(WatchActorTest, ListsAgainAfterA410WithoutAWarning) {
  go_live();
  EXPECT_EQ(tell({Refused{410}}), "Stale wait");
  EXPECT_EQ(fire_timer(), "list");
  EXPECT_EQ(answer_list("9"), "[ ] watch@9 Live");
  EXPECT_TRUE(logged.empty());
}

TEST_F(WatchActorTest, AfterThrottlingIsLiveOnlyOnceAShortWatchHasEndedWell) {
  go_live();
  EXPECT_EQ(tell({Refused{.code = 429, .retry_after = 1h}}), "Stale wait");
  EXPECT_EQ(timer, 30s);
  EXPECT_EQ(fire_timer(), "catch-up@5");
  EXPECT_EQ(tell({Opened{}, ObjectEvent{object("a"), "6"}}), "+a");
  EXPECT_EQ(end_on_time(), "watch@6");
  EXPECT_EQ(tell({Opened{}}), "Live");
  EXPECT_EQ(join(logged, " / "), "cannot keep a full view; will keep trying / watching again");
}

TEST_F(WatchActorTest, BacksOffUntilAWatchEndsWell) {
  const Failed down{Failed::Kind::Unreachable};
  tell({Start{}});
  for (const Duration longest : {100ms, 200ms, 400ms, 800ms, 1600ms, 3000ms, 3000ms}) {
    tell({down});
    EXPECT_TRUE(timer >= longest / 2 && timer <= longest) << format_duration(timer);
    EXPECT_EQ(fire_timer(), "list");
  }
  EXPECT_EQ(health.state, SourceState::Loading);
  answer_list("5");
  end_on_time();
  EXPECT_EQ(tell({PageEnded{"5"}, down}), "watch@5 Stale wait");
  EXPECT_LE(timer, 100ms);
}

TEST_F(WatchActorTest, AWatchThatEndsEarlyOrLateOrStaysSilentIsNotResumed) {
  go_live();
  EXPECT_EQ(after(1s, StreamEnded{}), "Stale wait");
  EXPECT_EQ(fire_timer(), "list");
  answer_list("6");
  EXPECT_EQ(after(request.term + 6s, StreamEnded{}), "Stale list");
  answer_list("7");
  EXPECT_EQ(after(request.term + 5s, Failed{Failed::Kind::Broken}), "Stale wait");
  EXPECT_EQ(fire_timer(), "list");
}

TEST_F(WatchActorTest, AnIdleWatchThatIsDroppedStaysLiveOnlyForTheGrace) {
  go_live();
  EXPECT_EQ(after(30s, Failed{Failed::Kind::Broken}), "list");
  EXPECT_EQ(request.answer_timeout, 5s);
  EXPECT_EQ(answer_list("6"), "[ ] watch@6");
  EXPECT_EQ(after(10s, Failed{Failed::Kind::Broken}), "list");
  EXPECT_EQ(after(4s, Opened{}), "[");
  EXPECT_EQ(after(2s, Item{object("a")}), "Stale +a");
}

TEST_F(WatchActorTest, AsksForTheWholeListOnceItsPagesHaveExpiredTwice) {
  tell({Start{}});
  for (int list = 0; list < 2; ++list) {
    EXPECT_EQ(request.limit, 500);
    tell({Opened{}, PageEnded{"5", "t"}, Refused{410}});
    fire_timer();
  }
  EXPECT_EQ(request.limit, 0);
}

TEST_F(WatchActorTest, AnUnusableObjectCostsOneListAndThenOneEveryFiveMinutes) {
  go_live();
  EXPECT_EQ(tell({ObjectEvent{.version = "6"}}), "Stale wait");
  fire_timer();
  EXPECT_EQ(tell({Opened{}, Item{}, PageEnded{"6"}, Opened{}}), "[ ] watch@6 Unavailable");
  EXPECT_EQ(tell({ObjectEvent{.version = "7"}}), "");
  Duration watched{};
  for (int round = 0; round < 10 && request.kind == Request::Kind::Watch; ++round) {
    watched += request.term;
    end_on_time();
    tell({PageEnded{"7"}, Opened{}});
  }
  EXPECT_TRUE(watched >= 5min && watched < 5min + 90s) << format_duration(watched);
}

TEST_F(WatchActorTest, ListsAgainAndRepeatsItsStateOnRequest) {
  go_live();
  EXPECT_EQ(tell({Start{}}), "list");
  EXPECT_EQ(answer_list("6"), "[ ] watch@6 Live");
  wants_list = true;
  EXPECT_EQ(tell({ObjectEvent{object("a"), "7"}}), "+a list");
}

TEST_F(WatchActorTest, AKindThatWasServedIsEmptyOnlyAfterTenSecondsOf404) {
  go_live();
  EXPECT_EQ(tell({Refused{404}, TimerFired{}, Refused{404}, TimerFired{}}), "Stale wait list wait list");
  EXPECT_EQ(after(9s, Refused{404}), "wait");
  EXPECT_EQ(tell({TimerFired{}}), "list");
  EXPECT_EQ(after(1s, Refused{404}), "[ ] Live wait");
  EXPECT_EQ(timer, 30s);
}

TEST_F(WatchActorTest, AForbiddenKindIsUnavailableUnlessItIsOptional) {
  EXPECT_EQ(tell({Start{}, Refused{403, "no"}}), "list Unavailable! wait");
  EXPECT_EQ(health.detail, "no; allow list and watch on things");
  loss = "little";
  EXPECT_EQ(tell({TimerFired{}, Refused{403}}), "list [ ] Live wait");
  for (int attempt = 0; attempt < 30; ++attempt) tell({TimerFired{}, Refused{403}});
  EXPECT_EQ(timer, 30s);
}

TEST_F(WatchActorTest, AnOptionalKindThatIsNotServedIsNamedOnceAndPickedUpLater) {
  loss = "little is lost";
  EXPECT_EQ(tell({Start{}, Refused{404}}), "list [ ] Live wait");
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_EQ(timer, 30s);
    EXPECT_EQ(tell({TimerFired{}, Refused{404}}), "list wait");
  }
  EXPECT_EQ(tell({TimerFired{}, Opened{}, Item{object("a")}, PageEnded{"5"}, Opened{}}), "list [ +a ] watch@5");
  EXPECT_EQ(join(logged, " / "), "this kind is not served; until it is, little is lost");
}

TEST_F(WatchActorTest, AnOptionalKindThatIsForbiddenIsNamedOnceAndPickedUpLater) {
  loss = "little is lost";
  EXPECT_EQ(tell({Start{}, Refused{403}}), "list [ ] Live wait");
  for (int attempt = 0; attempt < 40; ++attempt) EXPECT_EQ(tell({TimerFired{}, Refused{403}}), "list wait");
  tell({Start{}, Refused{403}});
  EXPECT_EQ(tell({TimerFired{}, Opened{}, Item{object("a")}, PageEnded{"5"}, Opened{}}), "list [ +a ] watch@5");
  EXPECT_EQ(join(logged, " / "), "not allowed to watch this kind; going on / allowed to list now");
}

TEST_F(WatchActorTest, PollsASoleObjectThatMayNotBeListed) {
  sole = "a";
  EXPECT_EQ(tell({Start{}, Refused{403}, Opened{}, Item{object("a")}, PageEnded{}}), "list get [ +a ] Live wait");
  EXPECT_EQ(timer, 10s);
  EXPECT_EQ(tell({TimerFired{}, Refused{403}, Refused{404}}), "list get [ ] wait");
  EXPECT_EQ(tell({TimerFired{}, Refused{403}, Refused{403}}), "list get Unavailable! wait");
}

TEST_F(WatchActorTest, AFirstListThatKeepsFailingStopsHoldingUpTheStart) {
  tell({Start{}});
  for (int attempt = 0; attempt < 12; ++attempt) tell({Refused{500}, TimerFired{}});
  EXPECT_EQ(health.state, SourceState::Loading);
  EXPECT_EQ(tell({Refused{500}}), "Unavailable wait");
}

TEST(WatchTerm, ShortensOnlyAfterTwoSimilarDisconnectsAndNotForEver) {
  Random random{1};
  WatchTerm term(60s);
  term.note_dropped(20s, 20s);
  term.note_dropped(10ms, 10ms);
  term.note_dropped(10ms, 10ms);
  term.note_dropped(55s, 50s);
  EXPECT_GE(term.next(random), 60s);
  term.note_completed();
  term.note_dropped(70s, 50s);
  EXPECT_TRUE(term.next(random) >= 25s && term.next(random) < 40s) << "a limit on silence";
  term.note_dropped(15s, 1s);
  term.note_dropped(15s, 4s);
  EXPECT_TRUE(term.next(random) >= 7s && term.next(random) < 12s) << "a limit on age";
  for (int watch = 0; watch < 500; ++watch) term.note_completed();
  EXPECT_GE(term.next(random), 60s);
}

}  // namespace
}  // namespace nodetide::watch
