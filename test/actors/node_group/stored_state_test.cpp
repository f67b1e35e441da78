#include <gtest/gtest.h>

#include <algorithm>

#include "actors/node_group/saved_memory.hpp"
#include "actors/reporter/status_text.hpp"
#include "messages/codec/digest.hpp"
#include "support/text/yaml.hpp"

namespace nodetide {
namespace {

// As written by the first release. It must open in every later one.
constexpr std::string_view memory_version_1 = R"({"data":{
  "backoff":{"failed":"2030-01-01T00:15:00Z","length":"5m",
             "reason":{"cause":"NeverJoined","detail":"machine m did not join","until":"2030-01-01T00:20:00Z"}},
  "definition":{"digest":17,"since":"2030-01-01T00:00:00Z"},
  "group":"MachineDeployment/default/pool",
  "grown":"2030-01-01T00:00:01.500000000Z",
  "lessons":[{"backoff":{"failed":"2030-01-01T00:01:00Z","length":"10m",
                         "reason":{"cause":"PurchaseDidNotHelp","detail":"d","until":"2030-01-01T00:11:00Z"}},
              "shape":18446744073709551615}],
  "purchases":[{"first":"2030-01-01T00:00:01Z","last":"2030-01-01T00:00:02Z","shape":42}],
  "shrink_failed":"2030-01-01T00:30:00Z","shrink_failures":2,"shrunk":null},"version":1})";

constexpr Time new_year{1'893'456'000s};

TEST(SavedMemory, Version1OpensWhole) {
  const GroupMemory expected{
      .group = GroupId("MachineDeployment/default/pool"),
      .definition = {Digest(17), new_year},
      .grown = new_year + 1500ms,
      .scale_down_failed = new_year + 30min,
      .scale_down_failures = 2,
      .backoff = Backoff{{Cause::NeverJoined, "machine m did not join", new_year + 20min}, new_year + 15min, 5min},
      .purchases = {{Digest(42), new_year + 1s, new_year + 2s}},
      .shape_backoffs = {
          {Digest(~std::uint64_t{0}), {{Cause::PurchaseDidNotHelp, "d", new_year + 11min}, new_year + 1min, 10min}}}};
  EXPECT_TRUE(load_memory(memory_version_1) == expected);
  EXPECT_TRUE(load_memory(save_memory(expected)) == expected);
}

TEST(SavedMemory, RefusesANewerVersionAndDamage) {
  EXPECT_THROW(load_memory(R"({"version":2,"data":{}})"), InputError);
  EXPECT_THROW(load_memory(memory_version_1.substr(0, 80)), InputError);
}

// Saved scale-ups and definitions refer to these, so they count after an upgrade only if the digests stay as released.
TEST(SavedMemory, DigestsOfVersion1StillMatch) {
  PodShape shape{.namespace_name = "shop", .labels = {{"app", "web"}}, .requests = {.millicores = 500, .pods = 1}};
  const DeclaredNode declared{.resources = {.millicores = 4000}, .labels = {{"team", "a"}}, .revision = "7"};
  EXPECT_EQ(seal(shape)->digest, Digest(10252905325882981829U));
  EXPECT_EQ(digest_of(declared), Digest(12589255182856971156U));
  const Digest plain = seal(shape)->digest;
  shape.do_not_disrupt = 0s;
  EXPECT_NE(seal(shape)->digest, plain);
}

TEST(SavedMemory, KeysAreValidAndDistinct) {
  const std::string key = memory_key(GroupId("https://example.com/" + std::string(400, 'g')));
  EXPECT_LE(key.size(), 253U);
  EXPECT_TRUE(std::ranges::all_of(
      key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; }));
  EXPECT_NE(memory_key(GroupId("a/b")), memory_key(GroupId("a_b")));
}

TEST(StatusText, HasUpstreamsShapeAndKeepsTextAsText) {
  const std::string hostile = "no: \"capacity\"\n- here";
  Overview overview{.counts = {.ready = 4, .unready = 1}};
  overview.groups.push_back({.id = GroupId("true"),
                             .min_size = 1,
                             .max_size = 10,
                             .target = 4,
                             .unneeded = 2,
                             .backoff = Reason{Cause::NeverJoined, hostile}});
  StatusText text;
  text.render(overview, new_year);
  overview.healthy = false;
  const Json status = json_of(parse_yaml(text.render(overview, new_year + 1500ms), "status").at(0));

  EXPECT_EQ(status["time"], "2030-01-01 00:00:01.5 +0000 UTC");
  EXPECT_EQ(status["autoscalerStatus"], "Running");
  const Json& health = status["clusterWide"]["health"];
  EXPECT_EQ(health["status"], "Unhealthy");
  EXPECT_EQ(health["lastTransitionTime"], "2030-01-01T00:00:01Z");
  EXPECT_EQ(health["nodeCounts"]["registered"]["total"], 5);
  const Json& group = status["nodeGroups"][0];
  EXPECT_EQ(group["name"], "true");
  EXPECT_EQ(group["health"]["cloudProviderTarget"], 4);
  EXPECT_EQ(group["health"]["lastTransitionTime"], "2030-01-01T00:00:00Z");
  EXPECT_EQ(group["scaleUp"]["backoffInfo"]["errorCode"], "timeout");
  EXPECT_EQ(group["scaleUp"]["backoffInfo"]["errorMessage"], hostile);
  EXPECT_EQ(group["scaleDown"]["candidates"], 2);
}

}  // namespace
}  // namespace nodetide
