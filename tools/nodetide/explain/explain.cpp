#include "tools/nodetide/explain/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "messages/model/printable.hpp"
#include "messages/model/text.hpp"
#include "tools/nodetide/explain/costs.hpp"
#include "tools/nodetide/explain/phrases.hpp"
#include "tools/nodetide/explain/rooms.hpp"

namespace nodetide::explain {
namespace {

Point point(std::string_view opening, const Reason& reason, Time now) {
  const std::string_view detail = reason.detail.empty() ? name_of(reason.cause) : reason.detail;
  return {reason, fmt::format("{}: {}.", opening, detail), lapse(reason, now), {}};
}

Explanation not_found(std::string headline) { return {.found = false, .headline = std::move(headline)}; }

// Groups with an identical reason share a point, and points with the same cause are adjacent.
std::vector<Point> refusal_points(const Overview& overview, const std::vector<GroupRefusal>& refusals, Time now) {
  std::map<std::tuple<Cause, std::string, std::optional<Time>>, std::vector<const GroupRefusal*>> alike;
  for (const GroupRefusal& refusal : refusals)
    alike[{refusal.reason.cause, refusal.reason.detail, refusal.reason.until}].push_back(&refusal);
  const ShortNames short_names(overview);
  std::vector<Point> points;
  for (const auto& [key, members] : alike) {
    std::vector<std::string> names;
    std::vector<GroupId> ids;
    for (const GroupRefusal* member : members) {
      names.push_back(short_names.of(member->group));
      ids.push_back(member->group);
    }
    const Reason& reason = members.front()->reason;
    const bool one = ids.size() == 1;
    std::string opening = fmt::format("{} {} cannot grow for it", one ? "Group" : "Groups", join(names, ", "));
    if (reason.cause == Cause::DoesNotFit) opening = "It does not fit a new node of " + join(names, ", ");
    points.push_back(point(opening, reason, now));
    points.back().groups = std::move(ids);
  }
  return points;
}

Explanation about_pod(const Overview& overview, const std::string& name, Time now) {
  const std::size_t slash = name.find('/');
  const ObjectName id{name.substr(0, slash), name.substr(slash + 1)};
  std::vector<std::string> namesakes;
  for (const PodVerdict& verdict : *overview.pods) {
    for (const PodRef& pod : verdict.pods) {
      if (pod.id.name.starts_with(id.name) && pod.id != id) namesakes.push_back(pod.id.text());
      if (pod.id != id) continue;
      Explanation explanation = answer(overview, verdict, "Pod " + name, now);
      if (const std::int64_t others = std::ssize(verdict.pods) - 1; others > 0)
        explanation.facts.push_back(fmt::format("The same holds for {} like it.", counted(others, "other pod")));
      return explanation;
    }
  }
  if (!overview.planned_scale_up && overview.unschedulable_pods > 0)
    return not_found("nodetide has not yet looked at the pending pods. Ask again in a moment.");
  Explanation missing = not_found(fmt::format(
      "Pod {} is not waiting for a node: it has one, the scheduler has not tried it yet, or it does not exist.", name));
  if (!namesakes.empty()) missing.facts.push_back("Pending pods with a like name: " + some_of(namesakes) + ".");
  return missing;
}

// What would still block an unneeded node's scale-down once its own reason has expired.
void add_later_bars(Explanation& explanation, const Overview& overview, const NodeVerdict& verdict, Time now) {
  const GroupSummary* group = find_group(overview, verdict.group);
  if (group == nullptr || !verdict.idle_since || verdict.reason.cause == Cause::BeingRemoved) return;
  for (const Reason& bar : scale_down_blockers(overview, *group)) {
    if (bar.cause != verdict.reason.cause) explanation.points.push_back(point("Its group cannot shrink", bar, now));
  }
}

std::string_view opening_of_note(Cause cause) {
  if (cause == Cause::CannotSurge) return "What gets no surge";
  const bool replaces = cause == Cause::Consolidated || cause == Cause::Expired || cause == Cause::Retired;
  return replaces ? "What would replace it" : "Why nothing replaces it";
}

void add_notes(Explanation& explanation, const NodeVerdict& verdict, Time now) {
  for (const Reason& note : verdict.notes) explanation.points.push_back(point(opening_of_note(note.cause), note, now));
  // Consolidation gives each node that it looks at another cause, or a note.
  const Cause cause = verdict.reason.cause;
  if (!verdict.notes.empty() || (cause != Cause::Utilized && cause != Cause::NoPlaceForPod)) return;
  const Reason off{Cause::ConsolidationOff, "consolidation is off for it"};
  explanation.points.push_back(point(opening_of_note(off.cause), off, now));
}

void add_planned_move(Explanation& explanation, const Overview& overview, const NodeName& node) {
  for (const MoveSummary& move : overview.moves) {
    if (std::ranges::count(move.nodes, node) > 0)
      explanation.facts.push_back(fmt::format("The plan is to {}.", describe_move(move, ShortNames(overview))));
  }
}

Explanation about_node(const Overview& overview, const std::string& name, Time now) {
  const auto found = std::ranges::lower_bound(*overview.nodes, NodeName(name), {}, &NodeVerdict::node);
  if (found == overview.nodes->end() || found->node.value != name) {
    if (!overview.planned_scale_down)
      return not_found("nodetide has not yet looked at the nodes. Ask again in a moment.");
    return not_found(fmt::format("There is no node {}. It may have been removed, or not have joined yet.", name));
  }
  const NodeVerdict& verdict = *found;
  const bool leaving = verdict.reason.cause == Cause::BeingRemoved;
  std::string_view state = verdict.idle_since ? "is unneeded, but stays for now" : "stays";
  if (leaving) state = overview.dry_run && verdict.idle_since ? "would be removed" : "is leaving";
  const std::string of_group = verdict.group.empty() ? "" : " of group " + ShortNames(overview).of(verdict.group);
  Explanation explanation{.headline = fmt::format("Node {}{} {}.", name, of_group, state)};
  if (verdict.utilization)
    explanation.facts.push_back(fmt::format("Its pods request {}% of it.", std::lround(*verdict.utilization * 100)));
  if (verdict.idle_since)
    explanation.facts.push_back(fmt::format("It has been unneeded for {}.", span(now - *verdict.idle_since)));
  explanation.points.push_back(point(leaving ? "Why it goes" : "What keeps it", verdict.reason, now));
  add_planned_move(explanation, overview, verdict.node);
  add_notes(explanation, verdict, now);
  add_later_bars(explanation, overview, verdict, now);
  return explanation;
}

std::string describe_members(const GroupSummary& group) {
  const NodeCounts& counts = group.counts;
  const std::vector<std::pair<int, std::string_view>> kinds{
      {group.arriving, "on the way in"}, {counts.unready, "unready"}, {counts.leaving, "leaving"},
      {counts.overdue, "overdue"},       {counts.failed, "failed"},   {counts.missing, "whose node has vanished"},
      {counts.parked, "parked"},         {group.unneeded, "unneeded"}};
  std::string text = fmt::format("Its machines: {} ready", counts.ready);
  for (const auto& [count, kind] : kinds) {
    if (count > 0) text += fmt::format(", {} {}", count, kind);
  }
  return text + ".";
}

// One point for each cause that keeps some of the group's nodes, unless it is already listed for the group.
void add_kept_nodes(Explanation& explanation, const Overview& overview, const GroupId& group, Time now) {
  std::map<Cause, std::vector<const NodeVerdict*>> kept;
  for (const NodeVerdict& verdict : *overview.nodes) {
    if (verdict.group == group) kept[verdict.reason.cause].push_back(&verdict);
  }
  kept.erase(Cause::BeingRemoved);
  for (const Point& said : explanation.points) kept.erase(said.reason.cause);
  for (const auto& [cause, nodes] : kept) {
    const std::string& first = nodes.front()->node.value;
    const std::string opening = nodes.size() == 1 ? fmt::format("Node {} stays", first)
                                                  : fmt::format("{} nodes stay as {} does", nodes.size(), first);
    explanation.points.push_back(point(opening, nodes.front()->reason, now));
  }
}

Explanation describe_group(const Overview& overview, const GroupSummary& group, Time now) {
  Explanation explanation{.headline = fmt::format("Group {} has size {}; its bounds are {} and {}.", group.id.value,
                                                  group.target, group.min_size, group.max_size),
                          .facts = {describe_members(group)}};
  if (group.offers) {
    explanation.facts.push_back(
        fmt::format("A new node should offer {}, going by {}.", describe_resources(*group.offers),
                    group.learned_from.empty() ? "its provider" : "node " + group.learned_from.value));
  }
  for (const auto& [driver, count] : group.devices)
    explanation.facts.push_back(fmt::format("It should publish {} of {}.", counted(count, "device"), driver));
  for (const RoomSummary& room : overview.rooms) {
    if (room.kind != RoomKind::Headroom || room.id.name != group.id.value) continue;
    explanation.facts.push_back(fmt::format("Its headroom {}.", describe_room(room)));
    if (standing_of(room) != Standing::Lacking) continue;
    const Reason& reason = room.refusals.empty() ? room.reason : room.refusals.front().reason;
    explanation.points.push_back(point("Its headroom lacks room", reason, now));
  }
  if (const GroupCost* cost = find_cost(overview, group.id))
    explanation.facts.push_back(fmt::format("It costs {}.", describe_cost(cost->hourly, cost->unrequested)));
  if (group.advised) explanation.facts.push_back(fmt::format("nodetide would grow it to {}.", *group.advised));
  for (const Reason& bar : scale_up_blockers(overview, group))
    explanation.points.push_back(point("It cannot grow", bar, now));
  if (explanation.points.empty()) explanation.facts.emplace_back("It may grow when a pending pod needs it.");
  for (const Reason& bar : scale_down_blockers(overview, group))
    explanation.points.push_back(point("It cannot shrink", bar, now));
  add_kept_nodes(explanation, overview, group.id, now);
  return explanation;
}

Explanation about_group(const Overview& overview, const std::string& name, Time now) {
  if (const GroupSummary* exact = find_group(overview, GroupId(name))) return describe_group(overview, *exact, now);
  const ShortNames short_names(overview);
  const GroupSummary* match = nullptr;
  std::vector<std::string> matches;
  std::vector<std::string> all;
  for (const GroupSummary& group : overview.groups) {
    all.push_back(short_names.of(group.id));
    if (!group.id.value.ends_with("/" + name)) continue;
    match = &group;
    matches.push_back(group.id.value);
  }
  if (matches.size() == 1) return describe_group(overview, *match, now);
  if (!matches.empty())
    return not_found(fmt::format("Several groups are called {}. Name one of these: {}.", name, some_of(matches)));
  Explanation missing = not_found(fmt::format("nodetide manages no group {}.", name));
  missing.facts.push_back(all.empty() ? "It manages none at all." : "It manages " + some_of(all) + ".");
  missing.facts.emplace_back(remedy(Cause::GroupGone));
  return missing;
}

Explanation look_up(const Overview& overview, const Subject& subject, Time now) {
  if (subject.kind == Kind::Pod) return about_pod(overview, subject.name, now);
  if (subject.kind == Kind::Node) return about_node(overview, subject.name, now);
  if (subject.kind == Kind::Group) return about_group(overview, subject.name, now);
  const std::size_t slash = subject.name.find('/');
  const ObjectName id{subject.name.substr(0, slash), subject.name.substr(slash + 1)};
  if (subject.kind == Kind::Claim) return about_claim(overview, id, now);
  return about_room(overview, subject.kind == Kind::Buffer ? RoomKind::Buffer : RoomKind::Request, id, now);
}

// By any name that kubectl takes for it.
std::optional<Kind> capacity_kind(std::string_view word) {
  if (word.ends_with('s')) word.remove_suffix(1);
  if (word == "claim" || word == "resourceclaim") return Kind::Claim;
  if (word == "buffer" || word == "capacitybuffer") return Kind::Buffer;
  if (word == "request" || word == "provisioningrequest" || word == "provreq") return Kind::Request;
  return std::nullopt;
}

}  // namespace

Subject parse_subject(std::string_view text) {
  text = trim(text);
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::string_view kind = text.substr(0, slash);
  const std::string name(text.substr(std::min(slash + 1, text.size())));
  const auto slashes = std::ranges::count(name, '/');
  if (!name.empty() && !name.starts_with('/') && !name.ends_with('/')) {
    if ((kind == "pod" || kind == "pods") && slashes == 1) return {Kind::Pod, name};
    if ((kind == "node" || kind == "nodes") && slashes == 0) return {Kind::Node, name};
    if (kind == "group" || kind == "groups") return {Kind::Group, name};
    if (const std::optional<Kind> known = capacity_kind(kind); known && slashes < 2)
      return {*known, slashes == 0 ? "default/" + name : name};
  }
  throw InputError(fmt::format("cannot explain '{}'; write {}", printable(text), subject_forms));
}

Explanation answer(const Overview& overview, const PodVerdict& verdict, std::string_view who, Time now) {
  Explanation explanation{.points = refusal_points(overview, verdict.refusals, now)};
  const bool refused = !explanation.points.empty();
  explanation.headline = fmt::format("{} is pending{}.", who, refused ? ", and no group can grow for it" : "");
  if (!refused) explanation.points.push_back(point("Why", verdict.reason, now));
  if (overview.scale_up_hold && overview.scale_up_hold->cause != verdict.reason.cause)
    explanation.points.push_back(point("No group grows just now", *overview.scale_up_hold, now));
  return explanation;
}

Explanation answer(const Overview& overview, const Subject& subject, Time now) {
  Explanation explanation = look_up(overview, subject, now);
  if (overview.dry_run && explanation.found)
    explanation.facts.emplace_back("This is a dry run: nodetide only says what it would do.");
  for (const std::string& rejection : overview.rejected_config) explanation.facts.push_back(rejection + ".");
  return explanation;
}

}  // namespace nodetide::explain
