#include "messages/codec/json_value.hpp"

#include <simdjson.h>

#include <bit>
#include <string>

#include "messages/model/text.hpp"

namespace nodetide::recording {
namespace {

using Element = simdjson::dom::element;

template <class T>
T element_as(const std::array<std::uintptr_t, 2>& handle, const char* what) {
  T value{};
  if (std::bit_cast<Element>(handle).get(value) != simdjson::SUCCESS) throw InputError(std::string("expected ") + what);
  return value;
}

}  // namespace

JsonValue::Kind JsonValue::kind() const {
  switch (std::bit_cast<Element>(handle_).type()) {
    case simdjson::dom::element_type::NULL_VALUE:
      return Kind::Null;
    case simdjson::dom::element_type::STRING:
      return Kind::Text;
    case simdjson::dom::element_type::ARRAY:
      return Kind::List;
    case simdjson::dom::element_type::OBJECT:
      return Kind::Object;
    default:
      return Kind::Other;
  }
}

bool JsonValue::boolean() const { return element_as<bool>(handle_, "true or false"); }
std::int64_t JsonValue::integer() const { return element_as<std::int64_t>(handle_, "a whole number"); }
std::uint64_t JsonValue::natural() const { return element_as<std::uint64_t>(handle_, "a whole number, zero or more"); }
double JsonValue::real() const { return element_as<double>(handle_, "a number"); }
std::string_view JsonValue::text() const { return element_as<std::string_view>(handle_, "text"); }

void JsonValue::walk(Kind container, const void* context, Callback callback) const {
  if (container == Kind::List) {
    for (const Element item : element_as<simdjson::dom::array>(handle_, "a list"))
      callback(context, {}, JsonValue(std::bit_cast<Handle>(item)));
    return;
  }
  for (const auto& member : element_as<simdjson::dom::object>(handle_, "an object"))
    callback(context, member.key, JsonValue(std::bit_cast<Handle>(member.value)));
}

struct JsonParser::State {
  simdjson::dom::parser parser;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

JsonValue JsonParser::parse(std::string_view line) {
  Element root;
  if (const auto error = state_->parser.parse(line.data(), line.size()).get(root); error != simdjson::SUCCESS)
    throw InputError(simdjson::error_message(error));
  return JsonValue(std::bit_cast<JsonValue::Handle>(root));
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace nodetide::recording
