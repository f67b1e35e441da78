#include "providers/kubernetes/marks.hpp"

#include <fmt/core.h>

#include <charconv>

#include "messages/model/text.hpp"
#include "providers/kubernetes/fields.hpp"
#include "support/text/json_text.hpp"

namespace nodetide::kubernetes {
namespace {

constexpr int mark_version = 1;

// True if the text is a faultless object of a known version.
bool read_mark(std::string_view text, MemberVisit visit) {
  std::int64_t version = 0;
  const auto read_member = [&](std::string_view key, OnDemandJson field) {
    if (key == "version") version = field.integer();
    visit(key, field);
  };
  try {
    return JsonReader().read(text, [&](OnDemandJson mark) { mark.members(read_member); }).empty() &&
           version == mark_version;
  } catch (const InputError&) {
    return false;
  }
}

// A string, because many JSON tools round numbers to 53 bits.
template <class Identifier>
std::optional<Identifier> read_id(OnDemandJson value) {
  const std::string_view digits = value.text();
  Identifier id;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), id.value);
  return error == std::errc{} && end == digits.end() ? std::optional(id) : std::nullopt;
}

std::string format_move(const MoveIntent& move) {
  std::vector<std::string> additions;
  additions.reserve(move.additions.size());
  for (const GroupNodes& nodes : move.additions)
    additions.push_back(fmt::format("{}:{}", json_quote(nodes.group.value), nodes.count));
  std::vector<std::string> nodes;
  nodes.reserve(move.nodes.size());
  for (const NodeName& node : move.nodes) nodes.push_back(json_quote(node.value));
  return fmt::format(R"(,"move":{{"id":"{}","cause":{},"began":"{}","additions":{{{}}}{}}})", move.id.value,
                     json_quote(name_of(move.cause)), format_time(move.began), join(additions, ","),
                     nodes.empty() ? "" : fmt::format(R"(,"nodes":[{}])", join(nodes, ",")));
}

// No value if it makes no sense. The removal is then undone like any other.
std::optional<MoveIntent> read_move(OnDemandJson value) {
  constexpr int most_nodes = 10'000;
  MoveIntent move;
  bool sound = true;
  const auto read_addition = [&](std::string_view group, OnDemandJson field) {
    const int count = move.additions.emplace_back(GroupNodes{GroupId(std::string(group)), field.integer32()}).count;
    sound = sound && count > 0 && count <= most_nodes;
  };
  value.members([&](std::string_view key, OnDemandJson field) {
    if (key == "id") move.id = read_id<MoveId>(field).value_or(MoveId());
    if (key == "cause") sound = move.cause.read_name(field.text()) && sound;
    if (key == "began") move.began = std::chrono::floor<std::chrono::seconds>(field.time());
    if (key == "additions") field.members(read_addition);
    if (key == "nodes") field.elements([&](OnDemandJson name) { move.nodes.emplace_back(std::string(name.text())); });
  });
  return sound && !move.id.empty() ? std::optional(move) : std::nullopt;
}

}  // namespace

std::string format_idle_mark(Time since) {
  const int digits = since.time_since_epoch() % 1s == 0s ? 0 : 9;
  return fmt::format(R"({{"version":{},"since":"{}"}})", mark_version, format_time(since, digits));
}

std::string format_removal_mark(const RemovalIntent& intent) {
  return fmt::format(R"({{"version":{},"id":"{}","group":{},"machine":{},"cordoned":{}{}}})", mark_version,
                     intent.id.value, json_quote(intent.group.value), json_quote(intent.machine.value), intent.cordoned,
                     intent.move ? format_move(*intent.move) : "");
}

std::optional<Time> parse_idle_mark(std::string_view text) {
  std::optional<Time> since;
  const bool sound = read_mark(text, [&](std::string_view key, OnDemandJson field) {
    if (key == "since") since = field.time();
  });
  return sound ? since : std::nullopt;
}

std::optional<RemovalIntent> parse_removal_mark(std::string_view text) {
  std::optional<RemovalId> id;
  std::optional<GroupId> group;
  std::optional<MachineId> machine;
  std::optional<bool> cordoned;
  std::optional<MoveIntent> move;
  const bool sound = read_mark(text, [&](std::string_view key, OnDemandJson field) {
    if (key == "id") id = read_id<RemovalId>(field);
    if (key == "move") move = read_move(field);
    if (key == "group") group.emplace(std::string(field.text()));
    if (key == "machine") machine.emplace(std::string(field.text()));
    if (key == "cordoned") cordoned = field.boolean();
  });
  if (!sound || !id || !group || !machine || !cordoned) return std::nullopt;
  return RemovalIntent{*id, *group, *machine, *cordoned, move};
}

}  // namespace nodetide::kubernetes
