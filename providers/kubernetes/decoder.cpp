#include "providers/kubernetes/decoder.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "messages/model/text.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "providers/kubernetes/splitter.hpp"

namespace nodetide::kubernetes {
namespace {

constexpr std::string_view storage_api = "/apis/storage.k8s.io/v1";
constexpr auto collections = std::to_array<std::pair<Source, Collection>>({
    {Source::Pods, {"Pod", "/api/v1", "pods", true}},
    {Source::Nodes, {"Node", "/api/v1", "nodes"}},
    {Source::Namespaces, {"Namespace", "/api/v1", "namespaces"}},
    {Source::DaemonSets, {"DaemonSet", "/apis/apps/v1", "daemonsets", true}},
    {Source::ReplicaSets, {"ReplicaSet", "/apis/apps/v1", "replicasets", true}},
    {Source::ReplicationControllers, {"ReplicationController", "/api/v1", "replicationcontrollers", true}},
    {Source::StatefulSets, {"StatefulSet", "/apis/apps/v1", "statefulsets", true}},
    {Source::Jobs, {"Job", "/apis/batch/v1", "jobs", true}},
    {Source::Budgets, {"PodDisruptionBudget", "/apis/policy/v1", "poddisruptionbudgets", true}},
    {Source::Claims, {"PersistentVolumeClaim", "/api/v1", "persistentvolumeclaims", true}},
    {Source::Volumes, {"PersistentVolume", "/api/v1", "persistentvolumes"}},
    {Source::StorageClasses, {"StorageClass", storage_api, "storageclasses"}},
    {Source::CsiNodes, {"CSINode", storage_api, "csinodes"}},
    {Source::CsiDrivers, {"CSIDriver", storage_api, "csidrivers"}},
    {Source::StorageCapacities, {"CSIStorageCapacity", storage_api, "csistoragecapacities", true}},
    {Source::VolumeAttachments, {"VolumeAttachment", storage_api, "volumeattachments"}},
    {Source::Priorities, {"ConfigMap", "/api/v1", "configmaps", true}},
    {Source::SavedState, {"ConfigMap", "/api/v1", "configmaps", true}},
});
static_assert(collections.size() + 1 == source_count, "every source but Groups needs a collection");

void refuse_fault(const std::string& fault) {
  if (!fault.empty()) throw InputError(fault);
}

}  // namespace

const Collection& collection_of(Source source) {
  for (const auto& [candidate, collection] : collections) {
    if (candidate == source) return collection;
  }
  throw std::logic_error("groups come from the provider");
}

ObjectName Decoder::name_in(const Metadata& metadata) const {
  if (metadata.name.empty()) throw InputError("metadata.name is missing");
  return {std::string(collection_of(source_).namespaced ? metadata.space : ""), std::string(metadata.name)};
}

ObjectName Decoder::identify(std::string_view json) {
  Metadata metadata;
  try {
    // Faults elsewhere do not matter to the name.
    std::ignore = reader_.read_padded(json, [&](JsonValue root) { read_object(root, metadata, {}); });
    return name_in(metadata);
  } catch (const InputError&) {
    return {};
  }
}

// They are about half of a pod's text, and their end is found sooner than they are parsed.
std::string_view Decoder::without_managed_fields(std::string_view json) {
  constexpr std::string_view opening = R"(,"managedFields":[)";
  const void* found = json.empty() ? nullptr : memmem(json.data(), json.size(), opening.data(), opening.size());
  if (found == nullptr) return json;
  const std::string_view before(json.begin(), static_cast<const char*>(found));
  const std::string_view list = json.substr(before.size() + opening.size() - 1);
  const std::size_t size = BracketScanner().scan(list);
  if (size == std::string_view::npos) return json;
  shortened_.assign(before).append(list.substr(size)).append(json_padding, ' ');
  return std::string_view(shortened_).substr(0, shortened_.size() - json_padding);
}

Decoded Decoder::decode(std::string_view json) {
  json = without_managed_fields(json);
  Decoded decoded;
  try {
    if (source_ == Source::Pods) {
      decode_pod(json, decoded);
    } else if (source_ == Source::Priorities || source_ == Source::SavedState) {
      decode_config(json, decoded);
    } else {
      decode_other(json, decoded);
    }
  } catch (const InputError& error) {
    decoded.problem = error.what();
  }
  return decoded;
}

void Decoder::decode_pod(std::string_view json, Decoded& decoded) {
  PodDraft draft;
  const std::string fault = reader_.read_padded(json, [&](JsonValue root) { draft.read(root); });
  decoded.name = name_in(draft.metadata());
  if (draft.ended()) return;
  decoded.object = share(draft.finish_pod(fault, shapes_));
  decoded.warnings = std::move(draft.metadata().warnings);
}

void Decoder::decode_config(std::string_view json, Decoded& decoded) {
  Metadata metadata;
  Labels data;
  const auto top = [&](std::string_view key, JsonValue value) {
    if (key == "data") data = read_labels(value);
  };
  const std::string fault =
      reader_.read_padded(json, [&](JsonValue root) { read_object(root, metadata, {.top = top}); });
  decoded.name = name_in(metadata);
  refuse_fault(fault);
  if (source_ == Source::SavedState) {
    data.erase("status");
    decoded.object = share(SavedState{Uid(std::string(metadata.uid)), std::move(data)});
    return;
  }
  const std::string* priorities = data.find("priorities");
  if (priorities == nullptr) throw InputError("the key priorities is missing");
  decoded.object = share(parse_priorities(*priorities));
}

template <class Read>
void Decoder::decode_with(std::string_view json, Decoded& decoded, const Read& read) {
  Metadata metadata;
  std::invoke_result_t<Read, JsonValue, Metadata&> object;
  const std::string fault = reader_.read_padded(json, [&](JsonValue root) { object = read(root, metadata); });
  decoded.name = name_in(metadata);
  if constexpr (std::is_same_v<decltype(object), Node>) {
    object.name.value = decoded.name.name;
    if (!fault.empty()) object.doubt = Impediment(fault);
  } else {
    refuse_fault(fault);
    object.id = decoded.name;
  }
  decoded.object = share(std::move(object));
  decoded.warnings = std::move(metadata.warnings);
}

void Decoder::decode_other(std::string_view json, Decoded& decoded) {
  const auto when = [&](Source source, const auto& read) {
    if (source_ == source) decode_with(json, decoded, read);
  };
  const auto controller = [](OwnerKind kind) {
    return [kind](JsonValue root, Metadata& metadata) { return read_controller(root, metadata, kind); };
  };
  when(Source::Nodes, &read_node);
  when(Source::Namespaces, &read_namespace);
  when(Source::DaemonSets, &read_daemon_set);
  when(Source::ReplicaSets, controller(OwnerKind::ReplicaSet));
  when(Source::ReplicationControllers, controller(OwnerKind::ReplicationController));
  when(Source::StatefulSets, controller(OwnerKind::StatefulSet));
  when(Source::Jobs, controller(OwnerKind::Job));
  when(Source::Budgets, &read_budget);
  when(Source::Claims, &read_claim);
  when(Source::Volumes, &read_volume);
  when(Source::StorageClasses, &read_storage_class);
  when(Source::CsiNodes, &read_csi_node);
  when(Source::CsiDrivers, &read_csi_driver);
  when(Source::StorageCapacities, &read_storage_capacity);
  when(Source::VolumeAttachments, &read_volume_attachment);
}

std::optional<Observed> decode_object(Source source, std::string_view json) {
  const std::string padded = std::string(json) + std::string(json_padding, ' ');
  Decoded decoded = Decoder(source).decode(std::string_view(padded).substr(0, json.size()));
  if (!decoded.problem.empty()) {
    const std::string name = decoded.name.name.empty() ? "" : " " + decoded.name.text();
    throw InputError(fmt::format("{}{}: {}", collection_of(source).kind, name, decoded.problem));
  }
  if (!decoded.object) return std::nullopt;
  return Observed{source, std::move(decoded.name), *std::move(decoded.object)};
}

PodShape decode_template(std::string_view json, const std::string& space, const Owner& owner) {
  JsonReader reader;
  PodDraft draft;
  refuse_fault(reader.read(json, [&](JsonValue root) { draft.read(root); }));
  return draft.finish_template(space, owner);
}

}  // namespace nodetide::kubernetes
