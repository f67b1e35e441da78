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

Json status_of(const WriteObjectStatus& write) {
  Json status{{"conditions", Json::array()}};
  for (const StatusCondition& each : write.conditions) {
    status["conditions"].push_back({{"type", each.type},
                                    {"status", each.status},
                                    {"reason", each.reason},
                                    {"message", each.message},
                                    {"lastTransitionTime", format_time(each.since)}});
  }
  for (const auto& [resource, amount] : write.used) status["used"]["resources"][resource] = format_amount(resource, amount);
  if (!write.buffer) return status;
  // In a merge patch, null takes a field away.
  const BufferStatus& buffer = *write.buffer;
  const bool has_template = !buffer.pod_template.empty();
  status["podTemplateRef"] = has_template ? Json{{"name", buffer.pod_template}} : Json();
  status["podTemplateGeneration"] = has_template ? Json(buffer.template_generation) : Json();
  status["replicas"] = buffer.replicas ? Json(*buffer.replicas) : Json();
  status["provisioningStrategy"] = buffer.strategy;
  return status;
}

// Without what belongs to one pod alone.
Json template_of_pod(const Json& pod) {
  Json spec = pod.value("spec", Json::object());
  for (const char* key : {"nodeName", "hostname", "ephemeralContainers"}) spec.erase(key);
  return {{"metadata", {{"labels", pod.value("/metadata/labels"_json_pointer, Json::object())}}}, {"spec", spec}};
}

}  // namespace

void patch_status(Client& client, const WriteObjectStatus& status, const CallGuard& call_guard) {
  const std::string path = path_of_object(status.source, status.object);
  const Json current = parse_json(client.call({.path = path}, call_guard));
  if (current.value("/metadata/uid"_json_pointer, "") != status.uid.value)
    throw CallError(CallFailure::NotFound, "its name now belongs to another object");
  Json merged = current.value("status", Json::object());
  merged.erase("used");
  merged.merge_patch(status_of(status));
  send_patch(client, path + "/status",
             {{{"op", "test"}, {"path", "/metadata/uid"}, {"value", status.uid.value}},
              {{"op", "add"}, {"path", "/status"}, {"value", merged}}},
             call_guard);
}

void write_pod_template(Client& client, const CopyPodTemplate& copy, const CallGuard& call_guard) {
  const std::string& namespace_name = copy.buffer.namespace_name;
  const Json original =
      parse_json(client.call({.path = path_of_object(copy.source, {namespace_name, copy.original})}, call_guard));
  const Json content =
      copy.source == Source::Pods ? template_of_pod(original) : original.value("/spec/template"_json_pointer, Json::object());
  const Json annotations{{copied_from_annotation, copy.mark}};
  const Json owner{{"apiVersion", api_version_of(Source::CapacityBuffers)},
                   {"kind", "CapacityBuffer"},
                   {"name", copy.buffer.name},
                   {"uid", copy.uid.value},
                   {"controller", true}};
  const Json metadata{{"name", copy.pod_template}, {"annotations", annotations}, {"ownerReferences", Json::array({owner})}};
  try {
    client.call({.method = "POST",
                 .path = path_of_kind(Source::PodTemplates, namespace_name),
                 .query = {{"fieldManager", "nodetide"}},
                 .body = dump_json({{"apiVersion", "v1"}, {"kind", "PodTemplate"}, {"metadata", metadata}, {"template", content}})},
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
