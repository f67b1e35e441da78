#include "tools/nodetide/simulate/scenario/manifests.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <limits>

#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "tools/nodetide/flags/options.hpp"

namespace nodetide::simulated {

struct ManifestReader::Kind {
  std::string_view name;
  Source source = Source::Pods;
  bool namespaced = true;
  // Set for the kinds that make pods.
  std::optional<OwnerKind> owner;
};

namespace {

constexpr int most_pods_given = 200'000;
constexpr std::string_view annotation_prefix = "simulate.nodetide.io/";

bool same_letters(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other,
                            [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

void flatten(const Field& manifest, std::vector<Field>& objects) {
  const std::string kind = manifest["kind"].text();
  const bool list = kind == "List" || (kind.ends_with("List") && manifest["items"].is_list());
  if (!list) {
    objects.push_back(manifest);
    return;
  }
  for (const Field& item : manifest["items"].items()) objects.push_back(item);
}

Observed decoded(const Field& manifest, Source source, const std::string& namespace_name) {
  const std::string json = manifest.manifest(namespace_name);
  std::optional<Observed> observed = manifest.blame([&] { return kubernetes::decode_object(source, json); });
  if (!observed) manifest.refuse("this object has ended; remove it");
  if (const Impediment problem = problem_of(observed->object)) manifest.refuse(problem.why());
  return *std::move(observed);
}

PodTimes read_times(const Field& annotations) {
  PodTimes times;
  for (const std::string& key : annotations.keys()) {
    if (!key.starts_with(annotation_prefix)) continue;
    const std::string name = key.substr(annotation_prefix.size());
    if (name == "run-time") {
      times.run = annotations[key].duration(1s);
    } else if (name == "start-time" || name == "stop-time") {
      (name == "start-time" ? times.start : times.stop) = annotations[key].duration();
    } else {
      annotations[key].refuse("unknown annotation; use run-time, start-time or stop-time");
    }
  }
  return times;
}

DisruptionBudgetSpec read_budget_spec(const Field& manifest, const DisruptionBudget& budget) {
  const Field spec = manifest["spec"];
  DisruptionBudgetSpec result{.id = budget.id,
                              .selector = budget.selector,
                              .counts_unavailable = spec["maxUnavailable"].present(),
                              .always_evict_unready = budget.always_evict_unready};
  if (result.counts_unavailable == spec["minAvailable"].present())
    spec.refuse("give either minAvailable or maxUnavailable");
  const Field amount = spec[result.counts_unavailable ? "maxUnavailable" : "minAvailable"];
  std::string text = amount.text();
  result.percent = text.ends_with('%');
  if (result.percent) text.pop_back();
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number || *number < 0 || *number > (result.percent ? 100 : most_pods_given)) {
    amount.refuse("expected a number of pods, or a percentage such as 25%");
  }
  result.amount = static_cast<int>(*number);
  return result;
}

// With what the API server and the controllers would have added to it, or kept of an earlier version.
Object as_stored(const Observed& observed, World& world) {
  return std::visit(
      [&]<class T>(const Shared<T>& given) -> Object {
        T object = *given;
        if constexpr (requires { object.conditions; }) {
          const Shared<T> earlier = world.objects.find<T>(observed.source, observed.name);
          object.uid = earlier ? earlier->uid : world.objects.new_uid();
          object.conditions = earlier ? earlier->conditions : StatusConditions();
          if constexpr (requires { object.created; }) object.created = earlier ? earlier->created : world.now();
        } else if constexpr (std::is_same_v<T, DeviceClaim>) {
          const Shared<T> earlier = world.objects.find<T>(observed.source, observed.name);
          if (!object.pinned) object.allocation = earlier ? earlier->allocation : Shared<DeviceAllocation>();
        }
        return share(std::move(object));
      },
      observed.object);
}

std::function<void(World&, Simulation&)> storing(const Field& manifest, Observed observed) {
  if (const auto* budget = std::get_if<Shared<DisruptionBudget>>(&observed.object)) {
    return [spec = read_budget_spec(manifest, **budget)](World& world, Simulation&) { world.budgets.apply(spec); };
  }
  if (const auto* priorities = std::get_if<Shared<Priorities>>(&observed.object)) {
    return [tiers = (*priorities)->tiers](World& world, Simulation&) { world.set_priorities(tiers); };
  }
  if (const auto* claim = std::get_if<Shared<Claim>>(&observed.object)) {
    // There is no volume controller to complete a binding that the manifest asks for.
    Claim completed = **claim;
    completed.bound = !completed.volume.empty();
    observed.object = share(std::move(completed));
  }
  if (const auto* volume = std::get_if<Shared<Volume>>(&observed.object);
      volume != nullptr && !manifest["status"].present()) {
    Volume offered = **volume;
    offered.available = !offered.claim;
    observed.object = share(std::move(offered));
  }
  return [observed = std::move(observed)](World& world, Simulation&) {
    world.objects.put(observed.source, observed.name, as_stored(observed, world));
  };
}

}  // namespace

const ManifestReader::Kind* ManifestReader::kind_named(std::string_view name) {
  static const std::vector<Kind> kinds = [] {
    std::vector<Kind> all{{"Deployment", Source::ReplicaSets, true, OwnerKind::ReplicaSet}};
    for (const SourceTraits& row : source_table) {
      // The simulation makes these itself.
      if (row.source == Source::Nodes || row.source == Source::Groups || row.source == Source::SavedState ||
          row.source == Source::Deployments)
        continue;
      Kind& kind = all.emplace_back(Kind{row.resource.kind, row.source, row.resource.namespaced});
      if (row.source == Source::Pods || row.owner != OwnerKind::None) kind.owner = row.owner;
    }
    return all;
  }();
  const auto found = std::ranges::find_if(kinds, [&](const Kind& kind) { return same_letters(kind.name, name); });
  return found != kinds.end() ? &*found : nullptr;
}

std::vector<Step> ManifestReader::apply(const std::vector<Field>& manifests) {
  std::vector<Field> objects;
  for (const Field& manifest : manifests) flatten(manifest, objects);
  for (const Field& object : objects) {
    if (object["kind"].text() == "PriorityClass") learn_priority_class(object);
  }
  std::vector<Step> steps;
  for (const Field& object : objects) {
    if (std::optional<Step> step = read_object(object)) steps.push_back(*std::move(step));
  }
  return steps;
}

void ManifestReader::learn_priority_class(const Field& manifest) {
  const PriorityClass learnt{
      manifest["value"].integer(std::numeric_limits<int>::min(), std::numeric_limits<int>::max()),
      manifest["preemptionPolicy"].text_or("") != "Never"};
  priority_classes_[manifest["metadata"]["name"].text()] = learnt;
  if (manifest["globalDefault"].present() && manifest["globalDefault"].boolean()) priority_classes_[""] = learnt;
}

std::optional<Step> ManifestReader::read_object(const Field& manifest) {
  const Kind* kind = kind_named(manifest["kind"].text());
  if (kind == nullptr) {
    if (manifest["kind"].text() != "PriorityClass") other_kinds_.add(manifest);
    return std::nullopt;
  }
  const std::string name = manifest["metadata"]["name"].text();
  if (name.empty()) manifest["metadata"]["name"].refuse("the name is empty; give one");
  if (kind->name == "ConfigMap" && name != kubernetes::priority_config_name) {
    if (name == Options{}.group_config_map || manifest["data"]["groups"].present())
      return read_group_config(manifest, name);
    other_kinds_.add(manifest);
    return std::nullopt;
  }
  const ObjectName id{kind->namespaced ? manifest["metadata"]["namespace"].text_or("default") : "", name};
  applied_.emplace(kind->name, id);
  const std::string text = fmt::format("apply {} {}", kind->name, id.text());
  if (!kind->owner) return Step{text, storing(manifest, decoded(manifest, kind->source, id.namespace_name))};
  if (const std::string_view other = workload_kinds_.try_emplace(id, kind->name).first->second; other != kind->name) {
    manifest["metadata"]["name"].refuse(fmt::format("a {} has this name too; give each workload its own", other));
  }
  Workload workload = read_workload(manifest, *kind, id);
  const bool counts = kind->owner != OwnerKind::None && kind->owner != OwnerKind::DaemonSet;
  return Step{text + (counts ? " with " + counted(workload.replicas, "pod") : ""),
              [workload](World& world, Simulation&) { world.workloads.apply(workload); }};
}

// Invalid rules do not fail the scenario: they play out as a bad edit would in a cluster.
Step ManifestReader::read_group_config(const Field& manifest, const std::string& name) {
  const ObjectName id{manifest["metadata"]["namespace"].text_or("default"), name};
  applied_.emplace("ConfigMap", id);
  const Field groups = manifest["data"]["groups"];
  group_rules_[name] = groups.present() ? groups.lines() : "";
  return {"apply ConfigMap " + id.text(), [name, text = group_rules_[name]](World&, Simulation& simulation) {
            if (name == simulation.options().group_config_map.name) simulation.set_group_rules(text);
          }};
}

Workload ManifestReader::read_workload(const Field& manifest, const Kind& kind, const ObjectName& id) {
  const Owner owner{kind.owner.value_or(OwnerKind::None), kind.owner == OwnerKind::None ? "" : id.name};
  const Field spec = manifest["spec"];
  const Field pod = owner.kind == OwnerKind::None ? manifest : spec["template"];
  if (pod["spec"]["containers"].items().empty()) pod["spec"]["containers"].refuse("a pod needs a container; add one");
  const std::string json = pod.manifest(id.namespace_name);
  Workload workload{.id = id,
                    .shape = pod.blame([&] { return kubernetes::decode_template(json, id.namespace_name, owner); }),
                    .replicas = count_replicas(spec[owner.kind == OwnerKind::Job ? "parallelism" : "replicas"], id),
                    .times = read_times(manifest["metadata"]["annotations"]),
                    .node = NodeName(pod["spec"]["nodeName"].text_or("")),
                    .gated = !pod["spec"]["schedulingGates"].items().empty()};
  admit(pod["spec"], workload.shape);
  // Nothing would create the claims of generic ephemeral volumes.
  std::erase_if(workload.shape.claims, [](const ClaimUse& claim) { return claim.ephemeral; });
  if (kind.name == "Deployment")
    workload.deployment =
        *std::get<Shared<Deployment>>(decoded(manifest, Source::Deployments, id.namespace_name).object);
  if (spec["completions"].present())
    workload.completions = spec["completions"].integer(0, std::numeric_limits<int>::max());
  for (const Field& claim : spec["volumeClaimTemplates"].items()) {
    workload.claim_templates.push_back(
        *std::get<Shared<Claim>>(decoded(claim, Source::Claims, id.namespace_name).object));
  }
  return workload;
}

void ManifestReader::admit(const Field& spec, PodShape& shape) const {
  const std::string name = spec["priorityClassName"].text_or("");
  const auto found = priority_classes_.find(name);
  if (spec["priority"].present() || (found == priority_classes_.end() && name.empty())) return;
  if (found == priority_classes_.end())
    spec["priorityClassName"].refuse("there is no PriorityClass " + name + "; add it");
  shape.priority = found->second.value;
  shape.may_preempt = shape.may_preempt && found->second.preempts;
}

int ManifestReader::count_replicas(const Field& replicas, const ObjectName& id) {
  const int count = replicas.present() ? replicas.integer(0, most_pods_given) : 1;
  pods_ += count - std::exchange(replicas_[id], count);
  if (pods_ > most_pods_given) replicas.refuse(fmt::format("the workloads may have {} pods in all", most_pods_given));
  return count;
}

std::pair<const ManifestReader::Kind*, ObjectName> ManifestReader::resolve(const Field& reference) const {
  const std::string text = reference.text();
  const std::vector<std::string_view> parts = split_list(text, '/');
  const Kind* kind = parts.size() == 2 || parts.size() == 3 ? kind_named(parts.front()) : nullptr;
  if (kind == nullptr) reference.refuse("expected KIND/NAME or KIND/NAMESPACE/NAME, such as deployment/web");
  ObjectName id{std::string(parts.size() == 3 ? parts[1] : "default"), std::string(parts.back())};
  if (!kind->namespaced) id.namespace_name.clear();
  if (!applied_.contains({kind->name, id})) {
    reference.refuse(fmt::format("there is no {} {} by then; add its manifest", kind->name, id.text()));
  }
  return {kind, id};
}

Step ManifestReader::remove(const Field& reference) {
  const auto target = resolve(reference);
  const Kind* kind = target.first;
  const ObjectName& id = target.second;
  applied_.erase({kind->name, id});
  if (kind->owner) pods_ -= std::exchange(replicas_[id], 0);
  return {fmt::format("delete {} {}", kind->name, id.text()), [kind, id](World& world, Simulation& simulation) {
            if (kind->owner) {
              world.workloads.remove(id);
            } else if (kind->source == Source::Budgets) {
              world.budgets.remove(id);
            } else if (kind->source == Source::Priorities) {
              if (id.name == kubernetes::priority_config_name) world.set_priorities({});
              if (id.name == simulation.options().group_config_map.name) simulation.set_group_rules(std::nullopt);
            } else {
              world.objects.erase(kind->source, id);
            }
          }};
}

Step ManifestReader::scale(const Field& reference, const Field& replicas) {
  const auto target = resolve(reference);
  const Kind* kind = target.first;
  const ObjectName& id = target.second;
  if (!kind->owner || kind->owner == OwnerKind::None || kind->owner == OwnerKind::DaemonSet) {
    reference.refuse(fmt::format("a {} has no replicas; use apply or delete", kind->name));
  }
  if (!replicas.present()) replicas.refuse("this is missing; give the new number of pods");
  const int count = count_replicas(replicas, id);
  return {fmt::format("scale {} {} to {}", kind->name, id.text(), counted(count, "pod")),
          [id, count](World& world, Simulation&) { world.workloads.scale(id, count); }};
}

}  // namespace nodetide::simulated
