#pragma once

#include <any>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "messages/codec/names.hpp"

namespace nodetide::recording {

// Writes records as JSON lines, straight into text. It leaves out fields that have their default value, and puts
// what many records share on lines of its own, before the first line that refers to it.
class Encoder {
 public:
  enum class Style : std::uint8_t {
    Plain,
    // Keeps default values.
    Whole,
    // Writes each Shared value once.
    Checkpoint,
    // Refers to no other line.
    Alone,
    // Both whole and alone. Digests are numbers, and bytes that are not UTF-8 are replaced.
    Document,
  };

  // One value with no line around it. The style must be `Alone` or `Document`.
  template <class T>
  static std::string text_of(const T& value, Style style) {
    Encoder encoder;
    encoder.style_ = style;
    encoder.put(value);
    return std::move(encoder.out_);
  }

  // Appends `{"KIND":…}` and a line end to `lines`, where `fill` writes the value.
  template <class Fill>
  void line(std::string_view kind, Style style, const Fill& fill) {
    const Style outer = std::exchange(style_, style);
    const std::size_t start = out_.size();
    open(kind);
    fill();
    out_ += "}\n";
    lines.append(out_, start);
    out_.resize(start);
    style_ = outer;
  }
  // Call between lines. Frees what the last checkpoint held, and forgets all shapes once there are too many.
  void tidy();

  // Writes `{"key":`, `,"key":` and `}`.
  void open(std::string_view key) { put_key('{', key); }
  void more(std::string_view key) { put_key(',', key); }
  void close() { out_ += '}'; }

  void put(bool value) { out_ += value ? "true" : "false"; }
  void put(std::int64_t value);
  void put(std::uint64_t value);
  void put(double value);
  void put(const std::string& text);
  void put(Duration duration);
  void put(Time time);
  void put(Digest digest);
  void put(const Address& address);
  void put(const Shared<PodShape>& shape);
  // These two are compiled once.
  void put(const Event& event);
  void put(const Object& object);

  template <class T>
  void put(const T& value) {
    if constexpr (SavesItself<T>) {
      put(value.save());
    } else if constexpr (Record<T>) {
      put_record(value);
    } else if constexpr (std::is_integral_v<T>) {
      put(WidestOf<T>{value});
    } else if constexpr (StoredAsName<T>) {
      put_name(name_of(value));
    } else if constexpr (NamedEnum<T>) {
      put_name(names_in<T>().at(static_cast<std::size_t>(value)));
    } else if constexpr (is_instance<T, Id>) {
      put(value.value);
    } else if constexpr (Nullable<T>) {
      put_nullable(value);
    } else if constexpr (is_instance<T, std::pair>) {
      out_ += '[';
      put(value.first);
      out_ += ',';
      put(value.second);
      out_ += ']';
    } else if constexpr (is_instance<T, std::variant>) {
      put_variant(value);
    } else {
      put_list(value);
    }
  }

  std::string lines;

 private:
  void put_key(char before, std::string_view key);
  void put_name(std::string_view name);
  std::uint64_t hold(const Object& object, const void* address);

  template <class T>
  static const T& blank() {
    static const T value = absent_record<T>();
    return value;
  }

  template <class T>
  void put_record(const T& value) {
    char before = '{';
    [[maybe_unused]] auto name = names_in<T>().begin();
    value.visit_fields([&](std::string_view, const auto&... fields) {
      blank<T>().visit_fields(
          [&](std::string_view, const auto&... defaults) { (put_field(before, *name++, fields, defaults), ...); });
    });
    out_ += before == '{' ? "{}" : "}";
  }

  template <class T>
  void put_field(char& before, std::string_view name, const T& field, const T& usual) {
    if constexpr (!SavesItself<T>) {
      if (style_ != Style::Whole && style_ != Style::Document && field == usual) return;
    }
    put_key(std::exchange(before, ','), name);
    put(field);
  }

  template <class T>
  void put_variant(const T& value) {
    std::visit(
        [&]<class Alternative>(const Alternative& held) {
          open(kind_of<Alternative>());
          put(held);
          close();
        },
        value);
  }

  template <class T>
  void put_list(const T& list) {
    char before = '[';
    for (const auto& element : list) {
      out_ += std::exchange(before, ',');
      put(element);
    }
    out_ += before == '[' ? "[]" : "]";
  }

  template <class T>
  void put_nullable(const T& value) {
    if (!value) {
      out_ += "null";
      return;
    }
    if constexpr (is_instance<T, Shared>) {
      if (style_ == Style::Checkpoint) {
        put_once(value);
        return;
      }
    }
    put(*value);
  }

  // A number refers to a Held line, or to an earlier `{"shared":N,"value":…}` on this line.
  template <class T>
  void put_once(const Shared<T>& value) {
    if constexpr (is_alternative<Shared<T>, Object>) {
      put(hold(value, value.get()));
    } else {
      const auto [entry, added] = shared_.try_emplace(value.get(), shared_.size());
      if (!added) {
        put(entry->second);
        return;
      }
      alive_.emplace_back(value);
      open("shared");
      put(entry->second);
      more("value");
      put(*value);
      close();
    }
  }

  // The lines that have been begun, innermost last.
  std::string out_;
  Style style_ = Style::Plain;
  std::map<Digest, Shared<PodShape>> shapes_;

  std::unordered_map<const void*, std::uint64_t> held_;
  std::unordered_map<const void*, std::uint64_t> shared_;
  // Keeps those values alive, so that no other value can get one of their addresses.
  std::vector<std::any> alive_;
  std::chrono::sys_seconds second_;
  std::string second_text_;
};

}  // namespace nodetide::recording
