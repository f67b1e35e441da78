#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages/model/resources.hpp"
#include "messages/model/taint.hpp"
#include "messages/model/text.hpp"
#include "messages/model/time.hpp"
#include "support/text/document.hpp"

namespace nodetide {

// A place in a YAML file, which need not hold a value. Each way to read it throws an InputError that names the file,
// the line, the key and what is expected there. A missing list or map reads as an empty one.
class Field {
 public:
  // The root of each document.
  static std::vector<Field> parse(std::string_view text, const std::string& origin);

  [[nodiscard]] bool present() const { return value_->present(); }
  [[nodiscard]] bool is_text() const { return value_->kind == Document::Kind::Text; }
  [[nodiscard]] bool is_list() const { return value_->kind == Document::Kind::List; }
  // If nothing is written here, the line of the nearest parent.
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] std::vector<Field> items(std::size_t most = 100'000) const;
  void allow_keys(const std::vector<std::string_view>& known) const;

  // A number or a boolean reads as it is written.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string text_or(const std::string& fallback) const { return present() ? text() : fallback; }
  // Text of any number of lines, untouched.
  [[nodiscard]] std::string lines() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] int integer(int least, int most) const;
  [[nodiscard]] double fraction() const;
  [[nodiscard]] Duration duration(Duration least = 0s) const;
  // The position of its text among the choices.
  [[nodiscard]] std::size_t choice(const std::vector<std::string_view>& choices) const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] Labels labels() const;
  [[nodiscard]] Resources resources() const;
  [[nodiscard]] std::vector<Taint> taints() const;
  // A Kubernetes object as JSON, with `metadata.namespace` set to this, and its name too if one is given.
  [[nodiscard]] std::string manifest(const std::string& namespace_name, const std::string& name = "") const;

  [[noreturn]] void refuse(std::string_view cause) const;
  // Gives this place to any InputError that `read` throws.
  template <class Read>
  auto blame(const Read& read) const {
    try {
      return read();
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

 private:
  struct File {
    std::string origin;
    std::vector<Document> documents;
  };

  Field(std::shared_ptr<const File> file, const Document& value, int line, std::string path)
      : file_(std::move(file)), value_(&value), line_(line), path_(std::move(path)) {}
  [[nodiscard]] const std::vector<Document>& members() const;
  [[noreturn]] void expect(std::string_view what) const;

  std::shared_ptr<const File> file_;
  const Document* value_;
  int line_;
  // As a person would name it: "groups[0].max".
  std::string path_;
};

inline constexpr Duration longest_duration = 30 * 24h;

}  // namespace nodetide
