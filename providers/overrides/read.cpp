#include "providers/overrides/read.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "messages/model/capacity.hpp"
#include "providers/overrides/budgets.hpp"
#include "providers/overrides/devices.hpp"
#include "providers/overrides/schedules.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::overrides {
namespace {

constexpr std::size_t most_rules = 1000;
constexpr std::size_t longest_pattern = 512;
constexpr int largest_size = 1'000'000;
// Every group without a price of its own carries the whole table.
constexpr std::size_t most_machine_types = 1000;
constexpr std::int64_t highest_price = 1'000'000;

void check_version(const Field& root) {
  if (root.is_list() || root.is_text()) root.refuse("expected `version: 1`, and the list of rules under `rules:`");
  const Field version = root["version"];
  if (!version.present()) version.refuse("this is missing; start with `version: 1`");
  if (const int given = version.integer(1, std::numeric_limits<int>::max()); given > newest_version) {
    version.refuse(fmt::format("format {} is not known to this release; upgrade nodetide", given));
  }
}

std::string read_pattern(const Field& name) {
  std::string pattern = name.text();
  if (pattern.empty() || pattern.size() > longest_pattern)
    name.refuse("give a group's name, or a pattern such as gpu-*");
  if (pattern.find_first_of(" ,") != std::string::npos)
    name.refuse("a name has no spaces or commas; write a rule for each name");
  // Read as wildcards, a regular expression would match no group, so the rule would silently have no effect.
  if (pattern.find_first_of("^$()|+\\{}") != std::string::npos || pattern.find(".*") != std::string::npos) {
    name.refuse("this is not a regular expression; use * for any text and ? for one character, as in gpu-*");
  }
  return pattern;
}

void check_keys(const Field& map) {
  for (const std::string& key : map.keys()) {
    if (!is_qualified_name(key)) map[key].refuse("not a valid name; write one such as example.com/name");
  }
}

Labels read_labels(const Field& field) {
  check_keys(field);
  Labels labels = field.labels();
  for (const auto& [key, value] : labels) {
    if (!parse_label("key=" + value)) field[key].refuse("not a valid label value; use letters, digits, -, _ and .");
  }
  return labels;
}

Resources read_resources(const Field& field) {
  check_keys(field);
  Resources resources = field.resources();
  for (const std::string& name : field.keys()) {
    const bool native = name == "cpu" || name == "memory" || name == "pods" || name == "ephemeral-storage" ||
                        name.starts_with("hugepages-");
    if (!native && name.find('/') == std::string::npos) {
      field[name].refuse(
          "unknown resource; use cpu, memory, pods, ephemeral-storage, hugepages-SIZE or a name with a domain, such as "
          "nvidia.com/gpu");
    }
    if (resources.get(name) == 0) field[name].refuse("a resource cannot be taken away; give more than 0");
  }
  return resources;
}

void read_match(const Field& match, Rule& rule) {
  match.allow_keys({"name", "labels"});
  // Passing over a blank name or blank labels would widen the rule to other groups.
  for (const std::string& key : match.keys()) {
    if (!match[key].present()) match[key].refuse("this is blank; fill it in or remove it");
  }
  if (match["name"].present()) rule.pattern = read_pattern(match["name"]);
  rule.group_labels = read_labels(match["labels"]);
  if (rule.pattern.empty() && rule.group_labels.empty()) {
    match.refuse(R"(give a name or labels; for every group, write {name: "*"})");
  }
}

void read_node(const Field& node, Rule& rule) {
  node.allow_keys({"resources", "labels", "taints", "startupTaints", "devices"});
  rule.devices = read_devices(node["devices"]);
  rule.resources = read_resources(node["resources"]);
  rule.labels = read_labels(node["labels"]);
  rule.taints = node["taints"].taints();
  for (const Field& item : node["startupTaints"].items()) {
    const std::optional<Taint> whole = Taint::parse(item.text());
    rule.startup_taints.push_back(whole ? whole->key : item.text());
    if (!is_qualified_name(rule.startup_taints.back()))
      item.refuse("expected a taint's key, such as example.com/setup");
  }
}

Headroom read_headroom_entry(const Field& field) {
  constexpr int highest_percent = 90;
  constexpr std::string_view forms = "give either a share, as in {share: 20%}, or a number of pods and their resources";
  if (field.is_text()) field.refuse(forms);
  field.allow_keys({"pods", "resources", "share", "schedule", "duration", "timeZone"});
  Headroom headroom{.schedule = read_schedule(field)};
  if (field["share"].present() == (field["pods"].present() || field["resources"].present())) field.refuse(forms);
  if (const Field share = field["share"]; share.present()) {
    const std::string text = share.text();
    const std::int64_t percent =
        text.ends_with('%') ? parse_integer(trim(text.substr(0, text.size() - 1))).value_or(-1) : -1;
    if (percent < 0 || percent > highest_percent)
      share.refuse(fmt::format("expected a percentage from 0% to {}%", highest_percent));
    headroom.percent = static_cast<int>(percent);
    return headroom;
  }
  headroom.pods = field["pods"].integer(0, most_foreseen_pods);
  headroom.requests = read_resources(field["resources"]);
  if (headroom.requests == Resources())
    field["resources"].refuse("say what each pod requests, such as {cpu: 2, memory: 4Gi}");
  return headroom;
}

std::vector<Headroom> read_headroom(const Field& field) {
  constexpr std::size_t most_entries = 20;
  if (!field.present()) field.refuse("this is blank; fill it in, or write [] for none");
  if (!field.is_list()) return {read_headroom_entry(field)};
  std::vector<Headroom> entries;
  for (const Field& item : field.items(most_entries)) entries.push_back(read_headroom_entry(item));
  return entries;
}

Price read_price(const Field& field) {
  const std::string text = field.present() ? field.text() : "";
  double price = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), price);
  if (error != std::errc() || end != text.data() + text.size() || std::isnan(price) || price < 0 ||
      price > highest_price) {
    field.refuse(fmt::format("expected what one machine costs for an hour, as a number from 0 to {} such as 0.192",
                             highest_price));
  }
  return Price(std::llround(price * 1e6));
}

// As a rule that matches every group.
Rule read_machine_prices(const Field& table) {
  const std::vector<std::string> types = table.keys();
  if (types.size() > most_machine_types)
    table.refuse(fmt::format("there may be {} machine types; list those that your groups use", most_machine_types));
  Rule rule{.line = table.line()};
  for (const std::string& type : types) {
    if (!parse_label("key=" + type))
      table[type].refuse("expected a value of the label node.kubernetes.io/instance-type, such as m5.large");
    rule.prices.by_machine_type[type] = read_price(table[type]);
  }
  return rule;
}

// Nodes may live far longer than any timer runs.
Duration read_node_age(const Field& field) {
  constexpr Duration oldest = 87'600h;
  const Duration age = parse_duration(field.text()).value_or(-1s);
  if (age < 0s || age > oldest)
    field.refuse(
        fmt::format("expected a duration up to {}, such as 720h for 30 days, or 0 for never", format_duration(oldest)));
  return age;
}

void read_option(const Field& field, std::optional<double>& option) { option = field.fraction(); }
void read_option(const Field& field, std::optional<Duration>& option) { option = field.duration(); }
void read_option(const Field& field, std::optional<bool>& option) { option = field.boolean(); }

Rule read_rule(const Field& field) {
  field.allow_keys({"match", "min", "max", "pause", "node", "options", "price", "budgets", "retire", "headroom"});
  Rule rule{.line = field.line(), .options = read_options(field["options"])};
  read_match(field["match"], rule);
  read_node(field["node"], rule);
  // A blank key is probably an unfinished edit.
  for (const std::string& key : field.keys()) {
    if (key == "min") rule.min_size = field[key].integer(0, largest_size);
    if (key == "max") rule.max_size = field[key].integer(0, largest_size);
    if (key == "price") rule.prices.own = read_price(field[key]);
    if (key == "budgets") rule.budgets = read_budgets(field[key]);
    if (key == "headroom") rule.headroom = read_headroom(field[key]);
    if (key == "retire") rule.retire = field[key].boolean();
    if (key == "pause") rule.pause = static_cast<Pause>(field[key].choice({"none", "growing", "shrinking", "both"}));
  }
  if (rule.min_size && rule.max_size && *rule.min_size > *rule.max_size) {
    field["min"].refuse(
        fmt::format("min {} is above max {}; lower the one or raise the other", *rule.min_size, *rule.max_size));
  }
  return rule;
}

}  // namespace

GroupOptions read_options(const Field& field) {
  GroupOptions options;
  std::vector<std::string_view> known;
  options.visit_by_flag([&](std::string_view flag, auto& option) {
    known.push_back(flag);
    if (field[flag].present() && flag != option_flag::max_node_age) read_option(field[flag], option);
  });
  if (const Field age = field[option_flag::max_node_age]; age.present()) options.max_node_age = read_node_age(age);
  field.allow_keys(known);
  return options;
}

Rules read_rules(std::string_view yaml) {
  const std::string origin(rules_origin);
  const std::vector<Field> documents = Field::parse(yaml, origin);
  if (documents.empty()) throw InputError(origin + " is missing or empty; for no rules, write `version: 1` in it");
  if (documents.size() > 1) documents[1].refuse("expected a single YAML document; put all rules in one list");
  const Field& root = documents.front();
  check_version(root);
  root.allow_keys({"version", "rules", "prices"});
  Rules rules;
  for (const Field& rule : root["rules"].items(most_rules)) rules.push_back(read_rule(rule));
  if (!root["prices"].keys().empty()) rules.push_back(read_machine_prices(root["prices"]));
  return rules;
}

void require_prices(const std::optional<std::string>& yaml, const ObjectName& config_map) {
  std::string lack = yaml ? "has none" : "does not exist";
  try {
    if (yaml && has_prices(read_rules(*yaml))) return;
  } catch (const InputError& error) {
    lack = fmt::format("is invalid ({})", error.what());
  }
  throw InputError(
      fmt::format("--expander=price needs machine prices, and ConfigMap {} {}. In its key groups, after `version: 1`, "
                  "give hourly prices by machine type, as in `prices: {{m5.large: 0.096}}`, or by group, as in "
                  "`rules: [{{match: {{name: gpu-*}}, price: 1.2}}]`",
                  config_map.text(), lack));
}

}  // namespace nodetide::overrides
