#include "planning/capacity/buffers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "messages/codec/digest.hpp"
#include "messages/model/sorting.hpp"
#include "messages/model/text.hpp"
#include "planning/capacity/foreseen.hpp"
#include "planning/capacity/scalables.hpp"

namespace nodetide {
namespace {

constexpr std::string_view ready_condition = "ReadyForProvisioning";
constexpr std::string_view quota_condition = "LimitedByQuotas";

// What one pod takes of an entry of a ResourceQuota.
std::int64_t charged(std::string_view entry, const Resources& requests, const Resources& limits) {
  if (entry == "count/pods") return 1;
  if (entry.starts_with("limits.")) return limits.get(entry.substr(entry.find('.') + 1));
  return requests.get(entry.starts_with("requests.") ? entry.substr(entry.find('.') + 1) : entry);
}

class BufferSizer {
 public:
  BufferSizer(const Snapshot& snapshot, const Settings& settings)
      : capacity_(snapshot.capacity), settings_(settings), scalables_(snapshot) {}

  SizedBuffer size(const CapacityBuffer& buffer) {
    SizedBuffer sized{.buffer = &buffer, .problem = buffer.problem};
    if (!sized.problem) sized.problem = settings_.capacity.buffer_controller ? by_spec(sized) : by_status(sized);
    if (!sized.problem && sized.shape->unsupported)
      sized.problem = Impediment("its pod is not understood: " + sized.shape->unsupported.why());
    if (sized.problem) return {.buffer = &buffer, .problem = sized.problem, .copy = sized.copy};
    sized.shape = spare_shape(*sized.shape, "CapacityBuffer " + buffer.id.name, settings_);
    return sized;
  }

 private:
  Impediment use_template(SizedBuffer& sized, const std::string& name) const {
    const Shared<PodTemplate>* found = capacity_.pod_templates.find({sized.buffer->id.namespace_name, name});
    if (found == nullptr) return Impediment{fmt::format("PodTemplate {} does not exist", name)};
    if ((*found)->problem)
      return Impediment{fmt::format("PodTemplate {} is not understood: {}", name, (*found)->problem.why())};
    sized.pod_template = found->get();
    sized.shape = (*found)->shape;
    return {};
  }

  Impediment by_status(SizedBuffer& sized) const {
    const CapacityBuffer& buffer = *sized.buffer;
    if (!is_true(buffer.conditions, ready_condition))
      return Impediment{"no controller has marked it ready; add --capacity-buffer-controller-enabled"};
    sized.pods = std::clamp(buffer.status.replicas.value_or(0), 0, most_foreseen_pods);
    return use_template(sized, buffer.status.pod_template);
  }

  // A live pod is the best guide, since it has been through every webhook.
  Impediment use_workload(SizedBuffer& sized, const Scalables::Workload& workload) const {
    const CapacityBuffer& buffer = *sized.buffer;
    CopyPodTemplate copy{buffer.id, buffer.uid, "capacitybuffer-" + buffer.id.name + "-pod-template"};
    const Impediment lack = use_template(sized, copy.pod_template);
    if (workload.pod) {
      sized.shape = workload.pod->shape;
      copy.original = workload.pod->name;
      copy.mark = fmt::format("{}/{:x}", sized.shape->owner.name, digest_of(sized.shape->requests).value);
    } else {
      copy.source = source_of(workload.controller->kind).value_or(Source::ReplicaSets);
      copy.original = workload.controller->id.name;
      copy.mark = copy.original + "/";
    }
    if (lack || !sized.pod_template->copied_from.starts_with(copy.mark)) sized.copy = std::move(copy);
    return sized.shape ? Impediment() : Impediment("its workload has no pod, and its template has yet to be copied");
  }

  Impediment by_spec(SizedBuffer& sized) {
    const CapacityBuffer& buffer = *sized.buffer;
    // Negative while nothing has said.
    std::int64_t pods = buffer.replicas.value_or(-1);
    if (buffer.scalable.empty() == buffer.pod_template.empty())
      return Impediment{"give either podTemplateRef or scalableRef"};
    if (buffer.scalable.empty()) {
      if (Impediment lack = use_template(sized, buffer.pod_template)) return lack;
    } else {
      const auto workload = scalables_.find(buffer.scalable_kind, {buffer.id.namespace_name, buffer.scalable});
      if (!workload) return Impediment{fmt::format("{} {} was not found", buffer.scalable_kind, buffer.scalable)};
      if (Impediment lack = use_workload(sized, *workload)) return lack;
      if (buffer.percentage) pods = std::max(pods, (std::int64_t{workload->replicas} * *buffer.percentage + 99) / 100);
    }
    for (const auto& [resource, limit] : buffer.limits) {
      if (const std::int64_t each = sized.shape->requests.get(resource); each > 0)
        pods = pods < 0 ? limit / each : std::min(pods, limit / each);
    }
    if (pods < 0)
      return Impediment{"give replicas, a percentage of a workload, or limits on a resource that its pod requests"};
    sized.pods = static_cast<int>(std::min<std::int64_t>(pods, most_foreseen_pods));
    apply_quotas(sized);
    return {};
  }

  // The buffers of a namespace share what its quotas have left.
  void apply_quotas(SizedBuffer& sized) {
    const std::string& namespace_name = sized.buffer->id.namespace_name;
    const Resources limits = sized.pod_template != nullptr ? sized.pod_template->limits : Resources();
    std::vector<std::pair<std::int64_t*, std::int64_t>> charges;
    const auto& quotas = capacity_.namespace_quotas;
    for (auto at = quotas.lower_bound({namespace_name, ""});
         at != quotas.end() && at->first.namespace_name == namespace_name; ++at) {
      for (const auto& [entry, at_first] : at->second->left) {
        const std::int64_t each = charged(entry, sized.shape->requests, limits);
        if (each <= 0) continue;
        std::int64_t& left = left_.try_emplace({at->first, entry}, std::max<std::int64_t>(at_first, 0)).first->second;
        charges.emplace_back(&left, each);
        if (left / each >= sized.pods) continue;
        sized.pods = static_cast<int>(left / each);
        sized.limited_by = at->first.name;
      }
    }
    for (const auto& [left, each] : charges) *left -= each * sized.pods;
  }

  const CapacityObjects& capacity_;
  const Settings& settings_;
  Scalables scalables_;
  std::map<std::pair<ObjectName, std::string>, std::int64_t> left_;
};

// So a buffer that asks for too much harms no smaller one.
void refuse_the_largest(std::vector<SizedBuffer>& buffers) {
  std::vector<SizedBuffer*> by_size;
  by_size.reserve(buffers.size());
  for (SizedBuffer& sized : buffers) by_size.push_back(&sized);
  stable_sort_by(by_size, [](const SizedBuffer* sized) { return sized->pods; });
  std::int64_t pods = 0;
  for (SizedBuffer* sized : by_size) {
    pods += sized->pods;
    if (pods <= most_foreseen_in_all) continue;
    sized->pods = 0;
    sized->problem = Impediment(
        fmt::format("all buffers together may have {} pods; ask for fewer and larger ones", most_foreseen_in_all));
  }
}

void note_size(const SizedBuffer& sized, WriteObjectStatus& write, Time now) {
  BufferStatus& status = write.buffer.emplace(BufferStatus{.strategy = std::string(active_capacity)});
  if (sized.problem) {
    set_condition(write.conditions, ready_condition, false, "error", sized.problem.why(), now);
    return;
  }
  status.replicas = sized.pods;
  if (sized.pod_template != nullptr) {
    status.pod_template = sized.pod_template->id.name;
    status.template_generation = sized.pod_template->generation;
  }
  set_condition(write.conditions, ready_condition, true, "AttributesSetSuccessfully", "ready", now);
  const bool limited = !sized.limited_by.empty();
  if (!limited && find_condition(write.conditions, quota_condition) == nullptr) return;
  set_condition(write.conditions, quota_condition, limited, "ResourceQuotasAllocated",
                limited
                    ? fmt::format("ResourceQuota {} leaves room for {}", sized.limited_by, counted(sized.pods, "pod"))
                    : "no quota limits it",
                now);
}

}  // namespace

std::vector<SizedBuffer> size_buffers(const Snapshot& snapshot, const Settings& settings) {
  std::vector<SizedBuffer> sized;
  if (!settings.capacity.buffer_controller && !settings.capacity.buffer_injection) return sized;
  BufferSizer sizer(snapshot, settings);
  for (const auto& [id, buffer] : snapshot.capacity.buffers) {
    if (buffer->strategy == active_capacity) sized.push_back(sizer.size(*buffer));
  }
  refuse_the_largest(sized);
  return sized;
}

std::optional<WriteObjectStatus> buffer_status(const SizedBuffer& sized, const Settings& settings, Time now) {
  const CapacityBuffer& buffer = *sized.buffer;
  WriteObjectStatus write{Source::CapacityBuffers, buffer.id, buffer.uid, buffer.conditions};
  if (settings.capacity.buffer_controller) note_size(sized, write, now);
  const auto note_injection = [&](bool holds, std::string_view reason, std::string message) {
    if (settings.capacity.buffer_injection)
      set_condition(write.conditions, "Provisioning", holds, reason, std::move(message), now);
  };
  if (sized.problem)
    note_injection(false, "NotReadyForProvisioning", sized.problem.why());
  else if (sized.pods == 0)
    note_injection(false, "BufferIsEmpty", "it asks for no pod");
  else
    note_injection(true, "FakePodsInjected", "room is kept for its pods");
  const bool same = write.conditions == buffer.conditions && write.buffer.value_or(buffer.status) == buffer.status;
  return same ? std::nullopt : std::optional(std::move(write));
}

}  // namespace nodetide
