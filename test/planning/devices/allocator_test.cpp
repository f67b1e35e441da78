#include "planning/devices/allocator.hpp"

#include <gtest/gtest.h>

#include "test/planning/devices/fixture.hpp"

namespace nodetide::test::devices {
namespace {

struct AllocationCase {
  std::string name;
  std::vector<DeviceSlice> slices;
  DeviceClaimSpec spec;
  // The devices that the claim gets on "n", or why it gets none.
  std::string answer;
  std::vector<AllocatedDevice> taken;
};

void expect_allocations(const std::vector<AllocationCase>& cases) {
  for (const AllocationCase& each : cases) {
    Cluster cluster = cluster_with(each.slices);
    cluster.put(share(allocated("other", each.taken, true)));
    const DeviceNeeds needs(cluster.device_catalog(), cluster.device_ledger(), *owning(each.spec), false);
    std::string answer;
    const DeviceAllocator allocator(cluster.device_catalog(), cluster.device_ledger());
    if (const auto grants = allocator.allocate(needs, *cluster.find(home)->node, &answer)) {
      for (const AllocatedDevice& device : grants->at(0).allocation->devices)
        answer += (answer.empty() ? "" : " ") + device.device;
    }
    EXPECT_EQ(answer, each.answer) << each.name;
  }
}

template <class T, class Change>
T changed(T value, const Change& change) {
  change(value);
  return value;
}

std::vector<DeviceSlice> one_slice_of(int count, const Device& like = {}) { return {slice_of(several(count, like))}; }
DeviceAlternative memory_of(int amount, std::optional<std::int64_t> count = 1) {
  return {.device_class = "gpu", .count = count, .capacity = {{"memory", units(amount)}}};
}
AllocatedDevice share_of(const std::string& device, int memory) {
  return {driver, "p", device, false, DeviceAmounts{{driver + "/memory", units(memory)}}};
}
DeviceClaimSpec first_of(std::vector<DeviceAlternative> alternatives) { return {{{"r", std::move(alternatives)}}}; }

const std::optional<std::int64_t> every_one;
const DeviceConstraint same_parent{.attribute = "gpu.acme.io/parent"};
const DeviceConstraint other_parents{.attribute = "gpu.acme.io/parent", .distinct = true};
const std::string none_on_offer = "needs 1 device of class gpu, the node offers none; pool p of gpu.acme.io ";
const std::string not_together =
    "no set of the node's free devices meets all the requests and constraints of its claims together";

TEST(DeviceAllocator, SaysWhatTheNodeLacks) {
  expect_allocations({
      {"too few", one_slice_of(2), asking({gpus(3)}), "needs 3 devices of class gpu, the node offers 2"},
      {"in use",
       one_slice_of(3),
       asking({gpus(3)}),
       "needs 3 devices of class gpu, the node offers 3 with 2 free",
       {whole("d1")}},
      {"no slice", {}, asking({gpus(1)}), "needs 1 device of class gpu, the node offers none"},
      {"the request that fails", one_slice_of(3), asking({gpus(1), gpus(2, "own.index == 0")}),
       "needs 2 devices of class gpu that its selectors accept, the node offers 1"},
      {"all",
       one_slice_of(2),
       asking({gpus(every_one)}),
       "needs all devices of class gpu, the node offers 2 with 1 free",
       {whole("d0")}},
      {"the last alternative", one_slice_of(1), first_of({gpus(4), gpus(2)}),
       "needs 2 devices of class gpu, the node offers 1"},
      {"taints", one_slice_of(2, {.taints = {{"worn"}}}), asking({gpus(1)}),
       "needs 1 device of class gpu, the node offers 2 with 0 free and 2 tainted"},
      {"each alone would fit", one_slice_of(3), asking({gpus(2), gpus(2)}), not_together},
      {"no class", one_slice_of(1), asking({{.device_class = "tpu"}}), "DeviceClass tpu does not exist"},
      {"a failing selector", one_slice_of(1), asking({gpus(1, "own.model == 'x'")}),
       "a selector for class gpu fails on device d0: no such key: model"},
      {"all, against a constraint", one_slice_of(1), asking({gpus(every_one)}, {same_parent}),
       "it asks for all devices, and they do not meet its constraints"},
      {"too many", one_slice_of(40), asking({gpus(20), gpus(13)}), "needs 33 devices in one claim, which can have 32"},
  });
}

TEST(DeviceAllocator, TakesPoolsAs136Does) {
  DeviceSlice sound = slice_of({{.name = "sound"}}, "other");
  sound.pool = "q";
  DeviceSlice earlier = slice_of({{.name = "first"}}, "z");
  earlier.pool = "a";
  earlier.reach = {};
  const DeviceSlice half = slice_of(several(1), "s", 2);
  const DeviceSlice newer = changed(slice_of(several(1), "new", 2), [](DeviceSlice& slice) { slice.generation = 1; });
  const DeviceSlice elsewhere =
      changed(slice_of({part_of("a", "far", 3)}, "far", 3), [](DeviceSlice& slice) { slice.reach = {NodeName("m")}; });
  std::vector<DeviceSlice> spanning = partitioned({part_of("a", "big", 2), part_of("a", "small", 1)});
  for (DeviceSlice& slice : spanning) slice.pool_slices = 3;
  spanning.push_back(elsewhere);
  expect_allocations({
      {"by pool, then by slice",
       {sound, slice_of({{.name = "x"}}, "t", 2), half, earlier},
       asking({gpus(4)}),
       "first d0 x sound"},
      {"incomplete", {half}, asking({gpus(1)}), none_on_offer + "has 1 of its 2 slices"},
      {"an old generation is no fallback",
       {slice_of(several(1)), newer},
       asking({gpus(1)}),
       none_on_offer + "has 1 of its 2 slices"},
      {"a name twice",
       {half, slice_of(several(1), "t", 2)},
       asking({gpus(1)}),
       none_on_offer + "lists device d0 twice"},
      {"an unknown counter set", partitioned({part_of("c", "x", 1)}), asking({gpus(1)}),
       none_on_offer + "lacks a counter that device x draws on"},
      {"a broken pool harms no other", {half, sound}, asking({gpus(1)}), "sound"},
      {"but leaves all undefined",
       {half, sound},
       asking({gpus(every_one)}),
       "it asks for all devices, and pool p of gpu.acme.io has 1 of its 2 slices"},
      {"even with only its counters there",
       {partitioned({}).front(), sound},
       asking({gpus(every_one)}),
       "it asks for all devices, and pool p of gpu.acme.io has 1 of its 2 slices"},
      {"a pool over two nodes", spanning, asking({gpus(every_one)}), "big small"},
      {"which share its counters", spanning, asking({gpus(1)}), "small", {whole("far")}},
  });
}

TEST(DeviceAllocator, MeetsRequestsThat134CannotReferee) {
  const std::vector siblings{
      slice_of({part_of("a", "a1"), part_of("a", "a2"), part_of("b", "b1"), part_of("b", "b2")})};
  const auto shared_part = [](const std::string& name) {
    return changed(part_of("a", name, 3), [](Device& device) {
      device.capacity = shareable(8).capacity;
      device.shareable = true;
    });
  };
  const std::vector shared_parts = partitioned({shared_part("x"), shared_part("y")});
  expect_allocations({
      {"all as a later alternative", one_slice_of(3), first_of({gpus(4), gpus(every_one, "own.index > 0")}), "d1 d2"},
      {"an alternative over the limit", one_slice_of(40), first_of({gpus(every_one), gpus(1)}), "d0"},
      {"distinct values", siblings, asking({gpus(1), gpus(1)}, {other_parents}), "a1 b1"},
      {"too few distinct values", siblings, asking({gpus(3)}, {other_parents}), not_together},
      {"a share of a later device", one_slice_of(2, shareable(8)), asking({memory_of(4)}), "d1", {share_of("d0", 5)}},
      {"two requests on one device", one_slice_of(2, shareable(8)), asking({memory_of(4), memory_of(4), memory_of(1)}),
       "d0 d0 d1"},
      {"one request on two", one_slice_of(2, shareable(8)), asking({memory_of(1, 2)}), "d0 d1"},
      {"all that have room",
       one_slice_of(3, shareable(8)),
       asking({memory_of(4, every_one)}),
       "d0 d2",
       {share_of("d1", 5)}},
      {"no longer shareable",
       one_slice_of(2, {.capacity = shareable(8).capacity}),
       asking({gpus(1)}),
       "d1",
       {share_of("d0", 1)}},
      {"shares draw counters once", shared_parts, asking({memory_of(2), memory_of(2)}), "y y", {share_of("y", 2)}},
      {"and keep them",
       shared_parts,
       asking({memory_of(7)}),
       "needs 1 device of class gpu, the node offers 2 with 0 free",
       {share_of("y", 2)}},
  });
}

TEST(DeviceAllocator, LosesCountersAsTheSchedulerDoes) {
  const Device worn = changed(part_of("a", "worn", 4), [](Device& device) { device.taints = {{"worn"}}; });
  const std::vector halves{part_of("a", "a1", 2), part_of("b", "b1", 2), part_of("b", "b2", 2)};
  expect_allocations({
      {"to a taint", partitioned({worn, part_of("a", "sound", 1)}), asking({gpus(1)}), not_together},
      {"only if it comes first", partitioned({part_of("a", "sound", 1), worn}), asking({gpus(1)}), "sound"},
      {"to a constraint", partitioned(halves), asking({gpus(2)}, {same_parent}), not_together},
      {"not to a device in use", partitioned(halves), asking({gpus(2)}, {same_parent}), "b1 b2", {whole("a1")}},
      {"to an overdrawn set",
       partitioned({part_of("a", "x", 3), part_of("a", "y", 3), part_of("b", "z", 1)}),
       asking({gpus(1)}),
       "needs 1 device of class gpu, the node offers 3 with 0 free",
       {whole("x"), whole("y")}},
  });
}

TEST(DeviceAllocator, BoundsItsSearch) {
  const DeviceConstraint same_index{{"r1"}, "gpu.acme.io/index"};
  expect_allocations({
      {"a greedy choice is undone", one_slice_of(8), asking({gpus(4), gpus(4, "own.index < 4")}),
       "d4 d5 d6 d7 d0 d1 d2 d3"},
      {"counting settles one request", one_slice_of(31), asking({gpus(32)}),
       "needs 32 devices of class gpu, the node offers 31"},
      {"and several", one_slice_of(31), asking({gpus(16), gpus(16)}), not_together},
      {"millions of dead ends", one_slice_of(32), asking({gpus(16), gpus(2)}, {same_index}),
       "its claims can be met in too many ways for nodetide to search them all"},
  });
}

TEST(DeviceAllocator, CountsRoomAndServesExtendedResources) {
  const Cluster cluster = cluster_with(one_slice_of(8));
  const Node& node = *cluster.find(home)->node;
  const DeviceAlternative admin{.device_class = "gpu", .admin = true};
  const std::vector<std::pair<Shared<PodShape>, int>> cases{
      {owning(asking({gpus(3)})), 2},
      {owning(asking({gpus(every_one)})), 1},
      {owning(asking({admin})), 20},
      {a_shape("named").resource("acme.io/gpu", 2), 4},
      {a_shape("implicit").resource("deviceclass.resource.kubernetes.io/gpu", 4), 2},
      {a_shape("plain"), 20},
  };
  for (const auto& [shape, room] : cases) EXPECT_EQ(device_room(cluster, *shape, node, 20), room) << shape->owner.name;
}

TEST(DeviceCatalog, GivesAResourceToTheNewestClassThatNamesIt) {
  Cluster cluster = cluster_with(one_slice_of(8));
  const auto offered = [&] { return cluster.find(home)->node->allocatable.get("acme.io/gpu"); };
  cluster.put_node(a_node("n").resource("acme.io/gpu", 3));
  EXPECT_EQ(offered(), 3) << "a device plugin comes first";
  PodShape both = *owning(asking({gpus(8)}));
  both.requests.set("acme.io/gpu", 1);
  EXPECT_EQ(verdict_on(cluster, seal(both)), "fits") << "and takes none of the devices";
  cluster.put_node(a_node("n").resource("acme.io/gpu", 0));
  EXPECT_EQ(offered(), 8) << "unless it has gone";
  cluster.put(share(DeviceClass{{.name = "low"}, gpus(1, "own.index < 2").selectors, "acme.io/gpu", Time(1s)}));
  EXPECT_EQ(offered(), 2);
  cluster.erase(Source::DeviceClasses, {.name = "low"});
  EXPECT_EQ(offered(), 8);
  cluster.erase(Source::DeviceSlices, {.name = "s"});
  EXPECT_EQ(offered(), 0);
}

}  // namespace
}  // namespace nodetide::test::devices
