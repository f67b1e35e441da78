#include "providers/kubernetes/json_reader.hpp"

#include <endian.h>
#include <simdjson.h>

#include <bit>
#include <cstring>
#include <utility>

#include "messages/model/text.hpp"
#include "providers/kubernetes/splitter.hpp"

namespace nodetide::kubernetes {

static_assert(json_padding >= simdjson::SIMDJSON_PADDING);

struct OnDemandJson::Cursor {
  simdjson::ondemand::value& value;
  simdjson::ondemand::json_type type;
  // The way from the root, for messages. Elements of a list have no key.
  const Cursor* parent;
  std::string_view key;
  std::string* fault;
};

namespace {

using JsonType = simdjson::ondemand::json_type;

[[noreturn]] void refuse_json(simdjson::error_code error) {
  throw InputError(std::string("malformed JSON: ") + simdjson::error_message(error));
}

template <class T>
T well_formed(simdjson::simdjson_result<T> result) {
  if (result.error() != simdjson::SUCCESS) refuse_json(result.error());
  return std::move(result).value_unsafe();
}

// The text after an opening quote, unless it has an escape and so must be copied. simdjson has found its end already.
std::optional<std::string_view> plain_text(const char* text) {
  constexpr std::uint64_t ones = 0x0101010101010101U;
  for (std::size_t size = 0;; size += sizeof ones) {
    std::uint64_t word = 0;
    std::memcpy(&word, text + size, sizeof word);
    // Sets the top bit of the first byte that is `c`, and of none before it.
    const auto mark = [bytes = le64toh(word)](unsigned char c) {
      return ((bytes ^ (ones * c)) - ones) & ~bytes & (ones << 7U);
    };
    const std::uint64_t found = mark('"') | mark('\\');
    if (found == 0) continue;
    size += static_cast<std::size_t>(std::countr_zero(found)) / 8;
    return text[size] == '"' ? std::optional(std::string_view(text, size)) : std::nullopt;
  }
}

}  // namespace

void OnDemandJson::expected(std::string_view what) const {
  if (!cursor_->fault->empty()) return;
  std::string path;
  for (const Cursor* step = cursor_; step != nullptr; step = step->parent) {
    if (step->key.empty()) continue;
    if (!path.empty()) path.insert(0, 1, '.');
    path.insert(0, step->key);
  }
  *cursor_->fault = path.append(" is not ").append(what);
}

void OnDemandJson::members(Visit<std::string_view, OnDemandJson> visit) const {
  if (cursor_->type != JsonType::object) {
    expected("an object");
    return;
  }
  for (auto result : well_formed(cursor_->value.get_object())) {
    if (result.error() != simdjson::SUCCESS) refuse_json(result.error());
    simdjson::ondemand::field&& field = std::move(result).value_unsafe();
    const std::optional<std::string_view> plain = plain_text(field.key().raw());
    const std::string_view key = plain ? *plain : well_formed(field.unescaped_key());
    Cursor child{field.value(), well_formed(field.value().type()), cursor_, key, cursor_->fault};
    if (child.type != JsonType::null) visit(key, OnDemandJson(child));
  }
}

void OnDemandJson::member(std::string_view key, Visit<OnDemandJson> visit) const {
  members([&](std::string_view found, OnDemandJson value) {
    if (found == key) visit(value);
  });
}

void OnDemandJson::elements(Visit<OnDemandJson> visit) const {
  if (cursor_->type != JsonType::array) {
    expected("a list");
    return;
  }
  for (auto result : well_formed(cursor_->value.get_array())) {
    simdjson::ondemand::value element = well_formed(result);
    Cursor child{element, well_formed(element.type()), cursor_, {}, cursor_->fault};
    visit(OnDemandJson(child));
  }
}

std::string_view OnDemandJson::text() const {
  if (cursor_->type == JsonType::string) {
    if (const auto plain = plain_text(cursor_->value.raw_json_token().data() + 1)) return *plain;
  }
  std::string_view text;
  if (cursor_->value.get_string().get(text) != simdjson::SUCCESS) expected("a string");
  return text;
}

std::vector<std::string> OnDemandJson::texts() const {
  std::vector<std::string> texts;
  elements([&](OnDemandJson element) { texts.emplace_back(element.text()); });
  return texts;
}

std::string_view OnDemandJson::text_at(std::string_view key) const {
  std::string_view text;
  member(key, [&](OnDemandJson value) { text = value.text(); });
  return text;
}

bool OnDemandJson::boolean() const {
  bool flag = false;
  if (cursor_->value.get_bool().get(flag) != simdjson::SUCCESS) expected("true or false");
  return flag;
}

std::int64_t OnDemandJson::integer() const {
  std::int64_t number = 0;
  if (cursor_->value.get_int64().get(number) != simdjson::SUCCESS) expected("a whole number");
  return number;
}

std::int32_t OnDemandJson::integer32() const {
  const std::int64_t number = integer();
  if (std::in_range<std::int32_t>(number)) return static_cast<std::int32_t>(number);
  expected("a 32-bit number");
  return 0;
}

Quantity OnDemandJson::quantity() const {
  const auto quantity = Quantity::parse(cursor_->type == JsonType::number ? cursor_->value.raw_json_token() : text());
  if (!quantity) expected("a quantity such as 500m or 2Gi");
  return quantity.value_or(Quantity{});
}

Time OnDemandJson::time() const {
  const std::optional<Time> time = parse_time(text());
  if (!time) expected("an RFC 3339 time");
  return time.value_or(Time{});
}

std::string_view OnDemandJson::object_text() const {
  if (cursor_->type == JsonType::object) return well_formed(well_formed(cursor_->value.get_object()).raw_json());
  expected("an object");
  return {};
}

struct JsonReader::State {
  simdjson::ondemand::parser parser;
  std::string copy;
};

JsonReader::JsonReader() : state_(std::make_unique<State>()) {}
JsonReader::~JsonReader() = default;

std::string JsonReader::read(std::string_view json, Visit<OnDemandJson> visit) {
  state_->copy.reserve(json.size() + json_padding);
  state_->copy.assign(json).append(json_padding, ' ');
  return read_padded(std::string_view(state_->copy).substr(0, json.size()), visit);
}

std::string JsonReader::read_padded(std::string_view json, Visit<OnDemandJson> visit) {
  json = trim(json);
  if (!json.starts_with('{') || !json.ends_with('}')) throw InputError("malformed JSON: expected an object");
  simdjson::ondemand::document document = well_formed(state_->parser.iterate(json, json.size() + json_padding));
  std::string fault;
  simdjson::ondemand::value top = well_formed(document.get_value());
  OnDemandJson::Cursor root{top, JsonType::object, nullptr, {}, &fault};
  visit(OnDemandJson(root));
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) refuse_json(simdjson::TRAILING_CONTENT);
  return fault;
}

}  // namespace nodetide::kubernetes
