#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/protocol/overview.hpp"

// Answers "why?" from an Overview, in plain sentences. It does no I/O and reads no clock.
namespace nodetide::explain {

NODETIDE_ENUM(Kind, Pod, Node, Group, Claim, Buffer, Request);

struct Subject {
  Kind kind = Kind::Pod;
  // "NAMESPACE/NAME", or a node's name. For a group, its id or any suffix of it after a slash.
  std::string name;
};

inline constexpr std::string_view subject_forms =
    "pod/NAMESPACE/NAME, node/NAME or group/NAME, or claim, buffer or request/NAMESPACE/NAME";

// One of those forms. Throws InputError.
Subject parse_subject(std::string_view text);

// One thing that stands in the way.
struct Point {
  Reason reason;
  // Whole sentences: what holds, and when it lapses. `remedy(reason.cause)` says what would change it.
  std::string text;
  std::string lapse;
  // For a pod: the groups that reject it for this reason.
  std::vector<GroupId> groups;
};

// Its text is as the cluster gave it; only `render` escapes it.
struct Explanation {
  // If false, the headline says what could not be found.
  bool found = true;
  std::string headline;
  std::vector<std::string> facts;
  std::vector<Point> points;
};

Explanation answer(const Overview& overview, const Subject& subject, Time now);
// For pods that the caller names itself, such as "Each pod of Deployment default/web".
Explanation answer(const Overview& overview, const PodVerdict& verdict, std::string_view who, Time now);

// These two give whole lines that are safe for a terminal.
std::string render(const Explanation& explanation);
std::string status_table(const Overview& overview, Time now);

}  // namespace nodetide::explain
