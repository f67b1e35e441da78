// The Cluster API provider on its own, against a real API server and with no more rights than upstream's role.

#include "providers/clusterapi/provider.hpp"
#include "actors/watch/watch_actor.hpp"

#include "test/end_to_end/cluster.hpp"
#include "test/support/group_view.hpp"

namespace nodetide::test {
namespace {

std::optional<CallFailure> failure_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const CallError& error) {
    return error.failure();
  }
  return std::nullopt;
}

class RealProvider : public ClusterTest {
 protected:
  void TearDown() override {
    provider_.reset();
    ClusterTest::TearDown();
  }

  // True once the source is in the state awaited.
  [[nodiscard]] bool start(const clusterapi::Options& options = {}, User user = User::TemplateReader,
                           SourceState awaited = SourceState::Live) {
    client_ = std::make_unique<kubernetes::Client>(kubernetes::ClientOptions{.kubeconfig = plane().kubeconfig(user)});
    provider_ = clusterapi::make_provider(*client_, watch::actor_factory(), options);
    provider_->start(view_);
    return eventually([&] { return view_.now().source.state == awaited; });
  }

  [[nodiscard]] std::string id(const std::string& name = "pool", const std::string& kind = "MachineDeployment") const {
    return kind + "/" + namespace_name_ + "/" + name;
  }

  GroupReading read(const std::string& group, Freshness freshness = Freshness::Everything) {
    if (std::optional<GroupReading> reading = provider_->read_group(GroupId(group), freshness, call_guard_))
      return *reading;
    throw std::runtime_error(group + " does not exist");
  }

  [[nodiscard]] bool sees_machines(std::size_t count) const {
    return eventually([&] { return view_.now().groups[id()].machines.size() == count; });
  }

  GroupView view_;
  CallGuard call_guard_{.lane = "group"};
  std::unique_ptr<kubernetes::Client> client_;
  std::unique_ptr<Provider> provider_;
};

TEST_F(RealProvider, ResizesEachKindToZeroButOnlyFromTheVersionRead) {
  ASSERT_TRUE(start({}, User::Autoscaler));
  for (const std::string kind : {"MachineDeployment", "MachineSet", "MachinePool"}) {
    SCOPED_TRACE(kind);
    add_group({.kind = kind, .size = 2});
    const GroupReading stale = read(id("pool", kind));
    plane().merge(group_path_, {{"spec", {{"replicas", 3}}}});
    EXPECT_EQ(failure_of([&] { provider_->set_target(stale, 1, call_guard_); }), CallFailure::Conflict);

    const GroupReading fresh = read(id("pool", kind), Freshness::Size);
    EXPECT_EQ(fresh.group.target, 3);
    provider_->set_target(fresh, 0, call_guard_);
    EXPECT_EQ(replicas(), 0);
    EXPECT_TRUE(eventually([&] { return view_.now().groups[id("pool", kind)].generation > fresh.group.generation; }));
  }
  EXPECT_FALSE(provider_->read_group(GroupId(id("missing")), Freshness::Size, call_guard_));
}

TEST_F(RealProvider, SetsAndClearsOnlyItsOwnMarkEvenOutsideDiscovery) {
  stand_ins_.emplace(plane(), namespace_name_);
  add_group({.size = 2});
  ASSERT_TRUE(start({.auto_discovery = {"clusterapi:namespace=default"}}));
  ASSERT_TRUE(eventually([&] { return read(id(), Freshness::Size).group.machines.size() == 2; }));
  EXPECT_FALSE(read(id()).managed);
  const std::vector<Machine> machines = read(id()).group.machines;
  plane().merge(capi_path(namespace_name_, "machines/" + machines[1].id.value.substr(namespace_name_.size() + 1)),
                {{"metadata", {{"annotations", {{"cluster.x-k8s.io/delete-machine", "yes"}}}}}});
  for (const bool marked : {true, true, false}) {
    for (const Machine& machine : machines) {
      // The stand-in may still be reporting the machine's node.
      ASSERT_TRUE(eventually(
          [&] { return !failure_of([&] { provider_->set_mark(GroupId(id()), machine.id, marked, call_guard_); }); }));
    }
    EXPECT_EQ(read(id()).group.machines[0].mark, marked ? Mark::Ours : Mark::None);
    EXPECT_EQ(read(id()).group.machines[1].mark, Mark::Foreign);
  }
  const MachineId gone(namespace_name_ + "/gone");
  EXPECT_EQ(failure_of([&] { provider_->set_mark(GroupId(id()), gone, true, call_guard_); }), CallFailure::NotFound);
  EXPECT_EQ(failure_of([&] { provider_->set_mark(GroupId(id()), gone, false, call_guard_); }), std::nullopt);
}

TEST_F(RealProvider, AGroupGoesWithItsAnnotationsAndReturnsWithThem) {
  stand_ins_.emplace(plane(), namespace_name_);
  add_group({.size = 2});
  ASSERT_TRUE(start());
  ASSERT_TRUE(sees_machines(2));
  plane().merge(group_path_, {{"metadata", {{"annotations", {{max_size_annotation, nullptr}}}}}});
  ASSERT_TRUE(eventually([&] { return view_.now().groups.empty(); }));
  plane().merge(group_path_, {{"metadata", {{"annotations", {{max_size_annotation, "3"}}}}}});
  ASSERT_TRUE(sees_machines(2));
  plane().remove(group_path_);
  EXPECT_TRUE(eventually([&] { return view_.now().groups.empty(); }));
}

TEST_F(RealProvider, EveryNamedNamespaceIsListedAndAMalformedGroupHarmsNoOther) {
  const std::string second = add_namespace();
  add_group({.by_template = true, .namespace_name = second});
  add_group({.namespace_name = add_namespace()});
  add_group({.name = "broken", .patch = {{"metadata", {{"annotations", {{max_size_annotation, "ten"}}}}}}});
  ASSERT_TRUE(start({.auto_discovery = {"clusterapi:namespace=" + namespace_name_, "clusterapi:namespace=" + second}}));
  ASSERT_TRUE(eventually([&] { return view_.now().groups.size() == 2; }));
  GroupView::State state = view_.now();
  EXPECT_NE(state.groups.at(id("broken")).problem.why(), "");
  EXPECT_EQ(state.groups.at("MachineDeployment/" + second + "/pool").declared.resources.millicores, 4000);
  // Only the broken one: the other was never shown before its template was known.
  EXPECT_EQ(state.without_capacity, 1);

  provider_->resync();
  ASSERT_TRUE(eventually([&] { return view_.now().observations == state.observations + 2; }));
  EXPECT_EQ(view_.now().notices.size(), 1U);
}

TEST_F(RealProvider, AForbiddenTemplateKindIsSaidOnceAndHoldsNothingUp) {
  add_group({});
  add_group({.name = "second"});
  add_group({.name = "third", .by_template = true});
  ASSERT_TRUE(start({}, User::Autoscaler));
  ASSERT_TRUE(eventually([&] { return view_.now().groups.size() == 3 && !view_.now().notices.empty(); }));
  const GroupView::State state = view_.now();
  EXPECT_EQ(state.groups.at(id()).declared.resources.millicores, 4000);
  EXPECT_EQ(state.groups.at(id("third")).declared.resources.millicores, 0);
  ASSERT_EQ(state.notices.size(), 1U);
  EXPECT_NE(state.notices[0].find("BoxTemplate"), std::string::npos);
}

TEST_F(RealProvider, AVersionThatIsNotServedIsUnavailable) {
  ASSERT_TRUE(start({.api_version = "v1alpha4"}, User::Autoscaler, SourceState::Unavailable));
  EXPECT_NE(view_.now().source.detail.find("CAPI_VERSION"), std::string::npos);
}

TEST_F(RealProvider, GroupsThatCannotBeListedAreUnavailable) {
  add_group({});
  ASSERT_TRUE(start({}, User::WorkloadOnly, SourceState::Unavailable));
  EXPECT_TRUE(view_.now().groups.empty());
  EXPECT_TRUE(eventually([&] { return view_.now().source.forbidden; }));
}

TEST_F(RealProvider, AnOlderRoleWithNeitherPoolsNorPatchIsEnough) {
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/" + namespace_name_;
  plane().create(rbac + "/roles", parse_json(R"({"metadata": {"name": "old"}, "rules": [{
    "apiGroups": ["cluster.x-k8s.io"], "verbs": ["get", "list", "update", "watch"],
    "resources": ["machinedeployments", "machinedeployments/scale", "machines", "machinesets"]}]})"));
  plane().create(rbac + "/rolebindings", parse_json(R"({"metadata": {"name": "old"},
    "roleRef": {"kind": "Role", "name": "old"}, "subjects": [{"kind": "Group", "name": "workload"}]})"));
  add_group({.size = 2});
  ASSERT_TRUE(start({.auto_discovery = {"clusterapi:namespace=" + namespace_name_}}, User::WorkloadOnly));
  const GroupReading reading = read(id());
  provider_->set_target(reading, 0, call_guard_);
  EXPECT_EQ(replicas(), 0);
  EXPECT_EQ(failure_of([&] { provider_->set_target(reading, 1, call_guard_); }), CallFailure::Conflict);
}

TEST_F(RealProvider, ADeletingMachineFillsAReplicaUntilItIsGone) {
  stand_ins_.emplace(plane(), namespace_name_);
  add_group({.size = 1});
  ASSERT_TRUE(start());
  ASSERT_TRUE(sees_machines(1));
  const std::string path = capi_path(
      namespace_name_, "machines/" + object_name(plane().items(capi_path(namespace_name_, "machines")).at(0)));
  plane().merge(path, {{"metadata", {{"finalizers", Json::array({"example.com/drain"})}}}});
  plane().remove(path);
  plane().merge(group_path_, {{"spec", {{"replicas", 2}}}});
  ASSERT_TRUE(sees_machines(2));
  EXPECT_EQ(read(id()).group.alive(), 1);
  EXPECT_TRUE(read(id()).group.deleting_fills_target);
  plane().merge(path, {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_TRUE(eventually([&] { return read(id()).group.alive() == 2; }));
}

TEST_F(RealProvider, AFreshReadFollowsEveryPage) {
  constexpr int count = 510;
  const Json set = add_group({.kind = "MachineSet", .size = count});
  for (int serial = 0; serial < count; ++serial) {
    plane().create(capi_path(namespace_name_, "machines"), child_of(set, "Machine", "m" + std::to_string(serial)));
  }
  ASSERT_TRUE(start());
  const std::string group = id("pool", "MachineSet");
  EXPECT_EQ(read(group).group.alive(), count);
  EXPECT_TRUE(read(group).group == view_.now().groups.at(group));
  EXPECT_EQ(view_.now().observations, 1);
}

}  // namespace
}  // namespace nodetide::test
