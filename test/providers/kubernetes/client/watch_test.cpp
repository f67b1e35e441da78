#include "providers/kubernetes/watch.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <mutex>

#include "messages/random.hpp"
#include "messages/text.hpp"
#include "providers/edge/survive.hpp"
#include "test/loopback/fixtures.hpp"

namespace nodetide::test {
namespace {

using kubernetes::raw_member;
using kubernetes::raw_string_member;

// Writes down what it is told: "[ +a +b ] Live -a".
class Transcript : public kubernetes::WatchHandler {
 public:
  void list_begins() override { add("["); }
  void changed(std::string_view json) override { add("+" + name_in(json)); }
  void deleted(std::string_view json) override { add("-" + name_in(json)); }
  void list_ends() override { add("]"); }
  void state_changed(SourceState state, const std::string& /*detail*/) override { add(std::string(name_of(state))); }

  // Waits until it is as long as `expected`.
  std::string awaiting(std::string_view expected) {
    std::string text;
    static_cast<void>(eventually(
        [&] {
          const std::lock_guard lock(mutex_);
          text = join(words_, " ");
          return text.size() >= expected.size();
        },
        30s));
    return text;
  }

 private:
  static std::string name_in(std::string_view json) {
    const std::string_view name = raw_string_member(raw_member(json, "metadata"), "name");
    if (name == "poison") throw std::logic_error("a bug in the handler");
    return std::string(name);
  }
  void add(std::string word) {
    const std::lock_guard lock(mutex_);
    words_.push_back(std::move(word));
  }

  std::mutex mutex_;
  std::vector<std::string> words_;
};

std::string watched_object(const std::string& name, int version = 1, std::size_t padding = 0) {
  return fmt::format(R"({{"data":"{}","metadata":{{"name":"{}","resourceVersion":"{}"}}}})", std::string(padding, 'x'),
                     name, version);
}

Answer list_of(const std::string& items, int version, const std::string& token = "") {
  return {.body = fmt::format(R"({{"items":[{}],"metadata":{{"continue":"{}","resourceVersion":"{}"}}}})", items, token,
                              version)};
}

std::string watch_event(const std::string& type, const std::string& object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

Answer watch_error(int code) { return {.body = watch_event("ERROR", fmt::format(R"({{"code":{}}})", code))}; }

constexpr kubernetes::WatchTiming quick_timing{
    .first_backoff = 2ms, .longest_backoff = 10ms, .recheck = 20ms, .vanishing = 1h};

// "list", "list+TOKEN", "whole-list", "watch@VERSION" or "catch-up@VERSION" for each request.
std::string requests_to(const Server& server) {
  std::vector<std::string> words;
  for (const Received& request : server.received()) {
    if (request.parameter("watch") == "true") {
      words.push_back((request.parameter("timeoutSeconds") == "1" ? "catch-up@" : "watch@") +
                      request.parameter("resourceVersion"));
    } else {
      const std::string token = request.parameter("continue");
      words.push_back((request.parameter("limit").empty() ? "whole-list" : "list") +
                      (token.empty() ? "" : "+" + token));
    }
  }
  return join(words, " ");
}

struct WatchStory {
  std::string name;
  // A watch that stays open follows them.
  std::vector<Answer> answers;
  std::string transcript;
  std::string requests;
  kubernetes::WatchTiming timing = quick_timing;
};

void expect_story(WatchStory story) {
  SCOPED_TRACE(story.name);
  story.answers.push_back({.linger = for_ever});
  const Server server(in_turn(story.answers));
  kubernetes::Client client(options_for(server));
  Transcript transcript;
  const kubernetes::Watch watch(client, "/things", {}, transcript, story.timing);
  EXPECT_TRUE(server.await(story.answers.size()));
  EXPECT_EQ(transcript.awaiting(story.transcript), story.transcript);
  EXPECT_EQ(requests_to(server), story.requests);
}

TEST(Watch, RecoversFromEachFailure) {
  const Answer a = list_of(watched_object("a"), 5);
  const Answer b = list_of(watched_object("b"), 9);
  const Answer paged = list_of(watched_object("a"), 5, "t");
  const std::string added = watch_event("ADDED", watched_object("c", 6));
  const Answer quiet{.linger = 700ms};
  const Answer busy{
      .body = added + watch_event("DELETED", watched_object("a", 7)) + watch_event("BOOKMARK", watched_object("", 8)),
      .chunk_bytes = 7};
  kubernetes::WatchTiming impatient = quick_timing;
  impatient.vanishing = 0s;
  const std::vector<WatchStory> stories{
      {"pages, one of them empty", {paged, list_of("", 5, "u"), b}, "[ +a +b ] Live", "list list+t list+u watch@9"},
      {"clean ends", {a, busy, quiet}, "[ +a ] Live +c -a", "list watch@5 watch@8 watch@8"},
      {"410 as an event", {a, watch_error(410), b}, "[ +a ] Live Stale [ +b ] Live", "list watch@5 list watch@9"},
      {"410 as a status",
       {a, quiet, {.status = 410}, b},
       "[ +a ] Live Stale [ +b ] Live",
       "list watch@5 watch@5 list watch@9"},
      {"version too large", {a, watch_error(504), b}, "[ +a ] Live Stale [ +b ] Live", "list watch@5 list watch@9"},
      {"throttled",
       {a, quiet, {.status = 429, .headers = {{"Retry-After", "1"}}}, quiet},
       "[ +a ] Live Stale Live",
       "list watch@5 watch@5 catch-up@5 watch@5"},
      {"ended at once", {a, {}, quiet}, "[ +a ] Live Stale Live", "list watch@5 catch-up@5 watch@5"},
      {"cut within an event",
       {a, {.body = added + added.substr(0, 20), .cut = true}, quiet},
       "[ +a ] Live +c Stale Live",
       "list watch@5 catch-up@6 watch@6"},
      {"too old after trouble",
       {a, {.cut = true}, watch_error(410), b},
       "[ +a ] Live Stale [ +b ] Live",
       "list watch@5 catch-up@5 list watch@9"},
      {"pages expire",
       {paged, {.status = 410}, paged, {.status = 410}, b},
       "[ +a Loading [ +a [ +b ] Live",
       "list list+t list list+t whole-list watch@9"},
      {"half a list",
       {{.body = a.body.substr(0, a.body.size() - 1)}, b},
       "[ +a Loading [ +b ] Live",
       "list list watch@9"},
      {"not a list", {{.body = "<html>"}, {.body = "{}"}, b}, "[ Loading [ [ +b ] Live", "list list list watch@9"},
      {"forbidden", {{.status = 403}, {.status = 403}, b}, "Unavailable [ +b ] Live", "list list list watch@9"},
      {"not served yet", {{.status = 404}, {.status = 404}, b}, "[ ] Live [ +b ]", "list list list watch@9"},
      {"a passing 404",
       {a, {.status = 404}, {.status = 404}, b},
       "[ +a ] Loading [ +b ] Live",
       "list watch@5 list list watch@9"},
      {"no longer served",
       {a, {.status = 404}, {.status = 404}, b},
       "[ +a ] Loading [ ] Live [ +b ]",
       "list watch@5 list list watch@9",
       impatient},
      {"a malformed event",
       {a, {.body = "{\"type\":\"ADDED\",\"object\":{{\n"}, b},
       "[ +a ] Live Stale [ +b ] Live",
       "list watch@5 list watch@9"}};
  for (const WatchStory& story : stories) expect_story(story);
}

TEST(Watch, AnUnusableObjectCastsDoubtButStopsNothing) {
  const std::int64_t faults = survived_faults();
  kubernetes::WatchTiming timing = quick_timing;
  timing.repair = 0s;
  for (const std::string& bad :
       {watched_object("big", 6, kubernetes::largest_object_bytes), watched_object("poison"), std::string("null")}) {
    expect_story({bad.substr(0, 40),
                  {list_of(bad + "," + watched_object("a"), 5),
                   {.body = watch_event("MODIFIED", bad) + watch_event("ADDED", watched_object("c", 7))},
                   list_of(watched_object("b"), 9)},
                  "[ +a ] Unavailable +c [ +b ] Live",
                  "list watch@5 list watch@9",
                  timing});
  }
  EXPECT_EQ(survived_faults() - faults, 2);
}

TEST(Watch, AKindThatKeepsFailingStopsHoldingUpTheStart) {
  const Server server(in_turn({{.status = 500}}));
  kubernetes::Client client(options_for(server));
  Transcript transcript;
  const kubernetes::Watch watch(client, "/things", {}, transcript, quick_timing);
  EXPECT_EQ(transcript.awaiting("Loading Unavailable"), "Loading Unavailable");
}

TEST(Watch, AsksForEverLargerPagesUntilOneFails) {
  const Answer page = list_of("", 5, "t");
  const Server server(
      in_turn({page, page, page, page, {.status = 504}, page, page, page, list_of("", 5), {.linger = for_ever}}));
  kubernetes::Client client(options_for(server));
  Transcript transcript;
  const kubernetes::Watch watch(client, "/things", {}, transcript, quick_timing);
  ASSERT_TRUE(server.await(10));
  std::vector<std::string> limits;
  for (const Received& request : server.received()) limits.push_back(request.parameter("limit"));
  EXPECT_EQ(join(limits, " "), "500 2000 8000 10000 10000 500 2000 2500 2500 ");
}

TEST(Watch, AsksTheCacheOnlyForTheVeryFirstPage) {
  struct Hasty final : Transcript {
    [[nodiscard]] bool may_start_from_cache() const override { return true; }
  } handler;
  const Server server(
      in_turn({list_of("", 5, "t"), list_of("", 5), watch_error(410), list_of("", 9), {.linger = for_ever}}));
  kubernetes::Client client(options_for(server));
  const kubernetes::Watch watch(client, "/things", {}, handler, quick_timing);
  ASSERT_TRUE(server.await(5));
  std::vector<std::string> versions;
  for (const Received& request : server.received()) versions.push_back(request.parameter("resourceVersion"));
  EXPECT_EQ(join(versions, ","), "0,,5,,9");
}

TEST(Watch, NoticesASilentConnection) {
  const Server server(in_turn({list_of("", 5), {.linger = for_ever}}));
  kubernetes::Client client(options_for(server));
  Transcript transcript;
  const kubernetes::Watch watch(client, "/things", {}, transcript, {.term = 2s, .grace = 500ms});
  EXPECT_EQ(transcript.awaiting("[ ] Live Stale"), "[ ] Live Stale");
  EXPECT_TRUE(server.await(3));
}

TEST(Watch, WaitsForAServerThatIsDownAndSurvivesItsRestart) {
  std::optional<Server> server(in_turn({{}}));
  const int port = server->port();
  kubernetes::Client client(options_for(*server));
  server.reset();
  Transcript transcript;
  const kubernetes::Watch watch(client, "/things", {}, transcript);
  EXPECT_EQ(transcript.awaiting("Loading"), "Loading");
  server.emplace(in_turn({list_of("", 5), {.linger = for_ever}}), std::nullopt, port);
  EXPECT_EQ(transcript.awaiting("Loading [ ] Live"), "Loading [ ] Live");
  server.reset();
  server.emplace(in_turn({{.body = watch_event("ADDED", watched_object("c", 6))}, {.linger = for_ever}}), std::nullopt,
                 port);
  EXPECT_EQ(transcript.awaiting("Loading [ ] Live Stale +c Live"), "Loading [ ] Live Stale +c Live");
}

TEST(Watch, ListsAgainOnRequestWithItsSelectors) {
  const Server server([](const Received& request) {
    return request.parameter("watch").empty() ? list_of(watched_object("a"), 5) : Answer{.linger = for_ever};
  });
  kubernetes::Client client(options_for(server));
  Transcript transcript;
  kubernetes::Watch watch(client, "/things", {{"fieldSelector", "a=b"}}, transcript);
  EXPECT_EQ(transcript.awaiting("[ +a ] Live"), "[ +a ] Live");
  watch.relist();
  EXPECT_EQ(transcript.awaiting("[ +a ] Live [ +a ] Live"), "[ +a ] Live [ +a ] Live");
  for (const Received& request : server.received()) EXPECT_EQ(request.parameter("fieldSelector"), "a=b");
  const Received opened = server.received().at(1);
  EXPECT_EQ(opened.parameter("allowWatchBookmarks"), "true");
  EXPECT_NEAR(std::stod(opened.parameter("timeoutSeconds")), 75, 15);
}

// A nested object whose strings are full of brackets, quotes and escapes.
std::string tricky_object(Random& random) {
  static const std::vector<std::string> pieces{"{",    "}",   "[", "]", ",", "plain text that fills a block",
                                               "\\\"", "\\\\"};
  const std::uint64_t depth = random.below(12);
  const std::uint64_t kinds = pieces.size() - (2 * random.below(2));
  std::string text;
  for (std::uint64_t level = 0; level <= depth; ++level) {
    text += R"({"text":")";
    for (std::uint64_t count = random.below(20); count > 0; --count) text += pieces[random.below(kinds)];
    text += R"(","items":[{},)";
  }
  text += "1";
  for (std::uint64_t level = 0; level <= depth; ++level) text += "]}";
  return text;
}

TEST(Splitters, FindTheSameObjectsWhereverTheStreamIsCut) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random{seed};
    std::vector<std::string> objects(random.below(8));
    for (std::string& object : objects) object = tricky_object(random);
    std::vector<std::string> found;
    const auto keep = [&](std::string_view json) {
      // Reading the padding lets a sanitizer prove that it is there.
      found.push_back(std::string(json.data(), json.size() + kubernetes::json_padding).substr(0, json.size()));
    };
    const auto pour = [&](auto& splitter, const std::string& text) {
      for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
        size = 1 + random.below(1 + (seed * seed / 20));
        splitter.feed(text.substr(at, size));
      }
    };
    kubernetes::ListSplitter list(keep);
    pour(list, R"({"x":{"items":[{}]}, "items" : [)" + join(objects, " ,\n") + R"(],"y":"\"items\":[ "} )");
    EXPECT_EQ(list.finish(), R"({"x":{"items":[{}]},"items":[],"y":"\"items\":[ "})");
    EXPECT_EQ(std::exchange(found, {}), objects) << seed;
    kubernetes::EventSplitter events(keep);
    pour(events, join(objects, "\n\n") + "\n");
    EXPECT_EQ(found, objects) << seed;
  }
}

TEST(Splitters, FindOnlyTopLevelMembers) {
  const std::string_view json = R"( {"a":{"b":1}, "c" : "b\"", "b":[2], "d":true})";
  EXPECT_EQ(raw_member(json, "b"), "[2]");
  EXPECT_EQ(raw_member(json, "d"), "true");
  EXPECT_EQ(raw_string_member(json, "c"), R"(b\")");
  for (std::size_t size = 0; size < json.size(); ++size) EXPECT_EQ(raw_member(json.substr(0, size), "d"), "");
}

TEST(Splitters, ScanBlocksAsTheyScanBytes) {
  constexpr std::string_view alphabet = R"({{[]}""\\ab)";
  Random random{3};
  for (int round = 0; round < 2000; ++round) {
    std::string text = "[[[[[[";
    while (text.size() < 400) text += alphabet[random.below(alphabet.size())];
    text.append(200, ']');
    kubernetes::BracketScanner bytewise;
    std::size_t end = 0;
    while (end < text.size() && bytewise.scan(std::string_view(text).substr(end, 1)) == std::string_view::npos) ++end;
    ASSERT_EQ(kubernetes::BracketScanner().scan(text), end < text.size() ? end + 1 : std::string_view::npos) << text;
  }
}

TEST(Splitters, ReadAnEventInAnyOrderAndSpacing) {
  const std::string object = R"({"kind":"Pod","x":{"resourceVersion":"1"},"metadata":{"resourceVersion":"7"}})";
  for (const std::string& line :
       {R"({"type":"ADDED","object":)" + object + "}", R"({"object":)" + object + R"(,"type":"ADDED"})",
        R"({ "type": "ADDED", "object": )" + object + " }"}) {
    const kubernetes::WatchEvent event = kubernetes::read_watch_event(line);
    EXPECT_EQ(event.type, "ADDED") << line;
    EXPECT_EQ(event.object, object) << line;
    EXPECT_EQ(event.version, "7") << line;
  }
}

}  // namespace
}  // namespace nodetide::test
