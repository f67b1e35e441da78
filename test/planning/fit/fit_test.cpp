#include "planning/fit/fit.hpp"

#include <gtest/gtest.h>

#include "test/support/builders.hpp"

namespace nodetide::test {
namespace {

// A cluster that a test fills in one expression.
class FitWorld {
 public:
  FitWorld& node(const NodeBuilder& node) {
    cluster.put_node(node);
    return *this;
  }
  FitWorld& pod(const std::string& node, const ShapeBuilder& shape, bool terminating = false) {
    PodBuilder pod = a_pod("p" + std::to_string(++pods_), shape);
    cluster.add_pod(NodeName(node), terminating ? pod.terminating() : pod);
    return *this;
  }
  template <class T>
  FitWorld& put(T object) {
    cluster.put(share(std::move(object)));
    return *this;
  }

  Cluster cluster;

 private:
  int pods_ = 0;
};

// The verdict on the node "n". No rule means that it fits.
struct FitCase {
  std::string name;
  FitWorld world;
  ShapeBuilder shape;
  std::optional<Rule> rule;
  // A part of "summary: detail".
  std::string words;
};

void expect_verdicts(std::vector<FitCase> cases, Fit::Subject subject = Fit::Subject::Pod) {
  for (FitCase& each : cases) {
    SCOPED_TRACE(each.name);
    const Fit fit(each.world.cluster, each.shape, subject);
    const NodeState& node = *each.world.cluster.find(NodeName("n"));
    const auto rejection = fit.explain(node);
    const std::string text = rejection ? rejection->summary + ": " + rejection->detail : "it fits";
    EXPECT_EQ(fit.check(node), each.rule) << text;
    EXPECT_EQ(rejection ? std::optional(rejection->rule) : std::nullopt, each.rule);
    EXPECT_NE(text.find(each.words), std::string::npos) << text;
  }
}

FitWorld lone(const NodeBuilder& node = a_node("n")) { return FitWorld().node(node); }
// "n" and "m" are in zone a, and "o" is in zone b.
FitWorld two_zones() { return lone(a_node("n").zone("a")).node(a_node("m").zone("a")).node(a_node("o").zone("b")); }
ShapeBuilder web_shape() { return a_shape("web"); }
NodeSelector only_in_zone(const std::string& zone) {
  return {{{.labels = {{std::string(zone_label), Operator::In, {zone}}}}}};
}

TEST(Fit, CordonsTaintsAndNodeAffinity) {
  const auto in_zone = [](const char* zone) {
    return web_shape().with([&](PodShape& s) { s.node_affinity = only_in_zone(zone); });
  };
  expect_verdicts({
      {"cordon comes first", lone(a_node("n").cordoned().taint("a:NoSchedule")), web_shape(), Rule::Unschedulable,
       "were unschedulable"},
      {"cordon tolerated", lone(a_node("n").cordoned()), web_shape().tolerates("node.kubernetes.io/unschedulable")},
      {"taint", lone(a_node("n").taint("a:NoSchedule").taint("gpu=yes:NoExecute")), web_shape().tolerates("a"),
       Rule::Taint, "gpu=yes:NoExecute"},
      {"soft taint", lone(a_node("n").taint("a:PreferNoSchedule")), web_shape()},
      {"selector", lone(), web_shape().selects("disk", "ssd"), Rule::NodeAffinity,
       "needs disk=ssd, the node has no disk label"},
      {"affinity", two_zones(), in_zone("b"), Rule::NodeAffinity, "zone=b, the node has topology.kubernetes.io/zone=a"},
      {"both hold", two_zones(), in_zone("a").selects(hostname_label, "n")},
      {"only the affinity holds", two_zones(), in_zone("a").selects(hostname_label, "m"), Rule::NodeAffinity},
  });
}

TEST(Fit, DaemonsIgnoreCordonsAndRoom) {
  EXPECT_TRUE(daemon_runs_on(*web_shape().cpu(64).build(), a_node("n").cordoned().value()));
  EXPECT_FALSE(daemon_runs_on(*web_shape().build(), a_node("n").taint("a:NoSchedule").value()));
  EXPECT_FALSE(daemon_runs_on(*web_shape().selects("a", "b").build(), a_node("n").value()));
}

TEST(Fit, HostPorts) {
  const auto port = [](const char* ip, const char* protocol) {
    return web_shape().with([&](PodShape& s) { s.host_ports = {{ip, protocol, 80}}; });
  };
  const FitWorld used = lone().pod("n", port("10.0.0.1", "TCP"));
  expect_verdicts({
      {"wildcard", used, web_shape().host_port(80), Rule::HostPort, "host port 80/TCP, which default/p1 uses"},
      {"same address", used, port("10.0.0.1", "TCP"), Rule::HostPort},
      {"other port", used, web_shape().host_port(81)},
      {"other address", used, port("::", "TCP")},
      {"other protocol", used, port("0.0.0.0", "UDP")},
  });
}

TEST(Fit, Resources) {
  FitWorld absurd = lone();
  for (int count = 0; count < 1025; ++count) {
    absurd.pod("n", web_shape().resource("pods", 0).resource("memory", Resources::largest_amount));
  }
  expect_verdicts({
      {"exactly full", lone().pod("n", web_shape().cpu(3)), web_shape().cpu(1)},
      {"too large", lone(), web_shape().cpu(64), Rule::Resources, "Insufficient cpu: needs 64 cpu, the node offers 4"},
      {"part used", lone().pod("n", web_shape().cpu(2.5), true), web_shape().cpu(2), Rule::Resources,
       "offers 4 with 1500m free"},
      {"two at once", lone(), web_shape().cpu(5).memory_gib(17), Rule::Resources,
       "; needs 17Gi memory, the node offers 16Gi"},
      {"none asked of an overcommitted node", lone().pod("n", web_shape().cpu(9)), web_shape().memory_gib(1)},
      {"extended", lone(), web_shape().resource("example.com/gpu", 1), Rule::Resources,
       "1 example.com/gpu, the node offers none"},
      {"pod count", lone(a_node("n").resource("pods", 1)).pod("n", web_shape()), web_shape(), Rule::Resources,
       "Too many pods: the node holds 1 pod and allows 1"},
      {"a sum that wraps", absurd, web_shape().memory_gib(1), Rule::Resources, "with 0 free"},
  });
}

TEST(Fit, Spread) {
  const auto spread = [](const auto& change) {
    return web_shape().spread(zone_label).with([&](PodShape& s) { change(s.spread[0]); });
  };
  const ShapeBuilder zonal = web_shape().spread(zone_label);
  const FitWorld skewed = two_zones().pod("m", web_shape());
  const FitWorld tainted = FitWorld(skewed).node(a_node("o").zone("b").taint("a:NoSchedule"));
  expect_verdicts({
      {"skewed", skewed, zonal, Rule::Spread,
       "zone=a would hold 2 pods with app=web, the emptiest domain holds 0, and maxSkew is 1"},
      {"even", FitWorld(skewed).pod("o", web_shape()), zonal},
      {"wider skew", skewed, web_shape().spread(zone_label, 2)},
      {"no label", lone(), zonal, Rule::Spread, "(missing required label)"},
      {"terminating", two_zones().pod("m", web_shape(), true), zonal},
      {"other namespace", two_zones().pod("m", web_shape().namespace_name("other")), zonal},
      {"not itself", skewed, ShapeBuilder(zonal).label("app", "other")},
      {"empty selector", skewed, spread([](SpreadConstraint& c) { c.selector = LabelSelector{}; })},
      {"repeated value", skewed,
       spread([](SpreadConstraint& c) { c = {{{{{"app", Operator::In, {"web", "web"}}}}}, c.topology_key, 2}; })},
      {"too few domains", FitWorld(skewed).pod("o", web_shape()),
       spread([](SpreadConstraint& c) { c.min_domains = 3; }), Rule::Spread, "only 2 of minDomains 3"},
      {"affinity honoured", skewed, ShapeBuilder(zonal).selects(zone_label, "a")},
      {"affinity ignored", skewed,
       spread([](SpreadConstraint& c) { c.honor_affinity = false; }).selects(zone_label, "a"), Rule::Spread},
      {"taints ignored", tainted, zonal, Rule::Spread},
      {"taints honoured", tainted, spread([](SpreadConstraint& c) { c.honor_taints = true; })},
      {"a domain needs every key", FitWorld(skewed).node(a_node("n").zone("a").label("rack", "1")),
       ShapeBuilder(zonal).spread("rack")},
  });
}

TEST(Fit, PodAffinity) {
  const ShapeBuilder near_db = web_shape().near("db", zone_label);
  const auto with_term = [&](const auto& change) {
    return ShapeBuilder(near_db).with([&](PodShape& s) { change(s.affinity[0]); });
  };
  const FitWorld abroad =
      two_zones().pod("m", a_shape("db").namespace_name("data")).put(Namespace{{.name = "data"}, {{"app", "x"}}});
  expect_verdicts({
      {"present, though terminating", two_zones().pod("m", a_shape("db"), true), near_db},
      {"elsewhere", two_zones().pod("o", a_shape("db")), near_db, Rule::Affinity, "needs a pod with app=db"},
      {"on an unknown node", two_zones().pod("gone", a_shape("db")), near_db, Rule::Affinity},
      {"first of its kind", two_zones(), web_shape().near("web", zone_label)},
      {"first, with no label", lone(), web_shape().near("web", zone_label), Rule::Affinity, "the node has no topology"},
      {"second of its kind", two_zones().pod("o", web_shape()), web_shape().near("web", zone_label), Rule::Affinity},
      {"terms met by different pods", two_zones().pod("n", a_shape("db")).pod("n", a_shape("cache")),
       ShapeBuilder(near_db).near("cache"), Rule::Affinity},
      {"own namespace only", abroad, near_db, Rule::Affinity},
      {"listed namespace", abroad, with_term([](AffinityTerm& t) { t.namespaces = {"data"}; })},
      {"selected namespace", abroad, with_term([](AffinityTerm& t) { t.namespace_selector = app_is("x"); })},
      {"unselected namespace", abroad, with_term([](AffinityTerm& t) { t.namespace_selector = app_is("y"); }),
       Rule::Affinity},
  });
}

TEST(Fit, AntiAffinityBothWays) {
  const ShapeBuilder shy = a_shape("db").avoids("web", zone_label);
  expect_verdicts({
      {"own term", two_zones().pod("m", web_shape()), shy, Rule::AntiAffinity, "avoids pods with app=web"},
      {"other zone", two_zones().pod("o", web_shape()), shy},
      {"no label", lone().pod("n", web_shape()), shy},
      {"their term", two_zones().pod("m", shy), web_shape(), Rule::ExistingAntiAffinity,
       "default/p1 keeps pods with app=web out of"},
      {"their term, their namespace", two_zones().pod("m", shy), web_shape().namespace_name("other")},
      {"their affinity is no filter", two_zones().pod("o", a_shape("db").near("web")), web_shape()},
  });
}

Claim data_claim(const std::string& name = "data") {
  return {.id = {"default", name},
          .uid = Uid("u"),
          .storage_class = "fast",
          .access_modes = {"ReadWriteOnce"},
          .bytes = gibibyte};
}
Volume free_volume(const std::string& name = "pv") {
  return {.id = {.name = name},
          .driver = "csi",
          .handle = name,
          .storage_class = "fast",
          .access_modes = {"ReadWriteOnce"},
          .bytes = gibibyte,
          .available = true};
}
template <class T, class Change>
T altered(T value, const Change& change) {
  change(value);
  return value;
}
FitWorld with_bound(FitWorld world, Volume volume, Claim claim = data_claim()) {
  claim.volume = volume.id.name;
  claim.bound = true;
  volume.claim = claim.id;
  volume.claim_uid = claim.uid;
  return world.put(std::move(volume)).put(std::move(claim));
}
FitWorld with_waiting(const std::string& provisioner = "csi", std::vector<LabelSelector> allowed = {}) {
  return two_zones().put(data_claim()).put(StorageClass{{.name = "fast"}, provisioner, true, std::move(allowed)});
}
FitWorld with_static_class() { return with_waiting("kubernetes.io/no-provisioner"); }

TEST(Fit, DisksAndAttachLimits) {
  const auto disk = [](DiskKind kind, bool read_only) {
    return web_shape().with([&](PodShape& s) { s.disks = {{kind, "d", read_only}}; });
  };
  const ShapeBuilder user = web_shape().claim("data");
  const AttachLimits one{{.name = "n"}, {{"csi", 1}}};
  const FitWorld two = with_bound(with_bound(lone(), free_volume()), free_volume("pv2"), data_claim("more")).put(one);
  const FitWorld exclusive = with_bound(two_zones(), free_volume(),
                                        altered(data_claim(), [](Claim& c) { c.access_modes = {"ReadWriteOncePod"}; }));
  expect_verdicts({
      {"EBS is never shared", lone().pod("n", disk(DiskKind::AwsEbs, true)), disk(DiskKind::AwsEbs, true),
       Rule::DiskConflict, "the disk d"},
      {"readers share", lone().pod("n", disk(DiskKind::GcePd, true)), disk(DiskKind::GcePd, true)},
      {"a writer does not", lone().pod("n", disk(DiskKind::Rbd, false)), disk(DiskKind::Rbd, true), Rule::DiskConflict},
      {"exclusive and free", exclusive, user},
      {"exclusive and taken", FitWorld(exclusive).pod("o", user), user, Rule::DiskConflict, "ReadWriteOncePod"},
      {"under the limit", two, user},
      {"over it", FitWorld(two).pod("n", web_shape().claim("more")), user, Rule::AttachLimit,
       "1 volume of csi, the node has 1 attached and allows 1"},
      {"a shared volume counts once", FitWorld(two).pod("n", user), user},
      {"an attachment counts", FitWorld(two).put(VolumeAttachment{{.name = "va"}, NodeName("n"), "csi", "pv2"}), user,
       Rule::AttachLimit},
      {"an unbound claim counts", with_waiting().put(one).put(data_claim("more")), ShapeBuilder(user).claim("more"),
       Rule::AttachLimit},
      {"an inline disk counts", lone().put(AttachLimits{{.name = "n"}, {{"ebs.csi.aws.com", 0}}}),
       disk(DiskKind::AwsEbs, false), Rule::AttachLimit},
  });
}

TEST(Fit, BoundVolumes) {
  const ShapeBuilder user = web_shape().claim("data");
  const auto in_zone = [](const char* zone) {
    return with_bound(two_zones(), altered(free_volume(), [&](Volume& v) { v.node_affinity = only_in_zone(zone); }));
  };
  const auto labelled = [](const FitWorld& world, const char* zones) {
    return with_bound(world, altered(free_volume(), [&](Volume& v) {
                        v.labels = {{"failure-domain.beta.kubernetes.io/zone", zones}};
                      }));
  };
  expect_verdicts({
      {"within reach", in_zone("a"), user},
      {"out of reach", in_zone("b"), user, Rule::VolumeBinding,
       "PersistentVolume's node affinity: the volume pv needs"},
      {"one of its zones", labelled(two_zones(), "b__a"), user},
      {"none of its zones", labelled(two_zones(), "b__c"), user, Rule::VolumeZone, "the volume pv is in b and c"},
      {"a node with no zone", labelled(lone(), "b"), user},
  });
}

TEST(Fit, WaitingClaims) {
  const ShapeBuilder user = web_shape().claim("data");
  const auto offer = [](const auto& change) { return with_static_class().put(altered(free_volume(), change)); };
  const auto room = [](std::int64_t bytes) {
    return with_waiting()
        .put(CsiDriver{{.name = "csi"}, true})
        .put(StorageCapacity{{"a", "b"}, "fast", LabelSelector{}, bytes});
  };
  const auto selected = [](const char* node) {
    return with_waiting().put(altered(data_claim(), [&](Claim& c) { c.selected_node = NodeName(node); }));
  };
  const auto reserved_far_away = [](Volume& v) {
    v.claim = data_claim().id;
    v.node_affinity = only_in_zone("b");
  };
  expect_verdicts({
      {"provisioned", with_waiting(), user},
      {"topology not allowed", with_waiting("csi", {LabelSelector::equal_to({{std::string(zone_label), "b"}})}), user,
       Rule::VolumeBinding, "does not allow its topology"},
      {"enough capacity", room(gibibyte), user},
      {"too little", room(gibibyte - 1), user, Rule::VolumeBinding,
       "enough free storage: the claim default/data needs 1Gi"},
      {"selected", selected("n"), user},
      {"another selected", selected("m"), user, Rule::VolumeBinding, "being provisioned for m"},
      {"a free volume", with_static_class().put(free_volume()), user},
      {"too small", offer([](Volume& v) { --v.bytes; }), user, Rule::VolumeBinding, "provisions none"},
      {"wrong mode", offer([](Volume& v) { v.block = true; }), user, Rule::VolumeBinding},
      {"wrong access", offer([](Volume& v) { v.access_modes = {"ReadOnlyMany"}; }), user, Rule::VolumeBinding},
      {"released", offer([](Volume& v) { v.available = false; }), user, Rule::VolumeBinding},
      {"another claim's", offer([](Volume& v) { v.claim = data_claim("more").id; }), user, Rule::VolumeBinding},
      {"its own is the only choice", offer(reserved_far_away).put(free_volume("pv2")), user, Rule::VolumeBinding},
      {"one volume, two claims", with_static_class().put(free_volume()).put(data_claim("more")),
       ShapeBuilder(user).claim("more"), Rule::VolumeBinding},
  });
}

TEST(Fit, SomeClaimsFitNoNode) {
  FitWorld no_volume = with_bound(lone(), free_volume());
  no_volume.cluster.erase(Source::Volumes, {.name = "pv"});
  std::vector<std::pair<FitWorld, std::string>> cases{
      {lone(), R"(persistentvolumeclaim "data" not found)"},
      {lone().put(data_claim()), "unbound immediate"},
      {with_waiting().put(altered(data_claim(), [](Claim& c) { c.volume = "pv"; })), "unbound immediate"},
      {with_waiting().put(altered(data_claim(), [](Claim& c) { c.unusable = true; })), "being deleted"},
      {no_volume, R"(persistentvolume "pv" not found)"},
  };
  for (auto& [world, words] : cases) {
    const Fit fit(world.cluster, web_shape().claim("data"));
    EXPECT_NE(fit.hopeless().value_or(Rejection{}).summary.find(words), std::string::npos) << words;
    EXPECT_EQ(fit.check(*world.cluster.find(NodeName("n"))), Rule::VolumeBinding) << words;
  }
}

TEST(Fit, AReplacementGetsANewEphemeralVolume) {
  const ShapeBuilder user = web_shape().with([](PodShape& s) { s.claims = {{"data", true}}; });
  const FitWorld far =
      with_bound(with_waiting(), altered(free_volume(), [](Volume& v) { v.node_affinity = only_in_zone("b"); }));
  expect_verdicts({{"the pod itself", far, user, Rule::VolumeBinding}});
  expect_verdicts({{"its replacement", far, user},
                   {"an ordinary claim stays", far, web_shape().claim("data"), Rule::VolumeBinding},
                   {"a class that binds at once", FitWorld(far).put(StorageClass{{.name = "fast"}, "csi"}), user,
                    Rule::VolumeBinding}},
                  Fit::Subject::Replacement);
}

TEST(Fit, PlacingUsesUpTheSmallestFreeVolume) {
  const Claim large = altered(data_claim("large"), [](Claim& c) { c.bytes *= 2; });
  FitWorld world = with_static_class().put(free_volume()).put(data_claim("more")).put(large);
  world.put(altered(free_volume("a-large"), [](Volume& v) { v.bytes *= 2; }));
  const NodeName name("n");
  const auto try_place = [&](const std::string& claim) {
    const Shared<PodShape> shape = web_shape().claim(claim);
    Fit fit(world.cluster, shape);
    if (fit.check(*world.cluster.find(name))) return false;
    fit.place(name, a_pod(claim, shape));
    return true;
  };
  EXPECT_TRUE(try_place("data"));
  EXPECT_TRUE(try_place("large"));
  EXPECT_FALSE(try_place("more"));
}

}  // namespace
}  // namespace nodetide::test
