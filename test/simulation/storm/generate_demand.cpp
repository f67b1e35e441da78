#include <fmt/core.h>

#include "messages/model/text.hpp"
#include "providers/simulated/volumes.hpp"
#include "test/simulation/storm/generate.hpp"
#include "test/support/builders.hpp"

namespace nodetide::storm {
namespace {

using Notes = std::vector<std::string>;

Requirement zone_is(Operator op, std::vector<std::string> zones) {
  return {std::string(zone_label), op, std::move(zones)};
}

std::string require_nodes(Rng& rng, PodShape& shape) {
  const std::string zone = some_zone(rng);
  const Requirement large{std::string(cores_label), Operator::Gt, {"2"}};
  std::vector<NodeSelectorTerm>& terms = shape.node_affinity.emplace().terms;
  switch (rng.between(0, 3)) {
    case 0:
      terms.push_back({.labels = {zone_is(Operator::In, {zone})}});
      return "in " + zone;
    case 1:
      terms.push_back({.labels = {zone_is(Operator::NotIn, {zone})}});
      return "not in " + zone;
    case 2:
      terms.push_back({.labels = {large, {NodeSettings().gpu_label, Operator::DoesNotExist}}});
      return "on over 2 cores with no GPU";
    default:
      terms.push_back({.labels = {zone_is(Operator::In, {zone})}});
      terms.push_back({.labels = {{"pool", Operator::In, {"x"}}, large}});
      return "in " + zone + " or on over 2 cores of pool x";
  }
}

// Adds at most a few constraints, and names them.
void constrain(Rng& rng, test::ShapeBuilder& shape, const std::string& name, Notes& notes) {
  const auto maybe = [&](int chance, const std::string& note, const auto& add) {
    if (!rng.percent(chance)) return;
    add();
    notes.push_back(note);
  };
  const auto some_key = [&] { return std::string(rng.one_of({zone_label, hostname_label})); };
  const std::string pool = rng.one_of({"x", "y"});
  const std::string apart = some_key();
  const std::string together = some_key();
  const std::string across = some_key();
  const auto rival = rng.one_of<std::string>({name, name, "w1"});
  const auto partner = rng.one_of<std::string>({name, "w1", "w1", "w2"});
  const int skew = rng.between(1, 2);
  const std::int32_t priority = rng.one_of({-100, 10, 100});
  maybe(20, "pool " + pool, [&] { shape.selects("pool", pool); });
  if (rng.percent(15)) shape.with([&](PodShape& s) { notes.push_back(require_nodes(rng, s)); });
  maybe(35, "tolerant", [&] { shape.tolerates(team_taint); });
  maybe(8, "gpu", [&] { shape.resource(gpu, 1); });
  maybe(10, "host port", [&] { shape.host_port(8080); });
  maybe(15, fmt::format("avoids {} by {}", rival, apart), [&] { shape.avoids(rival, apart); });
  maybe(12, fmt::format("seeks {} by {}", partner, together), [&] { shape.near(partner, together); });
  maybe(15, fmt::format("spread by {} within {}", across, skew), [&] { shape.spread(across, skew); });
  maybe(25, fmt::format("priority {}", priority), [&] { shape.priority(priority); });
  maybe(5, "never preempts", [&] { shape.with([](PodShape& s) { s.may_preempt = false; }); });
  maybe(5, "not safe to evict", [&] { shape.with([](PodShape& s) { s.safe_to_evict = SafeToEvict::No; }); });
  maybe(5, "local storage", [&] { shape.with([](PodShape& s) { s.local_volume = "scratch"; }); });
  maybe(4, "DRA claims", [&] { shape.with([](PodShape& s) { s.unsupported = Impediment("it has DRA claims"); }); });
}

// Each pod of a StatefulSet has a claim of its own; other pods share one.
std::string add_volumes(Rng& rng, simulated::World& world, simulated::Workload& workload) {
  const std::string& name = workload.id.name;
  StorageClass storage_class{.id = {"", name}, .provisioner = "disk.example.com", .waits_for_consumer = true};
  std::string note = "late-binding volumes";
  if (rng.percent(40)) {
    const std::string zone = some_zone(rng);
    storage_class.allowed_topologies.push_back({{zone_is(Operator::In, {"z1", zone})}});
    note += " in z1 or " + zone;
  }
  world.objects.put(Source::StorageClasses, storage_class.id, share(storage_class));

  const Claim like{.id = {"", "data"}, .storage_class = name, .bytes = test::gibibyte};
  const bool bound = rng.percent(50);
  const auto add_claim = [&](const std::string& claim_name) {
    Claim claim = like;
    claim.id = {workload.id.namespace_name, claim_name};
    claim.uid = world.objects.new_uid();
    world.objects.put(Source::Claims, claim.id, share(claim));
    if (!bound) return;
    const std::string zone = some_zone(rng);
    simulated::provision(world.objects, std::move(claim), &zone);
    note += fmt::format(", {} bound in {}", claim_name, zone);
  };
  if (workload.shape.owner.kind != OwnerKind::StatefulSet) {
    workload.shape.claims.push_back({.name = "data-" + name});
    add_claim("data-" + name);
    return note;
  }
  workload.claim_templates.push_back(like);
  for (int ordinal = 0; ordinal < workload.replicas; ++ordinal) add_claim(fmt::format("data-{}-{}", name, ordinal));
  return note;
}

// A Deployment in the middle of a rollout.
std::vector<simulated::Workload> split_into_revisions(const simulated::Workload& whole) {
  std::vector<simulated::Workload> revisions;
  for (const std::string hash : {"old", "new"}) {
    simulated::Workload& revision = revisions.emplace_back(whole);
    revision.id.name = fmt::format("{}-{}", whole.id.name, hash);
    revision.shape.labels["pod-template-hash"] = hash;
    revision.replicas = (whole.replicas + (hash == "old" ? 1 : 0)) / 2;
  }
  return revisions;
}

}  // namespace

std::vector<ObjectName> generate_workload(Rng& rng, simulated::World& world, const std::string& name) {
  const double cores = rng.one_of({0.25, 0.5, 1.0, 1.0, 1.5, 3.0, 6.0});
  const int memory = rng.one_of({1, 1, 2, 7});
  test::ShapeBuilder shape = test::a_shape(name).cpu(cores).memory_gib(memory);
  Notes notes{fmt::format("{} cores, {} GiB", cores, memory)};
  constrain(rng, shape, name, notes);
  simulated::Workload workload{.id = {"default", name}, .shape = *shape.build(), .replicas = rng.between(1, 8)};
  OwnerKind& kind = workload.shape.owner.kind;
  kind = rng.percent(60) ? OwnerKind::ReplicaSet
                         : rng.one_of({OwnerKind::StatefulSet, OwnerKind::StatefulSet, OwnerKind::Job, OwnerKind::Job,
                                       OwnerKind::None});
  workload.times = {.start = rng.between(1s, 15s), .stop = rng.one_of<Duration>({0s, 1s, 10s, 30s})};
  if (kind == OwnerKind::Job) workload.times.run = rng.between(20s, 4min);
  if (kind == OwnerKind::Job) workload.completions = workload.replicas + rng.between(0, 3);
  if (rng.percent(kind == OwnerKind::StatefulSet ? 75 : 10)) notes.push_back(add_volumes(rng, world, workload));
  if (rng.percent(25)) {
    const int amount = rng.between(0, 2);
    const bool unavailable = rng.percent(70);
    world.budgets.apply(
        {.id = workload.id, .selector = test::app_is(name), .counts_unavailable = unavailable, .amount = amount});
    notes.push_back(fmt::format("{} {}", unavailable ? "maxUnavailable" : "minAvailable", amount));
  }
  const bool rolling = kind == OwnerKind::ReplicaSet && rng.percent(15);
  if (rolling) notes.emplace_back("two revisions");
  world.history.remark(
      fmt::format("{} {} with {} pods: {}", name_of(kind), name, workload.replicas, join(notes, ", ")));
  std::vector<ObjectName> ids;
  for (simulated::Workload& part : rolling ? split_into_revisions(workload) : std::vector{workload}) {
    ids.push_back(part.id);
    world.workloads.apply(std::move(part));
  }
  return ids;
}

}  // namespace nodetide::storm
