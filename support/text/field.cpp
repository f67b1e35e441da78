#include "support/text/field.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text/json_text.hpp"
#include "support/text/yaml.hpp"

namespace nodetide {

namespace {

std::string listed(const std::vector<std::string_view>& names) { return join({names.begin(), names.end()}, ", "); }

// Short, and with no control characters.
std::string short_quote(std::string_view text) { return json_quote(text.substr(0, 60)); }

std::string shown(const Document& value) {
  if (!value.is_scalar()) return value.kind == Document::Kind::List ? "a list" : "a map";
  return value.kind == Document::Kind::Text ? short_quote(value.text) : dump_json(json_of(value));
}

}  // namespace

std::vector<Field> Field::parse(std::string_view text, const std::string& origin) {
  const auto file = std::make_shared<const File>(File{origin, parse_yaml(text, origin)});
  std::vector<Field> roots;
  roots.reserve(file->documents.size());
  for (const Document& root : file->documents) roots.push_back(Field(file, root, root.line, ""));
  return roots;
}

void Field::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}, line {}: {}{}{}", file_->origin, line_, path_, path_.empty() ? "" : ": ", cause));
}

void Field::expect(std::string_view what) const {
  refuse(present() ? fmt::format("expected {}, not {}", what, shown(*value_))
                   : fmt::format("this is missing; give {}", what));
}

const std::vector<Document>& Field::members() const {
  if (present() && value_->kind != Document::Kind::Map) expect("a map of keys and values");
  return value_->children;
}

Field Field::operator[](std::string_view key) const {
  static const Document missing;
  const std::string quoted = short_quote(key);
  std::string path = path_ + (path_.empty() ? "" : ".") + quoted.substr(1, quoted.size() - 2);
  const auto found = std::ranges::lower_bound(members(), key, std::less(), &Document::name);
  if (found == members().end() || found->name != key) return {file_, missing, line_, std::move(path)};
  return {file_, *found, found->line, std::move(path)};
}

std::vector<std::string> Field::keys() const {
  std::vector<std::string> keys;
  keys.reserve(members().size());
  for (const Document& member : members()) keys.push_back(member.name);
  return keys;
}

std::vector<Field> Field::items(std::size_t most) const {
  if (present() && !is_list()) expect("a list");
  if (value_->children.size() > most) refuse(fmt::format("the list may have at most {} items; shorten it", most));
  std::vector<Field> items;
  items.reserve(value_->children.size());
  for (const Document& item : value_->children) {
    items.push_back(Field(file_, item, item.line, fmt::format("{}[{}]", path_, items.size())));
  }
  return items;
}

void Field::allow_keys(const std::vector<std::string_view>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) (*this)[key].refuse("unknown key; use one of " + listed(known));
  }
}

std::string Field::text() const {
  if (!value_->is_scalar()) expect("a single value");
  const std::string_view text = trim(value_->text);
  const auto control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (std::ranges::any_of(text, control)) expect("one line of plain text");
  return std::string(text);
}

std::string Field::lines() const {
  if (!is_text()) expect("text; put a | after the key");
  return value_->text;
}

bool Field::boolean() const {
  if (is_text() && (text() == "true" || text() == "false")) return text() == "true";
  const Json typed = json_of(*value_);
  if (!typed.is_boolean()) expect("true or false");
  return typed.get<bool>();
}

int Field::integer(int least, int most) const {
  const auto number = parse_integer(is_text() ? text() : dump_json(json_of(*value_)));
  if (!number || *number < least || *number > most) expect(fmt::format("a whole number from {} to {}", least, most));
  return static_cast<int>(*number);
}

double Field::fraction() const {
  // Helm values and annotations often have their numbers in quotes.
  const Json number = is_text() ? Json::parse(text(), nullptr, false) : json_of(*value_);
  if (!number.is_number() || number < 0 || number > 1) expect("a number from 0 to 1");
  return number.get<double>();
}

Duration Field::duration(Duration least) const {
  const auto parsed = value_->is_scalar() ? parse_duration(text()) : std::nullopt;
  if (!parsed || *parsed < least || *parsed > longest_duration) {
    expect(fmt::format("a duration such as 90s or 1h30m, from {} to {}", format_duration(least),
                       format_duration(longest_duration)));
  }
  return *parsed;
}

std::size_t Field::choice(const std::vector<std::string_view>& choices) const {
  const auto found = std::ranges::find(choices, is_text() ? text() : "");
  if (found == choices.end()) expect("one of " + listed(choices));
  return static_cast<std::size_t>(found - choices.begin());
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> texts;
  for (const Field& item : items()) texts.push_back(item.text());
  return texts;
}

Labels Field::labels() const {
  Labels labels;
  for (const std::string& key : keys()) labels[key] = (*this)[key].text_or("");
  return labels;
}

Resources Field::resources() const {
  Resources resources;
  for (const std::string& name : keys()) {
    const Field amount = (*this)[name];
    const std::optional<Quantity> quantity = Quantity::parse(amount.text());
    if (!quantity || *quantity < Quantity{}) amount.expect("a quantity such as 4, 500m or 16Gi");
    resources.set(name, *quantity);
  }
  return resources;
}

std::vector<Taint> Field::taints() const {
  std::vector<Taint> taints;
  for (const Field& item : items()) {
    const std::optional<Taint> taint = item.is_text() ? Taint::parse(item.text()) : std::nullopt;
    if (!taint) item.expect("a taint such as key=value:NoSchedule");
    taints.push_back(*taint);
  }
  return taints;
}

std::string Field::manifest(const std::string& namespace_name, const std::string& name) const {
  if (keys().empty()) expect("a Kubernetes object");
  std::ignore = (*this)["metadata"].keys();
  Json object = json_of(*value_);
  object["metadata"]["namespace"] = namespace_name;
  if (!name.empty()) object["metadata"]["name"] = name;
  return dump_json(object);
}

}  // namespace nodetide
