#include "providers/kubernetes/capacity_writes.hpp"

#include "messages/codec/json.hpp"
#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/paths.hpp"

namespace nodetide::kubernetes {
namespace {

std::string path_of_kind(Source source, const std::string& namespace_name) {
  const ApiResource& resource = traits_of(source).resource;
  return collection_path(resource.api, namespace_name, resource.plural);
}

std::string path_of_object(Source source, const ObjectName& object) {
  return path_of_kind(source, object.namespace_name) + "/" + path_segment(object.name);
}

void send_patch(Client& client, const std::string& path, const Json& patch, const CallGuard& call_guard) {
  client.call({.method = "PATCH",
               .path = path,
               .query = {{"fieldManager", "nodetide"}},
               .body = dump_json(patch),
               .content_type = "application/json-patch+json"},
              call_guard);
}

// Other controllers' conditions stay as they are, also those that came after the core's last look.
void put_condition(const StatusCondition& condition, Json& conditions) {
  const Json wanted{{"type", condition.type},
                    {"status", condition.status},
                    {"reason", condition.reason},
                    {"message", condition.message},
                    {"lastTransitionTime", format_time(condition.since)}};
  for (Json& present : conditions) {
    if (present.value("type", "") != condition.type) continue;
    const StatusCondition read{condition.type, present.value("status", ""), present.value("reason", ""),
                               present.value("message", ""),
                               parse_time(present.value("lastTransitionTime", "")).value_or(Time{})};
    if (read != condition) present = wanted;
    return;
  }
  conditions.push_back(wanted);
}

Json status_after(const WriteObjectStatus& write, Json status) {
  for (const StatusCondition& condition : write.conditions) put_condition(condition, status["conditions"]);
  if (write.source == Source::CapacityQuotas) status.erase("used");
  for (const auto& [resource, amount] : write.used)
    status["used"]["resources"][resource] = format_amount(resource, amount);
  if (!write.buffer) return status;
  const BufferStatus& buffer = *write.buffer;
  for (const char* key : {"podTemplateRef", "podTemplateGeneration", "replicas"}) status.erase(key);
  if (!buffer.pod_template.empty()) {
    status["podTemplateRef"]["name"] = buffer.pod_template;
    status["podTemplateGeneration"] = buffer.template_generation;
  }
  if (buffer.replicas) status["replicas"] = *buffer.replicas;
  status["provisioningStrategy"] = buffer.strategy;
  return status;
}

// Without what belongs to one pod alone.
Json template_of_pod(const Json& pod) {
  Json spec = pod.value("spec", Json::object());
  for (const char* key : {"nodeName", "hostname", "ephemeralContainers"}) spec.erase(key);
  return {{"metadata", {{"labels", pod.value("/metadata/labels"_json_pointer, Json::object())}}}, {"spec", spec}};
}

// A StatefulSet's template mounts volumes that only its pods have, and would be refused without them.
Json template_of_controller(const Json& controller) {
  Json content = controller.value("/spec/template"_json_pointer, Json::object());
  for (const Json& claim : controller.value("/spec/volumeClaimTemplates"_json_pointer, Json::array())) {
    Json volume{{"name", claim.at("metadata").at("name")}};
    volume["ephemeral"]["volumeClaimTemplate"]["spec"] = claim.at("spec");
    Json volumes = Json::array({volume});
    for (Json& other : content["spec"]["volumes"]) {
      if (other.at("name") != volume.at("name")) volumes.push_back(std::move(other));
    }
    content["spec"]["volumes"] = std::move(volumes);
  }
  return content;
}

// The version makes the write fail if the object has changed since the read.
void patch_status_once(Client& client, const WriteObjectStatus& status, const CallGuard& call_guard) {
  const std::string path = path_of_object(status.source, status.object);
  const Json current = parse_json(client.call({.path = path}, call_guard));
  if (current.value("/metadata/uid"_json_pointer, "") != status.uid.value)
    throw CallError(CallFailure::NotFound, "its name now belongs to another object");
  const Json& version = current.at("metadata").at("resourceVersion");
  const Json wanted = status_after(status, current.value("status", Json::object()));
  send_patch(client, path + "/status",
             {{{"op", "replace"}, {"path", "/metadata/resourceVersion"}, {"value", version}},
              {{"op", "add"}, {"path", "/status"}, {"value", wanted}}},
             call_guard);
}

}  // namespace

void patch_status(Client& client, const WriteObjectStatus& status, const CallGuard& call_guard) {
  if (status.source != Source::CapacityBuffers && status.source != Source::ProvisioningRequests &&
      status.source != Source::CapacityQuotas)
    throw CallError(CallFailure::Rejected, "nodetide does not write the status of this kind");
  try {
    patch_status_once(client, status, call_guard);
  } catch (const CallError& error) {
    if (error.failure() != CallFailure::Conflict) throw;
    patch_status_once(client, status, call_guard);
  }
}

void write_pod_template(Client& client, const CopyPodTemplate& copy, const CallGuard& call_guard) {
  if (copy.source != Source::Pods && traits_of(copy.source).owner == OwnerKind::None)
    throw CallError(CallFailure::Rejected, "this kind has no pod template");
  const std::string& namespace_name = copy.buffer.namespace_name;
  const Json original =
      parse_json(client.call({.path = path_of_object(copy.source, {namespace_name, copy.original})}, call_guard));
  const Json content = copy.source == Source::Pods ? template_of_pod(original) : template_of_controller(original);
  const Json annotations{{copied_from_annotation, copy.mark}};
  // With blockOwnerDeletion, the role would also need the buffer's finalizers.
  const Json owner{{"apiVersion", api_version_of(Source::CapacityBuffers)},
                   {"kind", "CapacityBuffer"},
                   {"name", copy.buffer.name},
                   {"uid", copy.uid.value},
                   {"controller", true}};
  const Json metadata{
      {"name", copy.pod_template}, {"annotations", annotations}, {"ownerReferences", Json::array({owner})}};
  try {
    client.call({.method = "POST",
                 .path = path_of_kind(Source::PodTemplates, namespace_name),
                 .query = {{"fieldManager", "nodetide"}},
                 .body = dump_json(
                     {{"apiVersion", "v1"}, {"kind", "PodTemplate"}, {"metadata", metadata}, {"template", content}})},
                call_guard);
  } catch (const CallError& error) {
    if (error.failure() != CallFailure::Conflict) throw;
    // One of that name that is not this buffer's is left as it is.
    send_patch(client, path_of_object(Source::PodTemplates, {namespace_name, copy.pod_template}),
               {{{"op", "test"}, {"path", "/metadata/ownerReferences/0/uid"}, {"value", copy.uid.value}},
                {{"op", "add"}, {"path", "/metadata/annotations"}, {"value", annotations}},
                {{"op", "add"}, {"path", "/template"}, {"value", content}}},
               call_guard);
  }
}

}  // namespace nodetide::kubernetes
