#include "bus/quota/policy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "bus/quota/protocol.hpp"
#include "support/text/field.hpp"
#include "support/text/file.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::quota {
namespace {

// Ignoring a blank value would widen a limit or lift it.
void refuse_blanks(const Field& map) {
  for (const std::string& key : map.keys()) {
    if (!map[key].present()) map[key].refuse("this is blank; fill it in or remove it");
  }
}

LabelSelector read_selector(const Field& field) {
  refuse_blanks(field);
  LabelSelector selector;
  for (const std::string& key : field.keys()) {
    const Field given = field[key];
    if (!is_qualified_name(key)) given.refuse("not a valid label; write one such as topology.kubernetes.io/region");
    const std::vector<std::string> values = given.is_list() ? given.texts() : std::vector{given.text()};
    const auto is_value = [](const std::string& value) { return parse_label("key=" + value).has_value(); };
    if (values.empty() || !std::ranges::all_of(values, is_value))
      given.refuse("expected the label's value, or a list of values; use letters, digits, -, _ and .");
    selector.requirements.push_back({key, Operator::In, values});
  }
  return selector;
}

// A mistyped resource would make a limit that counts nothing.
std::string read_resource(const Field& field) {
  std::string name = field.text();
  if (name == "cores") return "cpu";
  const bool plain = name == "nodes" || name == "cpu" || name == "memory" || name == "ephemeral-storage";
  const bool named = is_qualified_name(name) && (name.find('/') != std::string::npos || name.starts_with("hugepages-"));
  if (!plain && !named)
    field.refuse("unknown resource; use nodes, cpu, memory, ephemeral-storage or a name such as nvidia.com/gpu");
  return name;
}

std::int64_t read_most(const Field& field, const std::string& resource) {
  const std::optional<Quantity> quantity = Quantity::parse(field.text());
  if (!quantity || *quantity < Quantity{}) field.refuse("expected a quantity such as 200 or 4Ti");
  const std::int64_t most = resource == "cpu" ? quantity->milli() : quantity->whole();
  if (most > largest_amount) field.refuse("this is too large; to have no limit, remove it");
  if (resource != "cpu" && quantity->milli() != most * 1000) field.refuse("expected a whole number");
  return most;
}

Limit read_limit(const Field& field) {
  field.allow_keys({"name", "resource", "max", "clusters", "groups"});
  refuse_blanks(field);
  Limit limit{.name = field["name"].text(), .resource = read_resource(field["resource"])};
  if (!is_cluster_name(limit.name)) field["name"].refuse("use 1 to 100 letters, digits, -, _ and .");
  limit.most = read_most(field["max"], limit.resource);
  limit.clusters = read_selector(field["clusters"]);
  limit.groups = read_selector(field["groups"]);
  return limit;
}

}  // namespace

Policy read_policy(std::string_view yaml, const std::string& origin) {
  const std::vector<Field> documents = Field::parse(yaml, origin);
  if (documents.empty()) throw InputError(origin + " is empty; for no limits, write `version: 1` and `limits: []`");
  if (documents.size() > 1) documents[1].refuse("expected a single YAML document; put all limits in one list");
  const Field& root = documents.front();
  if (root.is_list() || root.is_text()) root.refuse("expected `version: 1`, and the list of limits under `limits:`");
  if (const int given = root["version"].integer(1, std::numeric_limits<int>::max()); given > newest_policy_version)
    root["version"].refuse(fmt::format("format {} is not known to this release; upgrade nodetide", given));
  root.allow_keys({"version", "limits", "retired"});
  // A file that is read while it is being saved may end here.
  if (!root["limits"].is_list()) root["limits"].refuse("expected a list; for no limits, write `limits: []`");

  Policy policy;
  for (const Field& item : root["limits"].items(most_limits)) {
    Limit limit = read_limit(item);
    if (std::ranges::count(policy.limits, limit.name, &Limit::name) > 0)
      item["name"].refuse("another limit has this name; choose a different one");
    policy.limits.push_back(std::move(limit));
  }
  for (const Field& item : root["retired"].items(most_clusters)) {
    if (!is_cluster_name(item.text())) item.refuse("expected a cluster's name, as its --cluster-name gave it");
    policy.retired.push_back(item.text());
  }
  std::ranges::sort(policy.retired);
  return policy;
}

Policy load_policy(const std::string& path) { return read_policy(read_file(path, largest_policy_bytes), path); }

}  // namespace nodetide::quota
