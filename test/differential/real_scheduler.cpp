#include "test/differential/real_scheduler.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "providers/kubernetes/decode.hpp"

namespace nodetide::test {
namespace {

const std::map<Source, std::string> compared_kinds{
    {Source::Namespaces, "namespaces"},
    {Source::Nodes, "nodes"},
    {Source::Pods, "pods"},
    {Source::Claims, "persistentvolumeclaims"},
    {Source::Volumes, "persistentvolumes"},
    {Source::StorageClasses, "storageclasses"},
    {Source::CsiNodes, "csinodes"},
    {Source::CsiDrivers, "csidrivers"},
    {Source::StorageCapacities, "csistoragecapacities"},
    {Source::VolumeAttachments, "volumeattachments"},
    {Source::DeviceClasses, "deviceclasses"},
    {Source::DeviceSlices, "resourceslices"},
    {Source::DeviceClaims, "resourceclaims"},
    {Source::DeviceClaimTemplates, "resourceclaimtemplates"},
};

std::string collection_of(Source source, const std::string& namespace_name = {}) {
  return fmt::format("{}/{}{}", traits_of(source).resource.api,
                     namespace_name.empty() ? "" : "namespaces/" + namespace_name + "/", compared_kinds.at(source));
}

std::string address_of(Source source, const ObjectName& id) {
  return collection_of(source, id.namespace_name) + "/" + id.name;
}

// The filters are the default ones. Off are what follows a failure, preemption above all, and the wait in which a pod
// with a missing device claim gets no answer.
constexpr std::string_view scheduler_configuration = R"({
  "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
  "leaderElection": {"leaderElect": false},
  "clientConnection": {"qps": 1000, "burst": 1000},
  "profiles": [{"plugins": {"preEnqueue": {"disabled": [{"name": "*"}]}, "postFilter": {"disabled": [{"name": "*"}]}}}],
  "extenders": [{"filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "60s"}]
})";

std::optional<std::string> scheduling_message(const Json& pod) {
  for (const Json& condition : pod.at("status").value("conditions", Json::array())) {
    if (condition.at("type") == "PodScheduled") return condition.value("message", "");
  }
  return std::nullopt;
}

void take_in(Cluster& cluster, const Object& object) {
  if (const auto* node = std::get_if<Shared<Node>>(&object)) cluster.put_node(*node);
  const auto* pod = std::get_if<Shared<Pod>>(&object);
  if (pod != nullptr && !(*pod)->node.empty()) cluster.add_pod((*pod)->node, *pod);
  cluster.put(object);
}

}  // namespace

RealScheduler::RealScheduler(std::vector<std::string> api_server_arguments) : plane_(std::move(api_server_arguments)) {
  Json configuration = parse_json(scheduler_configuration);
  configuration["clientConnection"]["kubeconfig"] = plane_.kubeconfig(User::Admin);
  configuration["extenders"][0]["urlPrefix"] = extender_.url();
  write_text(plane_.folder() / "scheduler.json", dump_json(configuration));
  // With no controller to empty them, namespaces cannot be deleted. Each world gives them new labels instead.
  for (const std::string& namespace_name : generated::namespace_names) {
    plane_.create(collection_of(Source::Namespaces), {{"metadata", {{"name", namespace_name}}}});
  }
  plane_.create("/apis/node.k8s.io/v1/runtimeclasses",
                {{"metadata", {{"name", generated::sandbox_class}}},
                 {"handler", "none"},
                 {"overhead", {{"podFixed", {{"cpu", "250m"}, {"memory", "512Mi"}}}}}});
}

std::string RealScheduler::version() { return plane_.get("/version").at("gitVersion"); }

void RealScheduler::create(const generated::Manifest& manifest) {
  const std::string address = address_of(manifest.source, manifest.id);
  Json body = parse_json(manifest.body);
  Json& metadata = body["metadata"];
  metadata["name"] = manifest.id.name;
  if (manifest.source == Source::Namespaces) {
    plane_.merge(address, body);
    return;
  }
  if (manifest.terminating) metadata["finalizers"] = Json::array({"example.com/hold"});
  if (!manifest.owner.empty()) {
    const Json owner = plane_.get(address_of(Source::Pods, {manifest.id.namespace_name, manifest.owner}));
    metadata["ownerReferences"][0] = {{"apiVersion", "v1"},
                                      {"kind", "Pod"},
                                      {"name", manifest.owner},
                                      {"uid", owner.at("metadata").at("uid")},
                                      {"controller", true}};
  }
  plane_.create(collection_of(manifest.source, manifest.id.namespace_name), body);
  if (!manifest.status.empty()) plane_.merge(address + "/status", {{"status", parse_json(manifest.status)}});
  if (manifest.terminating) plane_.remove(address);
}

Cluster RealScheduler::observe() {
  Cluster cluster;
  for (const auto& kind : compared_kinds) {
    const std::string collection = collection_of(kind.first);
    const Json items = plane_.items(collection);
    // The scheduler will list with resourceVersion=0, which a lagging cache may answer.
    if (!eventually([&] { return plane_.items(collection + "?resourceVersion=0") == items; })) {
      throw std::runtime_error("the API server's cache never caught up with " + collection);
    }
    for (const Json& item : items) {
      if (const auto observed = kubernetes::decode_object(kind.first, dump_json(item)))
        take_in(cluster, observed->object);
    }
  }
  return cluster;
}

SchedulerAnswer RealScheduler::await_answer(const ObjectName& probe, const Process& scheduler) {
  Json pod;
  std::optional<std::string> message;
  const bool answered = eventually(
      [&] {
        pod = plane_.get(address_of(Source::Pods, probe));
        message = scheduling_message(pod);
        return message.has_value();
      },
      2min);
  const auto observed = kubernetes::decode_object(Source::Pods, dump_json(pod));
  if (!answered || !message || !observed)
    throw std::runtime_error("no answer for " + probe.text() + "\n" + scheduler.output());
  return {std::get<Shared<Pod>>(observed->object), *message, dump_json(pod.at("spec")),
          message->starts_with("running ")};
}

// The copies name the probe's own claims. The scheduler knows those already, so its first answer is still final.
void RealScheduler::ask_node_by_node(SchedulerAnswer& answer, const Process& scheduler) {
  Json spec = parse_json(answer.spec);
  for (Json& use : spec["resourceClaims"]) {
    if (const std::string* own = answer.probe->own_claims.find(use.at("name").get<std::string>()))
      use = {{"name", use.at("name")}, {"resourceClaimName", *own}};
  }
  std::vector<ObjectName> copies(generated::node_count, answer.probe->id());
  for (int index = 0; ObjectName & copy : copies) {
    const std::string node = generated::node_name(index++);
    copy.name += "-on-" + node;
    spec["nodeSelector"] = {{hostname_label, node}};
    create({Source::Pods, copy, dump_json({{"spec", spec}})});
  }
  for (const ObjectName& copy : copies) answer.message += "\n" + await_answer(copy, scheduler).message;
}

void RealScheduler::clear(const generated::World& world) {
  std::set<std::string> collections;
  for (const generated::Manifest& manifest : world.manifests) {
    if (manifest.source != Source::Namespaces)
      collections.insert(collection_of(manifest.source, manifest.id.namespace_name));
    if (manifest.terminating)
      plane_.merge(address_of(manifest.source, manifest.id), {{"metadata", {{"finalizers", nullptr}}}});
  }
  for (const std::string& collection : collections) plane_.remove(collection);
}

Hearing RealScheduler::hear(const generated::World& world) {
  for (const generated::Manifest& manifest : world.manifests) create(manifest);
  Hearing hearing{observe()};
  {
    const Process scheduler(find_program("kube-scheduler").value_or("kube-scheduler"),
                            {"--config=" + (plane_.folder() / "scheduler.json").string(), "--secure-port=0",
                             "--feature-gates=" + world.gates},
                            plane_.folder() / "kube-scheduler.log");
    for (const ObjectName& probe : world.probes) hearing.answers.push_back(await_answer(probe, scheduler));
    for (SchedulerAnswer& answer : hearing.answers) {
      if (answer.aborted) ask_node_by_node(answer, scheduler);
    }
  }
  clear(world);
  return hearing;
}

}  // namespace nodetide::test
