#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/quantity.hpp"
#include "messages/model/time.hpp"

namespace nodetide::kubernetes {

// Refers to a function for the length of one call, and allocates nothing.
template <class... Arguments>
class Visit {
 public:
  template <class Function>
  Visit(const Function& function)
      : function_(&function), call_([](const void* target, Arguments... arguments) {
          (*static_cast<const Function*>(target))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void*, Arguments...);
};

// A value in a document that is read front to back: read it at most once, inside the call that handed it over. What
// is not read is skipped. A value of the wrong type is noted as a fault and reads as empty, so the rest is still read.
// Views last as long as the document's text, and until the reader's next document.
class OnDemandJson {
 public:
  struct Cursor;
  explicit OnDemandJson(Cursor& cursor) : cursor_(&cursor) {}

  // Null members count as absent.
  void members(Visit<std::string_view, OnDemandJson> visit) const;
  void member(std::string_view key, Visit<OnDemandJson> visit) const;
  void elements(Visit<OnDemandJson> visit) const;

  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::int32_t integer32() const;
  [[nodiscard]] Quantity quantity() const;
  [[nodiscard]] Time time() const;
  // The JSON text of an object, followed in memory by the padding that `read_padded` needs.
  [[nodiscard]] std::string_view object_text() const;
  // The text of one member of an object.
  [[nodiscard]] std::string_view text_at(std::string_view key) const;

  // Notes that this value is not what was expected: "a known operator".
  void expected(std::string_view what) const;

 private:
  Cursor* cursor_;
};

// Reads one JSON object after another with simdjson, building no tree. For one thread at a time.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  // Returns the first fault ("spec.priority is not a whole number"), or nothing. Throws InputError if the text is not
  // a JSON object.
  [[nodiscard]] std::string read(std::string_view json, Visit<OnDemandJson> visit);
  // The same without a copy, for text that is followed by `json_padding` readable bytes.
  [[nodiscard]] std::string read_padded(std::string_view json, Visit<OnDemandJson> visit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::kubernetes
