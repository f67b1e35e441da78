#include "support/text/field.hpp"

#include <fmt/core.h>

#include "support/text/yaml.hpp"

namespace nodetide {

struct Field::Place {
  std::string origin;
  std::shared_ptr<const YamlDocument> document;
  // The same with every scalar as text, so that the label 1.30 does not become 1.3, nor `on` become `true`.
  std::shared_ptr<const Json> written;
  // Null if nothing is written there.
  const Json* value = nullptr;
  Json::json_pointer pointer;
  // As a person would name it: "groups[0].max".
  std::string path;
};

namespace {

std::string listed(const std::vector<std::string_view>& names) { return join({names.begin(), names.end()}, ", "); }

// Short, and with no control characters.
std::string shown(const Json& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "a map";
  constexpr std::size_t longest = 60;
  return dump_json(value.is_string() ? Json(value.get_ref<const std::string&>().substr(0, longest)) : value);
}

}  // namespace

std::vector<Field> Field::parse(std::string_view text, const std::string& origin) {
  std::vector<YamlDocument> spelt = parse_yaml(text, origin, Scalars::AsWritten);
  std::vector<Field> roots;
  for (YamlDocument& parsed : parse_yaml(text, origin)) {
    const auto document = std::make_shared<const YamlDocument>(std::move(parsed));
    const auto written = std::make_shared<const Json>(std::move(spelt.at(roots.size()).value));
    roots.push_back(Field(
        std::make_shared<const Place>(Place{origin, document, written, &document->value, Json::json_pointer(), ""})));
  }
  return roots;
}

bool Field::present() const { return place_->value != nullptr && !place_->value->is_null(); }
bool Field::is_text() const { return present() && place_->value->is_string(); }
bool Field::is_list() const { return present() && place_->value->is_array(); }

int Field::line() const { return place_->document->line_of(place_->pointer.to_string()); }

void Field::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}, line {}: {}{}{}", place_->origin, line(), place_->path,
                               place_->path.empty() ? "" : ": ", cause));
}

void Field::expect(std::string_view what) const {
  refuse(present() ? fmt::format("expected {}, not {}", what, shown(*place_->value))
                   : fmt::format("this is missing; give {}", what));
}

Field Field::operator[](std::string_view key) const {
  if (present() && !place_->value->is_object()) expect("a map of keys and values");
  Place child = *place_;
  const std::string quoted = shown(Json(key));
  child.value = present() && place_->value->contains(key) ? &place_->value->at(key) : nullptr;
  child.pointer /= std::string(key);
  child.path += (child.path.empty() ? "" : ".") + quoted.substr(1, quoted.size() - 2);
  return Field(std::make_shared<const Place>(std::move(child)));
}

std::vector<std::string> Field::keys() const {
  if (!present()) return {};
  if (!place_->value->is_object()) expect("a map of keys and values");
  std::vector<std::string> keys;
  for (const auto& member : place_->value->items()) keys.push_back(member.key());
  return keys;
}

std::vector<Field> Field::items(std::size_t most) const {
  if (!present()) return {};
  if (!is_list()) expect("a list");
  if (place_->value->size() > most) refuse(fmt::format("the list may have at most {} items; shorten it", most));
  std::vector<Field> items;
  for (const Json& value : *place_->value) {
    Place child = *place_;
    child.value = &value;
    child.pointer /= items.size();
    child.path += fmt::format("[{}]", items.size());
    items.push_back(Field(std::make_shared<const Place>(std::move(child))));
  }
  return items;
}

void Field::allow_keys(const std::vector<std::string_view>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) (*this)[key].refuse("unknown key; use one of " + listed(known));
  }
}

std::string Field::text() const {
  if (!present() || place_->value->is_structured()) expect("a single value");
  const Json& written =
      place_->written->contains(place_->pointer) ? place_->written->at(place_->pointer) : *place_->value;
  const std::string text = written.is_string() ? written.get<std::string>() : written.dump();
  const auto control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (std::ranges::any_of(trim(text), control)) expect("one line of plain text");
  return std::string(trim(text));
}

std::string Field::lines() const {
  if (!is_text()) expect("text; put a | after the key");
  return place_->value->get<std::string>();
}

bool Field::boolean() const {
  if (is_text() && (text() == "true" || text() == "false")) return text() == "true";
  if (!present() || !place_->value->is_boolean()) expect("true or false");
  return place_->value->get<bool>();
}

int Field::integer(int least, int most) const {
  const auto number = present() ? parse_integer(is_text() ? text() : place_->value->dump()) : std::nullopt;
  if (!number || *number < least || *number > most) expect(fmt::format("a whole number from {} to {}", least, most));
  return static_cast<int>(*number);
}

double Field::fraction() const {
  // Helm values and annotations often have their numbers in quotes.
  Json number = present() ? *place_->value : Json();
  if (is_text()) number = Json::parse(text(), nullptr, false);
  if (!number.is_number() || number < 0 || number > 1) expect("a number from 0 to 1");
  return number.get<double>();
}

Duration Field::duration(Duration least) const {
  const auto parsed = present() && !place_->value->is_structured() ? parse_duration(text()) : std::nullopt;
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

std::string Field::manifest(const std::string& space, const std::string& name) const {
  if (keys().empty()) expect("a Kubernetes object");
  std::ignore = (*this)["metadata"].keys();
  Json object = *place_->value;
  object["metadata"]["namespace"] = space;
  if (!name.empty()) object["metadata"]["name"] = name;
  return dump_json(object);
}

}  // namespace nodetide
