#include "tools/nodetide/import/intake.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/printable.hpp"
#include "messages/model/text.hpp"
#include "providers/clusterapi/decode.hpp"
#include "providers/kubernetes/splitter.hpp"

namespace nodetide::importer {
namespace {

using kubernetes::OnDemandJson;

constexpr std::string_view priorities_name = "cluster-autoscaler-priority-expander";
// Outside these years a timestamp is a placeholder, and sums of times could overflow.
constexpr Time earliest_stamp{946'684'800s};
constexpr Time latest_stamp{4'102'444'800s};

// The timestamps that tell when an object last changed.
struct Stamps {
  Time created;
  Time latest;
  // Why one could not be read, or empty.
  std::string fault;

  void note(Time time) {
    if (time > earliest_stamp && time < latest_stamp) latest = std::max(latest, time);
  }

  void read_metadata(OnDemandJson metadata) {
    Time deadline;
    std::int64_t grace = 0;
    metadata.members([&](std::string_view key, OnDemandJson value) {
      if (key == "creationTimestamp") created = value.time();
      if (key == "deletionTimestamp") deadline = value.time();
      if (key == "deletionGracePeriodSeconds") grace = std::clamp<std::int64_t>(value.integer(), 0, 1'000'000'000);
      if (key == "managedFields") value.elements([&](OnDemandJson entry) { read_times(entry); });
    });
    note(created);
    if (deadline > earliest_stamp) note(deadline - std::chrono::seconds(grace));
  }

  void read_times(OnDemandJson object) {
    object.members([&](std::string_view key, OnDemandJson value) {
      if (key.ends_with("Time") || key == "time" || key == "startedAt" || key == "finishedAt" || key == "lastUpdated") {
        note(value.time());
      } else if (key == "conditions" || key == "containerStatuses" || key == "initContainerStatuses") {
        value.elements([&](OnDemandJson element) { read_times(element); });
      } else if (key == "state" || key == "running" || key == "terminated") {
        read_times(value);
      }
    });
  }

  // An autoscaler writes the time into the value of its taints.
  void read_taint(OnDemandJson taint) {
    std::string_view name;
    std::int64_t seconds = 0;
    taint.members([&](std::string_view key, OnDemandJson value) {
      if (key == "key") name = value.text();
      if (key == "value") seconds = std::clamp<std::int64_t>(parse_integer(value.text()).value_or(0), 0, 5'000'000'000);
      if (key == "timeAdded") note(value.time());
    });
    if (name == deletion_taint_key || name == candidate_taint_key) note(Time(std::chrono::seconds(seconds)));
  }
};

Stamps stamps_of(kubernetes::JsonReader& reader, std::string_view json) {
  Stamps stamps;
  stamps.fault = reader.read_padded(json, [&](OnDemandJson root) {
    root.members([&](std::string_view key, OnDemandJson value) {
      if (key == "metadata") stamps.read_metadata(value);
      if (key == "status") stamps.read_times(value);
      if (key != "spec") return;
      value.member("taints", [&](OnDemandJson taints) {
        taints.elements([&](OnDemandJson taint) { stamps.read_taint(taint); });
      });
    });
  });
  return stamps;
}

// Custom resources borrow the names of built-in kinds, so the API group must match too.
std::optional<Source> source_for(std::string_view kind, std::string_view group) {
  for (const Source source : all_sources) {
    if (source == Source::Groups || source == Source::SavedState) continue;
    const ApiResource& resource = traits_of(source).resource;
    const std::string prefix = group.empty() ? "/api/" : fmt::format("/apis/{}/", group);
    if (resource.kind == kind && resource.api.starts_with(prefix)) return source;
  }
  return std::nullopt;
}

// Their deletions have no timestamp. Dated too early, one would strand the pods that rely on the object.
bool outlives_deletion(const Object& object) {
  return std::visit(
      []<class T>(const Shared<T>&) {
        return std::is_same_v<T, Controller> || std::is_same_v<T, DeviceClass> || std::is_same_v<T, DeviceSlice> ||
               std::is_same_v<T, DeviceClaimTemplate> || std::is_same_v<T, PodTemplate>;
      },
      object);
}

}  // namespace

void Intake::read(const Input& input) {
  file_ = {};
  std::string cut = split(input, [&](std::string_view json, std::int64_t line) {
    try {
      ++file_.objects;
      take(json);
    } catch (const InputError& error) {
      refuse_at(input.name, line, error.what());
    }
  });
  if (!cut.empty()) harvest_.warnings.push_back(std::move(cut));
  if (file_.objects == 0) harvest_.warnings.push_back(input.name + " holds no objects");
  if (!file_.bad_stamp.empty()) {
    harvest_.warnings.push_back(
        fmt::format("{} has a timestamp that cannot be read and is passed over: {}", input.name, file_.bad_stamp));
  }
  if (file_.repeats) {
    harvest_.warnings.push_back(input.name +
                                " repeats objects, and only the last version of each is used; for a history, give "
                                "kubectl get --watch the flag --output-watch-events");
  }
}

void Intake::take(std::string_view json) {
  const std::string_view object = kubernetes::raw_member(json, "object");
  const std::string_view type = kubernetes::raw_string_member(json, "type");
  if (!object.starts_with('{') || type.empty()) {
    take_object(json, "");
  } else if (type == "ADDED" || type == "MODIFIED" || type == "DELETED") {
    harvest_.watched = true;
    take_object(object, type);
  } else if (type == "ERROR") {
    harvest_.warnings.emplace_back("a watch reported an error, so the changes after it may be missing");
  } else if (type != "BOOKMARK") {
    throw InputError("the type of a watch event is ADDED, MODIFIED or DELETED; correct or remove this one");
  }
}

void Intake::take_object(std::string_view json, std::string_view type) {
  const std::string_view kind = kubernetes::raw_string_member(json, "kind");
  const std::string_view version = kubernetes::raw_string_member(json, "apiVersion");
  if (kind.empty() || version.empty()) {
    throw InputError(
        "this has no kind or no apiVersion, or is malformed; use the output of kubectl get -o json as it is");
  }
  const std::string_view group = version.substr(0, version.find('/') == std::string_view::npos ? 0 : version.find('/'));
  const Stamps stamps = stamps_of(reader_, json);
  file_.listing = file_.listing && (type.empty() || type == "ADDED");
  file_.clock = std::max(file_.clock, stamps.latest);
  const bool listed = type.empty() || file_.listing;
  Observation observation{.time = listed ? stamps.latest : file_.clock, .listed = listed, .deleted = type == "DELETED"};
  // A dump shows no earlier version of a ConfigMap, so this one stands for the whole recording.
  if (type.empty() && kind == "ConfigMap") observation.time = {};

  const bool used = take_group_config(json, kind, group, observation) ||
                    take_kubernetes(json, kind, group, observation) || take_cluster_api(json, kind, group, observation);
  ++(used ? harvest_.used : harvest_.skipped)[printable(kind.substr(0, 63))];
  if (!used) return;
  if (file_.bad_stamp.empty()) file_.bad_stamp = stamps.fault;
  harvest_.latest = std::max(harvest_.latest, stamps.latest);
  if (type == "ADDED" && !listed) keep_earliest(harvest_.first_newcomer, observation.time);
}

bool Intake::take_kubernetes(std::string_view json, std::string_view kind, std::string_view group,
                             const Observation& observation) {
  const std::optional<Source> source = source_for(kind, group);
  if (!source) return false;
  kubernetes::Decoder& decoder = decoders_.try_emplace(*source, *source).first->second;
  if (source == Source::Priorities && decoder.identify(json).name != priorities_name) return false;
  kubernetes::Decoded decoded = decoder.decode(json);
  if (!decoded.problem.empty()) {
    throw InputError(fmt::format("{}: {}; correct or remove this object",
                                 trim(fmt::format("{} {}", kind, printable(decoded.name.text()))), decoded.problem));
  }
  const std::pair key(*source, decoded.name);
  if (observation.listed && !file_.dumped.insert(key).second) file_.repeats = true;
  const auto add = [&](auto subject) {
    harvest_.observations.push_back({observation.time, observation.listed, false, std::move(subject)});
  };
  if (decoded.object) {
    const auto [known, fresh] = known_.try_emplace(key, *decoded.object);
    if (fresh || std::exchange(known->second, *decoded.object) != *decoded.object) {
      add(Observed{*source, decoded.name, *decoded.object});
    }
    if (const Impediment problem = fresh ? problem_of(*decoded.object) : Impediment())
      harvest_.warnings.push_back(fmt::format("{} {} is not understood: {}", kind, decoded.name.text(), problem.why()));
    if (const auto* slice = std::get_if<Shared<DeviceSlice>>(&*decoded.object)) replace_slices(**slice, observation);
    if (outlives_deletion(*decoded.object)) return true;
  }
  if ((observation.deleted || !decoded.object) && known_.erase(key) > 0) add(Gone{*source, decoded.name});
  return true;
}

void Intake::replace_slices(const DeviceSlice& slice, const Observation& observation) {
  std::set<ObjectName>& withdrawn = withdrawn_[{slice.driver, slice.pool}];
  if (observation.deleted) {
    withdrawn.insert(slice.id);
    return;
  }
  for (const ObjectName& name : std::exchange(withdrawn, {})) {
    if (name == slice.id) continue;
    known_.erase({Source::DeviceSlices, name});
    harvest_.observations.push_back({observation.time, observation.listed, false, Gone{Source::DeviceSlices, name}});
  }
}

bool Intake::take_group_config(std::string_view json, std::string_view kind, std::string_view group,
                               Observation observation) {
  if (kind != "ConfigMap" || !group.empty()) return false;
  GroupConfig config{decoders_.try_emplace(Source::Priorities, Source::Priorities).first->second.identify(json)};
  if (config.name.name != group_config_name_) return false;
  std::string text;
  const std::string fault = reader_.read_padded(
      json, [&](OnDemandJson root) { root.member("data", [&](OnDemandJson data) { text = data.text_at("groups"); }); });
  if (!fault.empty()) {
    throw InputError(
        fmt::format("ConfigMap {}: {}; correct or remove this object", printable(config.name.text()), fault));
  }
  if (!observation.deleted) config.text = std::move(text);
  observation.subject = std::move(config);
  harvest_.observations.push_back(std::move(observation));
  return true;
}

bool Intake::take_cluster_api(std::string_view json, std::string_view kind, std::string_view group,
                              Observation observation) {
  clusterapi::Kind own = clusterapi::Kind::Machine;
  if (group == cluster_api_group_ && parse_name(kind, own)) {
    if (own == clusterapi::Kind::Machine) {
      observation.subject = share(clusterapi::decode_machine(json, group));
    } else {
      observation.subject = share(clusterapi::decode_scalable(own, json, group));
    }
  } else if (group.starts_with("infrastructure.") &&
             (kind.ends_with("MachineTemplate") || kind.ends_with("MachinePool"))) {
    observation.subject = share(
        InfrastructureTemplate{{std::string(group), std::string(kind)}, clusterapi::decode_template_status(json)});
  } else {
    return false;
  }
  harvest_.observations.push_back(std::move(observation));
  return true;
}

}  // namespace nodetide::importer
