#include "actors/watch/watch_actor.hpp"
#include "providers/simulated/api.hpp"
#include "test/providers/contract/rig.hpp"

namespace nodetide::test {
namespace {

template <bool direct>
class SimulatedRig final : public Rig {
 public:
  GroupId add_group(const std::string& name, int size) override {
    const Resources capacity{.millicores = 4000, .memory_bytes = 1 << 30, .pods = 110};
    world_.cloud.add({.id = GroupId(name), .max_size = 5, .node = {.capacity = capacity}, .deletes_directly = direct},
                     size);
    return GroupId(name);
  }
  std::unique_ptr<Provider> connect() override {
    auto api = std::make_unique<simulated::Api>(world_, process_, faults_, ObjectName{}, watch::actor_factory());
    api->callers().emplace_back();
    world_.history.listen([&watches = api->watches()](const simulated::Happening& happening) {
      if (const auto* change = std::get_if<simulated::Change>(&happening)) watches.observe(*change);
    });
    return api;
  }
  GroupId unknown_group() override { return GroupId("unknown"); }
  int target(const GroupId& id) override { return world_.cloud.read(id).group.target; }
  void resize(const GroupId& id, int target) override { world_.cloud.set_target(id, target); }
  void set_discovered(const GroupId& id, bool discovered) override {
    world_.cloud.change(id, [&](simulated::GroupSpec& spec) { spec.discovered = discovered; });
  }
  void roll(const GroupId& id) override { world_.cloud.roll(id); }
  bool await(const std::function<bool()>& condition) override {
    for (int step = 0; step < 100 && !condition(); ++step) world_.virtual_clock.run_until(world_.now() + 100ms);
    return condition();
  }

 private:
  simulated::World world_{Seed(1)};
  simulated::Process process_{world_.virtual_clock, 0s};
  simulated::Faults faults_;
};

INSTANTIATE_TEST_SUITE_P(Simulated, Contract,
                         testing::Values(make_rig<SimulatedRig<false>>, make_rig<SimulatedRig<true>>));

}  // namespace
}  // namespace nodetide::test
