#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

namespace nodetide::recording {

// A view of part of a parsed line. It keeps the parser's large header out of the files that decode records.
// Asking for the wrong type throws InputError.
class JsonValue {
 public:
  enum class Kind : std::uint8_t { Null, Text, List, Object, Other };

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::uint64_t natural() const;
  [[nodiscard]] double real() const;
  [[nodiscard]] std::string_view text() const;

  // Calls visit(key, value) for each member of an object, or for each item of a list with an empty key.
  template <class Visitor>
  void each(Kind container, const Visitor& visit) const {
    walk(container, &visit, [](const void* context, std::string_view key, const JsonValue& value) {
      (*static_cast<const Visitor*>(context))(key, value);
    });
  }

 private:
  friend class JsonParser;
  using Callback = void (*)(const void*, std::string_view, const JsonValue&);
  using Handle = std::array<std::uintptr_t, 2>;

  explicit JsonValue(Handle handle) : handle_(handle) {}
  void walk(Kind container, const void* context, Callback callback) const;

  Handle handle_;
};

class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // The result lasts until the next call. Throws InputError.
  JsonValue parse(std::string_view line);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

bool is_utf8(std::string_view text);

}  // namespace nodetide::recording
