#include "providers/clusterapi/calls.hpp"

#include "messages/codec/json.hpp"
#include "providers/clusterapi/decode.hpp"

namespace nodetide::clusterapi {
namespace {

// Runs a step that only reads, so that a reply which makes no sense counts as a call that changed nothing.
template <class Step>
auto reading_reply(const Step& step) {
  const auto unreadable = [](const std::exception& error) {
    return CallError(CallFailure::Rejected, std::string("a reply cannot be read: ") + error.what());
  };
  try {
    return step();
  } catch (const InputError& error) {
    throw unreadable(error);
  } catch (const Json::exception& error) {
    throw unreadable(error);
  }
}

// Narrows a list on the server. The whole selector, and ownership, are tested on what comes back.
std::string narrowing_selector(const Scalable& group, std::string_view api_group) {
  std::vector<std::string> terms;
  for (const Requirement& requirement : group.selector.requirements) {
    if (requirement.op != Operator::In) continue;
    terms.push_back(requirement.values.size() == 1 ? requirement.key + "=" + requirement.values.front()
                                                   : requirement.key + " in (" + join(requirement.values, ",") + ")");
  }
  // A MachinePool has no selector.
  if (group.ref.kind == Kind::MachinePool && !group.cluster_name.empty()) {
    terms.push_back(key_of(api_group, "cluster-name") + "=" + group.cluster_name);
  }
  return join(terms, ",");
}

}  // namespace

std::optional<Calls::Versioned> Calls::get(const Ref& group) {
  if (!api_.serves(name_of(group.kind))) return std::nullopt;
  try {
    const std::string reply = client_.call({.path = api_.path(group)}, call_guard_);
    return reading_reply(
        [&] { return Versioned{decode_scalable(group.kind, reply, api_.group), decode_resource_version(reply)}; });
  } catch (const CallError& error) {
    if (error.failure() != CallFailure::NotFound) throw;
  }
  // An API version that is no longer served also answers 404. In that case this throws, since the group may exist.
  client_.call({.path = api_.collection(name_of(group.kind), group.name.namespace_name), .query = {{"limit", "1"}}},
               call_guard_);
  return std::nullopt;
}

void Calls::list_members(Family& family) {
  const Scalable& group = *family.group;
  const std::string selector = narrowing_selector(group, api_.group);
  const auto list = [&](Kind kind, const std::function<void(std::string_view)>& visit) {
    std::string next;
    do {
      // With no resource version, the server answers from its latest state.
      kubernetes::Request request{.path = api_.collection(name_of(kind), group.ref.name.namespace_name),
                                  .query = {{"limit", "500"}}};
      if (!selector.empty()) request.query.emplace_back("labelSelector", selector);
      if (!next.empty()) request.query.emplace_back("continue", next);
      const std::string page = client_.call(request, call_guard_);
      next = reading_reply([&] { return decode_page(page, visit); });
    } while (!next.empty());
  };
  if (group.ref.kind == Kind::MachineDeployment) {
    list(Kind::MachineSet, [&](std::string_view json) {
      family.sets.push_back(share(decode_scalable(Kind::MachineSet, json, api_.group)));
    });
  }
  list(Kind::Machine,
       [&](std::string_view json) { family.machines.push_back(share(decode_machine(json, api_.group))); });
}

void Calls::set_replicas(const Ref& group, const std::string& resource_version, int replicas) {
  const std::string path = api_.path(group);
  if (resource_version.empty()) throw CallError(CallFailure::Rejected, "the group was read without a resource version");
  // A zero must be spelled out: left out of a patch it changes nothing, and left out of an object it is defaulted.
  const Json change = {{"metadata", {{"resourceVersion", resource_version}}}, {"spec", {{"replicas", replicas}}}};
  if (group.kind != Kind::MachineSet) {
    Json scale = {{"apiVersion", "autoscaling/v1"},
                  {"kind", "Scale"},
                  {"metadata", {{"namespace", group.name.namespace_name}, {"name", group.name.name}}}};
    scale.merge_patch(change);
    try {
      client_.call({.method = "PATCH",
                    .path = path + "/scale",
                    .body = dump_json(change),
                    .content_type = "application/merge-patch+json"},
                   call_guard_);
    } catch (const CallError& error) {
      // Upstream's older roles allow only `update`.
      if (error.failure() != CallFailure::Denied) throw;
      client_.call({.method = "PUT", .path = path + "/scale", .body = dump_json(scale)}, call_guard_);
    }
    return;
  }
  // Upstream's role allows neither `scale` nor `patch` on a MachineSet.
  const std::string reply = client_.call({.path = path}, call_guard_);
  std::string body = reading_reply([&] {
    Json set = parse_json(reply);
    set.merge_patch(change);
    return dump_json(set);
  });
  client_.call({.method = "PUT", .path = path, .body = std::move(body)}, call_guard_);
}

void Calls::set_mark(const ObjectName& machine, bool marked) {
  const std::string path = api_.path({Kind::Machine, machine});
  try {
    const std::string reply = client_.call({.path = path}, call_guard_);
    const Mark mark = reading_reply([&] { return decode_machine(reply, api_.group).machine.mark; });
    if (mark == Mark::Foreign || (mark == Mark::None && !marked)) return;
    std::string body = reading_reply([&] {
      Json object = parse_json(reply);
      Json& annotations = object["metadata"]["annotations"];
      const std::string key = key_of(api_.group, "delete-machine");
      const bool renews = annotations.contains(key) && annotations[key] == Json(own_mark);
      annotations.merge_patch({{key, marked ? Json(renews ? renewed_mark : own_mark) : Json()}});
      return dump_json(object);
    });
    const std::string written = client_.call({.method = "PUT", .path = path, .body = std::move(body)}, call_guard_);
    const auto unchanged = [&] { return decode_resource_version(written) == decode_resource_version(reply); };
    if (marked && mark == Mark::Ours && reading_reply(unchanged)) {
      throw CallError(CallFailure::Rejected, "the mark was accepted, but the machine did not change");
    }
  } catch (const CallError& error) {
    // A machine that is gone carries no mark.
    if (marked || error.failure() != CallFailure::NotFound) throw;
  }
}

}  // namespace nodetide::clusterapi
