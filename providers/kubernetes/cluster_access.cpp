#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "messages/codec/digest.hpp"
#include "messages/codec/json.hpp"
#include "providers/kubernetes/capacity_writes.hpp"
#include "providers/kubernetes/cluster.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/decoder.hpp"
#include "providers/kubernetes/marks.hpp"
#include "providers/kubernetes/paths.hpp"

namespace nodetide::kubernetes {
namespace {

constexpr std::string_view core_api = "/api/v1";

std::string core_path(std::string_view plural, const ObjectName& object) {
  return collection_path(core_api, object.namespace_name, plural) + "/" + path_segment(object.name);
}

std::string deployment_path(const ObjectName& name) {
  return collection_path(apps_api, name.namespace_name, "deployments") + "/" + path_segment(name.name);
}

// A reply that makes no sense must fail the call, and never pass for an empty answer.
template <class Work>
auto understanding(std::string_view subject, const Work& work) {
  const auto failure = [&](const std::exception& error) {
    return CallError(CallFailure::Rejected,
                     fmt::format("the API server's answer about {} cannot be used: {}", subject, error.what()));
  };
  try {
    return work();
  } catch (const InputError& error) {
    throw failure(error);
  } catch (const Json::exception& error) {
    throw failure(error);
  }
}

// Without its version, a PUT would overwrite whatever changed since the read.
Json parse_for_update(std::string_view text) {
  Json object = parse_json(text);
  if (object.value("/metadata/resourceVersion"_json_pointer, "").empty()) throw InputError("it has no resourceVersion");
  return object;
}

// A cordon that another field manager also owns is not Cluster Autoscaler's.
bool only_upstream_cordoned(const Json& node) {
  bool upstream = false;
  for (const Json& entry : node.value("/metadata/managedFields"_json_pointer, Json::array())) {
    if (!entry.contains("/fieldsV1/f:spec/f:unschedulable"_json_pointer)) continue;
    if (!entry.value("manager", "").starts_with("cluster-autoscaler")) return false;
    upstream = true;
  }
  return upstream;
}

void set_annotation(Json& object, std::string_view key, const std::optional<std::string>& text) {
  Json& annotations = object["metadata"]["annotations"];
  if (text) {
    annotations[std::string(key)] = *text;
  } else if (annotations.is_object()) {
    annotations.erase(std::string(key));
  }
}

// Replaces the node's taints that have this key with those of `wanted`.
void copy_taint(Json& node, std::string_view key, const Node& wanted) {
  Json taints = Json::array();
  for (Json& taint : node["spec"]["taints"]) {
    if (taint.value("key", "") != key) taints.push_back(std::move(taint));
  }
  for (const Taint& taint : wanted.taints) {
    if (taint.key == key) taints.push_back({{"key", key}, {"value", taint.value}, {"effect", name_of(taint.effect)}});
  }
  node["spec"]["taints"] = std::move(taints);
}

// Touches only the marks that differ, so that one which could not be read stays as it is.
void edit_marks(Json& node, const NodeMarks& before, const NodeMarks& marks) {
  Node wanted;
  apply_marks(wanted, marks);
  if (marks.candidate_taint != before.candidate_taint) copy_taint(node, candidate_taint_key, wanted);
  if (marks.deletion_taint != before.deletion_taint) copy_taint(node, deletion_taint_key, wanted);
  if (marks.idle_since != before.idle_since) {
    set_annotation(node, idle_annotation,
                   marks.idle_since ? std::optional(format_idle_mark(*marks.idle_since)) : std::nullopt);
  }
  if (marks.intent != before.intent) {
    set_annotation(node, removal_annotation,
                   marks.intent ? std::optional(format_removal_mark(*marks.intent)) : std::nullopt);
  }
  if (marks.cordoned != before.cordoned) node["spec"]["unschedulable"] = marks.cordoned;
}

// A DNS subdomain, whatever the object is called.
std::string event_name(std::string_view object, Digest unique) {
  constexpr std::size_t longest_stem = 200;
  std::string stem;
  for (const char c : object.substr(0, longest_stem)) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      stem += c;
    } else if (!stem.empty()) {
      stem += '-';
    }
  }
  stem.erase(stem.find_last_not_of('-') + 1);
  return fmt::format("{}.{:016x}", stem.empty() ? "nodetide" : stem, unique.value);
}

class ApiClusterAccess final : public ClusterAccess {
 public:
  ApiClusterAccess(Client& client, ObjectName status) : client_(client), status_(std::move(status)) {}

  std::optional<NodeReading> read_node(const NodeName& name, const CallGuard& call_guard) override {
    std::optional<std::string> text = get(core_path("nodes", {.name = name.value}), call_guard);
    if (!text) return std::nullopt;
    return understanding("node " + name.value, [&] {
      const std::optional<Observed> observed = decode_object(Source::Nodes, *text);
      if (!observed || observed->name.name != name.value) throw InputError("it describes another object");
      NodeReading reading{*std::get<Shared<Node>>(observed->object)};
      reading.cordoned_by_upstream = reading.node.marks.cordoned && only_upstream_cordoned(parse_json(*text));
      reading.original = std::move(*text);
      return reading;
    });
  }

  std::vector<Pod> read_pods(const NodeName& node, const CallGuard& call_guard) override {
    std::vector<Pod> pods;
    Decoder decoder(Source::Pods);
    const std::string selector = fmt::format("{},{}", field_equals("spec.nodeName", node.value), pods_not_ended);
    list("pods", {{"fieldSelector", selector}}, call_guard, [&](OnDemandJson item) {
      const Decoded decoded = decoder.decode(item.object_text());
      if (!decoded.problem.empty()) throw InputError(decoded.problem);
      if (decoded.object) pods.push_back(*std::get<Shared<Pod>>(*decoded.object));
    });
    return pods;
  }

  bool has_node(const std::string& key, const CallGuard& call_guard) override {
    bool found = false;
    list("nodes", {}, call_guard, [&](OnDemandJson item) {
      item.member("spec", [&](OnDemandJson spec) { found = found || node_key(spec.text_at("providerID")) == key; });
    });
    return found;
  }

  void write_marks(const NodeReading& reading, const NodeMarks& marks, const CallGuard& call_guard) override {
    const std::string& name = reading.node.name.value;
    understanding("node " + name, [&] {
      Json node = parse_for_update(reading.original);
      edit_marks(node, reading.node.marks, marks);
      send("PUT", core_path("nodes", {.name = name}), node, call_guard);
    });
  }

  void evict(const Eviction& eviction, const CallGuard& call_guard) override {
    const ObjectName& pod = eviction.pod.id;
    const Json options{{"gracePeriodSeconds", std::chrono::ceil<std::chrono::seconds>(eviction.grace).count()},
                       {"preconditions", {{"uid", eviction.pod.uid.value}}}};
    send("POST", core_path("pods", pod) + "/eviction",
         {{"apiVersion", "policy/v1"},
          {"kind", "Eviction"},
          {"metadata", {{"namespace", pod.namespace_name}, {"name", pod.name}}},
          {"deleteOptions", options}},
         call_guard);
  }

  std::optional<DeploymentReading> read_deployment(const ObjectName& name, const CallGuard& call_guard) override {
    const std::optional<std::string> text = get(deployment_path(name), call_guard);
    if (!text) return std::nullopt;
    return understanding("Deployment " + name.text(), [&] {
      const std::optional<Observed> observed = decode_object(Source::Deployments, *text);
      if (!observed || observed->name != name) throw InputError("it describes another object");
      return DeploymentReading{*std::get<Shared<Deployment>>(observed->object),
                               parse_for_update(*text).value("/metadata/resourceVersion"_json_pointer, "")};
    });
  }

  // GitOps tools strip what kubectl's field managers wrote, and would roll the Deployment again. They leave this alone.
  void restart_deployment(const DeploymentReading& reading, const Uid& pod, const CallGuard& call_guard) override {
    Json patch;
    patch["metadata"]["resourceVersion"] = reading.version;
    set_annotation(patch["spec"]["template"], surge_annotation, pod.value);
    client_.call({.method = "PATCH",
                  .path = deployment_path(reading.deployment.id),
                  .query = {{"fieldManager", "nodetide"}},
                  .body = dump_json(patch),
                  .content_type = "application/merge-patch+json"},
                 call_guard);
  }

  void write_status(const WriteStatus& status, const CallGuard& call_guard) override {
    const std::string path = core_path("configmaps", status_);
    const std::optional<std::string> existing = get(path, call_guard);
    understanding("ConfigMap " + status_.text(), [&] {
      Json config = existing ? parse_for_update(*existing)
                             : Json{{"apiVersion", "v1"},
                                    {"kind", "ConfigMap"},
                                    {"metadata", {{"namespace", status_.namespace_name}, {"name", status_.name}}}};
      set_annotation(config, "cluster-autoscaler.kubernetes.io/last-updated", status.last_updated);
      Json& data = config["data"] = Json::object();
      for (const auto& [key, value] : status.data) data[key] = value;
      send(existing ? "PUT" : "POST", existing ? path : collection_path(core_api, status_.namespace_name, "configmaps"),
           config, call_guard);
    });
  }

  void write_object_status(const WriteObjectStatus& status, const CallGuard& call_guard) override {
    understanding(status.object.text(), [&] { patch_status(client_, status, call_guard); });
  }

  void copy_pod_template(const CopyPodTemplate& copy, const CallGuard& call_guard) override {
    understanding(copy.original, [&] { write_pod_template(client_, copy, call_guard); });
  }

  void write_event(const WriteEvent& event, const CallGuard& call_guard) override {
    const auto* const traits =
        std::ranges::find(source_table, event.kind, [](const SourceTraits& each) { return each.resource.kind; });
    const std::string namespace_name = event.object.namespace_name.empty() ? "default" : event.object.namespace_name;
    const std::string time = format_time(event.time);
    const std::string name = event_name(event.object.name, digest_of(event, events_written_++));
    send("POST", collection_path(core_api, namespace_name, "events"),
         {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", {{"namespace", namespace_name}, {"name", name}}},
          {"involvedObject",
           {{"apiVersion", traits != source_table.end() ? api_version_of(traits->source) : "v1"},
            {"kind", event.kind},
            {"namespace", event.object.namespace_name},
            {"name", event.object.name},
            {"uid", event.uid.value}}},
          {"type", event.warning ? "Warning" : "Normal"},
          {"reason", event.reason},
          {"message", event.message},
          {"source", {{"component", "cluster-autoscaler"}}},
          {"reportingComponent", "cluster-autoscaler"},
          {"firstTimestamp", time},
          {"lastTimestamp", time},
          {"count", 1}},
         call_guard);
  }

 private:
  // Reads name no resourceVersion, which makes them consistent.
  std::optional<std::string> get(const std::string& path, const CallGuard& call_guard) {
    try {
      return client_.call({.path = path}, call_guard);
    } catch (const CallError& error) {
      if (error.failure() != CallFailure::NotFound) throw;
      return std::nullopt;
    }
  }

  // The field manager name later distinguishes nodetide's cordons from Cluster Autoscaler's.
  void send(const char* method, const std::string& path, const Json& body, const CallGuard& call_guard) {
    client_.call({.method = method, .path = path, .query = {{"fieldManager", "nodetide"}}, .body = dump_json(body)},
                 call_guard);
  }

  void list(std::string_view plural, Query selectors, const CallGuard& call_guard, Visit<OnDemandJson> visit) {
    selectors.emplace_back("limit", "500");
    JsonReader reader;
    std::string token;
    do {
      Request request{.path = collection_path(core_api, "", plural), .query = selectors};
      if (!token.empty()) request.query.emplace_back("continue", token);
      const std::string page = client_.call(request, call_guard);
      token = understanding(plural, [&] { return read_page(reader, page, token, visit); });
    } while (!token.empty());
  }

  // Returns the token for the next page.
  static std::string read_page(JsonReader& reader, std::string_view page, const std::string& token,
                               Visit<OnDemandJson> visit) {
    std::string next;
    bool is_list = false;
    const auto read_member = [&](std::string_view key, OnDemandJson value) {
      if (key == "metadata") next = value.text_at("continue");
      if (key == "items") value.elements(visit);
      is_list = is_list || key == "items" || (key == "kind" && value.text().ends_with("List"));
    };
    const std::string fault = reader.read(page, [&](OnDemandJson root) { root.members(read_member); });
    if (!fault.empty()) throw InputError(fault);
    if (!is_list) throw InputError("it is not a list");
    if (!next.empty() && next == token) throw InputError("its pages repeat");
    return next;
  }

  Client& client_;
  ObjectName status_;
  std::atomic<std::uint64_t> events_written_ = 0;
};

}  // namespace

std::unique_ptr<ClusterAccess> make_cluster_access(Client& client, const Settings& settings) {
  return std::make_unique<ApiClusterAccess>(client, settings.report.status);
}

}  // namespace nodetide::kubernetes
