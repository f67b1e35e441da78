#pragma once

#include <fmt/core.h>

#include <optional>
#include <set>
#include <string>
#include <typeindex>
#include <variant>

#include "messages/codec/digest.hpp"
#include "messages/codec/encoder.hpp"

namespace nodetide::test {

// Says what the code stores, one fact to a line. Something new adds lines, and any other change takes a line away.
class Schema {
 public:
  // Adds a format whose top is a T, and all that it can hold.
  template <class T>
  void add(const std::string& format) {
    lines.insert(fmt::format("{} is {}", format, type_of<T>({format})));
  }

  std::set<std::string> lines;
  // The stored names of the records that were reached.
  std::set<std::string> records;
  // What no format may hold.
  std::set<std::string> faults;

 private:
  struct Place {
    std::string path;
    // It is part of a stored digest, which goes by positions and not by names.
    bool digested = false;

    [[nodiscard]] std::string position(std::size_t index) const {
      return digested ? fmt::format(", digested as {}", index) : "";
    }
  };

  template <class T>
  std::string type_of(const Place& place) {
    if constexpr (GoesByCppNames<T>) {
      faults.insert(place.path + " needs a type declared by NODETIDE_STORED_RECORD or NODETIDE_STORED_ENUM");
      return "unstored";
    } else if constexpr (Record<T>) {
      add_record<T>();
      return std::string(T::record_name);
    } else if constexpr (StoredAsName<T>) {
      add_choices({place.path}, {T::known_names().begin(), T::known_names().end()});
      return "name";
    } else if constexpr (NamedEnum<T>) {
      add_choices(place, recording::names_in<T>());
      return "name";
    } else if constexpr (is_instance<T, std::variant>) {
      add_alternatives(place, T{});
      return "variant";
    } else if constexpr (is_instance<T, Id> && !std::is_same_v<T, Digest>) {
      return type_of<decltype(T::value)>(place);
    } else if constexpr (Nullable<T>) {
      return "optional " + type_of<std::remove_cvref_t<decltype(*T{})>>(place);
    } else if constexpr (Mapping<T>) {
      return fmt::format("map from {} to {}", type_of<typename T::key_type>(place),
                         type_of<typename T::mapped_type>(place));
    } else if constexpr (requires { typename T::value_type; } && !std::is_same_v<T, std::string>) {
      return "list of " + type_of<typename T::value_type>(place);
    } else {
      return scalar_name<T>();
    }
  }

  template <class T>
  static std::string scalar_name() {
    if constexpr (std::is_same_v<T, std::string>) {
      return "text";
    } else if constexpr (std::is_same_v<T, Digest>) {
      return "digest";
    } else if constexpr (std::is_same_v<T, Time>) {
      return "time";
    } else if constexpr (std::is_same_v<T, Duration>) {
      return "duration";
    } else if constexpr (std::is_same_v<T, bool>) {
      return "bool";
    } else if constexpr (std::is_same_v<T, double>) {
      return "real";
    } else {
      static_assert(std::is_integral_v<T>, "say here how this type is stored");
      return fmt::format("{}{}", std::is_signed_v<T> ? "int" : "uint", sizeof(T) * 8);
    }
  }

  template <class T>
  void add_record() {
    if (!seen_.insert(typeid(T)).second) return;
    const std::string record(T::record_name);
    if (!records.insert(record).second) faults.insert("two records have the stored name " + record);
    if constexpr (StablyDigested<T>) lines.insert(fmt::format("{} has {} original fields", record, T::original_fields));
    const std::vector<std::string_view>& names = recording::names_in<T>();
    expect_distinct(record, names);
    absent_record<T>().visit_fields([&](std::string_view, const auto&... defaults) {
      [[maybe_unused]] std::size_t index = 0;
      ((add_field({record + "." + std::string(names.at(index)), StablyDigested<T>}, index, defaults), ++index), ...);
    });
  }

  template <class T>
  void add_field(const Place& place, std::size_t index, const T& usual) {
    std::string line = fmt::format("{} is {}", place.path, type_of<T>(place));
    // A record with `when_absent` is always written, because its own defaults differ from release to release.
    if constexpr (!requires { T::when_absent(); })
      line += ", by default " + recording::Encoder::text_of(usual, recording::Encoder::Style::Alone);
    lines.insert(line + place.position(index));
  }

  template <class... Alternatives>
  void add_alternatives(const Place& place, const std::variant<Alternatives...>& /*variant*/) {
    (type_of<Alternatives>(place), ...);
    add_choices(place, {recording::kind_of<Alternatives>()...});
  }

  void add_choices(const Place& place, const std::vector<std::string_view>& names) {
    expect_distinct(place.path, names);
    for (std::size_t index = 0; index < names.size(); ++index)
      lines.insert(fmt::format("{} can be {}{}", place.path, names[index], place.position(index)));
  }

  void expect_distinct(const std::string& path, const std::vector<std::string_view>& names) {
    if (std::set(names.begin(), names.end()).size() != names.size()) faults.insert(path + " repeats a stored name");
  }

  std::set<std::type_index> seen_;
};

}  // namespace nodetide::test
