#include "tools/nodetide/replay/renamer.hpp"

#include <algorithm>
#include <any>
#include <array>

#include "actors/node_group/saved_memory.hpp"
#include "actors/runtime/core_state.hpp"
#include "messages/codec/digest.hpp"
#include "messages/codec/names.hpp"
#include "messages/model/text.hpp"
#include "planning/scale_down/moves/move.hpp"
#include "tools/nodetide/replay/aliases.hpp"
#include "tools/nodetide/replay/device_ids.hpp"
#include "tools/nodetide/replay/treatments.hpp"

namespace nodetide::replaying {
namespace {

template <class T>
const std::vector<Treatment>& treatments_in() {
  static const std::vector<Treatment> treatments = treatments_of(T::record_name, recording::names_in<T>());
  return treatments;
}

// As the reporter computes it.
Digest memories_in(const Snapshot& snapshot) {
  Digester digester;
  for (const auto& [group, status] : snapshot.statuses) digester.add(status->memory);
  return digester.result();
}

// The core compares these messages with what it would write now. Those of the first kind name nothing.
constexpr auto reasons_with_fixed_message =
    std::to_array<std::string_view>({"AttributesSetSuccessfully", "BufferIsEmpty", "FakePodsInjected",
                                     "NodesAreStarting", "ReconciliationSucceeded", "ValidationSucceeded"});
constexpr auto reasons_with_own_message = std::to_array<std::string_view>(
    {"CapacityIsNotFound", "NotReadyForProvisioning", "ResourceQuotasAllocated", "ValidationFailed", "error"});

}  // namespace

class Renamer::Walk {
 public:
  void settle() {
    aliases_.settle();
    for (auto& [digest, shapes] : shapes_) {
      shapes.second = renamed(*shapes.first);
      digests_[digest] = shapes.second->digest;
      workloads_[mover_id(*shapes.first)] = mover_id(*shapes.second);
    }
  }

  void visit(recording::Checkpoint& checkpoint) {
    recording::Checkpoint renamed = checkpoint;
    in_checkpoint_ = true;
    visit(renamed.events);
    if (checkpoint.core) {
      CoreState state = state_in(checkpoint);
      visit(state);
      renamed.core = make_checkpoint(std::move(state), checkpoint.time).core;
    }
    in_checkpoint_ = false;
    shared_.clear();
    // Only now, so that no address in `shared_` is used again.
    checkpoint = std::move(renamed);
  }

  void visit(Digest& digest) {
    if (digests_.contains(digest)) digest = digests_[digest];
  }

  // A digest of names, by which a checkpoint remembers whose pods have just been moved.
  void visit(WorkloadId& workload) {
    if (workloads_.contains(workload)) workload = workloads_[workload];
  }

  void visit(Shared<PodShape>& shape) {
    if (!shape) return;
    const auto [entry, added] = shapes_.try_emplace(shape->digest, shape, shape);
    const bool known = !added && entry->second.first == shape;
    shape = known ? entry->second.second : renamed(*shape);
  }

  void visit(NodeName& node) { aliases_.keep(node.value); }
  void visit(GroupId& group) { aliases_.keep(group.value); }
  void visit(MachineId& machine) { aliases_.keep(machine.value); }

  // That of a foreseen pod is made of its namespace and name.
  void visit(Uid& uid) {
    const std::string& text = uid.value;
    const std::size_t slash = text.find('/');
    if (text.starts_with('~') && slash != std::string::npos)
      uid.value = "~" + aliases_.object(text.substr(1, slash - 1)) + "/" + aliases_.object(text.substr(slash + 1));
  }

  void visit(std::string& text) {
    if (treatment_ == Treatment::Sentence) {
      text = aliases_.text(text);
    } else if (treatment_ == Treatment::Selector) {
      text = device_ids_.selector(text);
    } else if (treatment_ == Treatment::Entry) {
      std::vector<std::string> parts;
      for (const std::string_view part : split_list(text, '/'))
        parts.push_back(aliases_.label_value(std::string(part)));
      text = join(parts, "/");
    } else if (treatment_ != Treatment::Kept) {
      text = aliases_.object(text);
    }
  }

  // Namespaced names are always renamed, even in a `Kept` field.
  void visit(ObjectName& id) {
    if (treatment_ == Treatment::Kept && id.namespace_name.empty()) return;
    id = {aliases_.object(id.namespace_name), aliases_.object(id.name)};
  }

  void visit(Labels& labels) {
    if (treatment_ == Treatment::Kept) {
      for (const auto& [key, value] : labels) aliases_.keep(key);
      return;
    }
    Labels fresh;
    for (const auto& [key, value] : labels) fresh[aliases_.label_key(key)] = aliases_.label_value(value);
    labels = std::move(fresh);
  }

  void visit(Requirement& requirement) {
    if (treatment_ == Treatment::Kept) return;
    Requirement fresh{aliases_.label_key(requirement.key), requirement.op};
    for (const std::string& value : requirement.values) fresh.values.push_back(aliases_.label_value(value));
    requirement = std::move(fresh);
  }

  void visit(SavedState& saved) {
    SavedState fresh{.uid = saved.uid};
    for (const auto& [key, text] : saved.data) {
      if (!key.starts_with(memory_key_prefix)) continue;
      try {
        GroupMemory memory = load_memory(text);
        visit(memory);
        fresh.data[key] = save_memory(memory);
      } catch (const InputError&) {
        fresh.data[key] = "unreadable";
      }
    }
    saved = std::move(fresh);
  }

  void visit(Snapshot& snapshot) {
    const Digest before = memories_in(snapshot);
    visit_record(snapshot);
    if (aliases_.settled()) digests_[before] = memories_in(snapshot);
  }

  template <class T>
  void visit(T& value) {
    if constexpr (recording::SavesItself<T>) {
      auto saved = value.save();
      visit(saved);
      value = T::load(saved);
    } else if constexpr (Record<T>) {
      visit_record(value);
      amend(value);
    } else if constexpr (is_instance<T, Id>) {
      visit(value.value);
    } else if constexpr (is_instance<T, Shared>) {
      if (value) visit_shared(value);
    } else if constexpr (is_instance<T, std::optional>) {
      if (value) visit(*value);
    } else if constexpr (is_instance<T, std::pair>) {
      visit(value.first);
      visit(value.second);
    } else if constexpr (is_instance<T, std::variant>) {
      std::visit([this](auto& held) { this->visit(held); }, value);
    } else if constexpr (requires { value.begin(); }) {
      visit_list(value);
    } else {
      static_assert(std::is_trivially_copyable_v<T>, "this type may hold text; say here how it is renamed");
    }
  }

 private:
  template <class T>
  void visit_record(T& record) {
    const Treatment outer = treatment_;
    [[maybe_unused]] auto own = treatments_in<T>().begin();
    record.visit_fields([&](std::string_view, auto&... fields) { ((enter(*own++, outer), visit(fields)), ...); });
    treatment_ = outer;
  }

  void enter(Treatment own, Treatment outer) { treatment_ = own == Treatment::Inherited ? outer : own; }

  // Built anew, because keys change.
  template <class T>
  void visit_list(T& list) {
    T rebuilt;
    for (const auto& element : list) {
      if constexpr (Mapping<T>) {
        std::pair<typename T::key_type, typename T::mapped_type> entry = element;
        visit(entry);
        rebuilt[entry.first] = std::move(entry.second);
      } else {
        auto copy = element;
        visit(copy);
        rebuilt.insert(rebuilt.end(), std::move(copy));
      }
    }
    list = std::move(rebuilt);
  }

  template <class T>
  void visit_shared(Shared<T>& value) {
    if (const auto done = shared_.find(value.get()); done != shared_.end()) {
      value = std::any_cast<Shared<T>>(done->second);
      return;
    }
    T copy = *value;
    visit(copy);
    const Shared<T> fresh = share(std::move(copy));
    if (in_checkpoint_) shared_[value.get()] = fresh;
    value = fresh;
  }

  Shared<PodShape> renamed(PodShape shape) {
    visit(shape);
    return seal(std::move(shape));
  }

  // What is left to do for a record once its fields have been visited.
  template <class T>
  static void amend(const T& /*record*/) {}

  void amend(Observed& observed) { amend_subject(observed.source, observed.name); }
  void amend(Gone& gone) { amend_subject(gone.source, gone.name); }
  void amend_subject(Source source, ObjectName& id) {
    if (id.namespace_name.empty() && !traits_of(source).public_names) id.name = aliases_.object(id.name);
  }

  void amend(Notice& notice) {
    if (notice.kind == traits_of(Source::CapacityQuotas).resource.kind)
      amend_subject(Source::CapacityQuotas, notice.object);
  }

  void amend(Device& device) { device_ids_.rename(device); }
  void amend(PodTemplate& pod_template) { amend_mark(pod_template.copied_from); }
  void amend(CopyPodTemplate& copy) { amend_mark(copy.mark); }
  // A workload's name, a slash, and a digest of its requests.
  void amend_mark(std::string& mark) {
    const std::size_t end = std::min(mark.rfind('/'), mark.size());
    mark = aliases_.object(mark.substr(0, end)) + mark.substr(end);
  }

  void amend(StatusCondition& condition) {
    if (std::ranges::count(reasons_with_fixed_message, condition.reason) > 0) return;
    const bool own = std::ranges::count(reasons_with_own_message, condition.reason) > 0;
    condition.message = own ? aliases_.text(condition.message) : "";
  }

  // Its keys are digests of names, which would let someone confirm a guessed name.
  static void amend(EventWriter& events) { events.muted.clear(); }

  Aliases aliases_;
  DeviceIds device_ids_{aliases_};
  // That of the field being visited.
  Treatment treatment_ = Treatment::Renamed;
  // Old and new.
  std::map<Digest, std::pair<Shared<PodShape>, Shared<PodShape>>> shapes_;
  std::map<Digest, Digest> digests_;
  std::map<WorkloadId, WorkloadId> workloads_;
  // What a checkpoint shares stays shared.
  bool in_checkpoint_ = false;
  std::map<const void*, std::any> shared_;
};

Renamer::Renamer() : walk_(std::make_unique<Walk>()) {}
Renamer::~Renamer() = default;

void Renamer::rename(recording::Entry& entry) { walk_->visit(entry); }
void Renamer::settle() { walk_->settle(); }

}  // namespace nodetide::replaying
