#pragma once

#include <algorithm>
#include <any>
#include <map>
#include <string>
#include <utility>

#include "messages/codec/json_value.hpp"
#include "messages/codec/names.hpp"

namespace nodetide::recording {

// An event, a command or a source of a later release. Lists leave these out.
class UnknownKind : public InputError {
 public:
  UnknownKind() : InputError("expected a kind of event, command or source that this release knows") {}
};

// Reads what Encoder writes, into values that are freshly made. Unknown fields are skipped and missing ones keep
// their defaults, so that releases can add fields. Throws InputError.
class Decoder {
  using Kind = JsonValue::Kind;

 public:
  // What the lists of one line may take in memory, however short its text.
  static constexpr std::size_t most_list_bytes = std::size_t{512} << 20U;

  // To be called for each line. Returns whether it was one of those that later lines refer to.
  bool take_definition(std::string_view kind, const JsonValue& json);
  // Between these two, each Shared value is written once.
  void begin_checkpoint() { in_checkpoint_ = true; }
  void end_checkpoint();

  static void get(const JsonValue& json, bool& value) { value = json.boolean(); }
  static void get(const JsonValue& json, std::int64_t& value) { value = json.integer(); }
  static void get(const JsonValue& json, std::uint64_t& value) { value = json.natural(); }
  static void get(const JsonValue& json, double& value);
  static void get(const JsonValue& json, std::string& text);
  static void get(const JsonValue& json, Duration& duration);
  static void get(const JsonValue& json, Digest& digest);
  static void get(const JsonValue& json, Address& address);
  void get(const JsonValue& json, Time& time);
  void get(const JsonValue& json, Shared<PodShape>& shape);
  void get(const JsonValue& json, Event& event);
  void get(const JsonValue& json, Object& object);
  void get(const JsonValue& json, Action& action);
  static void get(const JsonValue& json, Source& source);

  // False in place of an UnknownKind.
  template <class T>
  bool get_if_known(const JsonValue& json, T& value) {
    try {
      get(json, value);
      return true;
    } catch (const UnknownKind&) {
      return false;
    }
  }

  template <class T>
  void get(const JsonValue& json, T& value) {
    if constexpr (SavesItself<T>) {
      decltype(value.save()) saved;
      get(json, saved);
      value = T::load(saved);
    } else if constexpr (Record<T>) {
      get_record(json, value);
    } else if constexpr (std::is_integral_v<T>) {
      WidestOf<T> wide = 0;
      get(json, wide);
      require(std::in_range<T>(wide), "a smaller number");
      value = static_cast<T>(wide);
    } else if constexpr (StoredAsName<T>) {
      require(value.read_name(json.text()), "a short name of letters and digits");
    } else if constexpr (NamedEnum<T>) {
      value = static_cast<T>(position_of(json.text(), names_in<T>()));
    } else if constexpr (is_instance<T, Id>) {
      get(json, value.value);
    } else if constexpr (is_instance<T, std::optional>) {
      value = std::nullopt;
      if (json.kind() != Kind::Null) get(json, value.emplace(typename T::value_type{}));
    } else if constexpr (is_instance<T, Shared>) {
      get_shared(json, value);
    } else if constexpr (is_instance<T, std::pair>) {
      get_pair(json, value.first, value.second);
    } else if constexpr (is_instance<T, std::variant>) {
      require(get_variant(json, value), "one known kind of message");
    } else {
      get_list(json, value);
    }
  }

 private:
  static void require(bool holds, const char* what);
  static std::size_t position_of(std::string_view name, const std::vector<std::string_view>& names);
  void spend(std::size_t bytes);

  template <class T>
  void get_record(const JsonValue& json, T& value) {
    // A missing field has the default of its own record, not one that an outer record gives it.
    value = absent_record<T>();
    const std::vector<std::string_view>& names = names_in<T>();
    auto expected = names.begin();
    json.each(Kind::Object, [&](std::string_view key, [[maybe_unused]] const JsonValue& member) {
      auto name = std::find(expected, names.end(), key);
      if (name == names.end()) name = std::ranges::find(names, key);
      if (name == names.end()) return;
      expected = name + 1;
      value.visit_fields([&](std::string_view, auto&... fields) {
        [[maybe_unused]] auto countdown = name - names.begin();
        ((countdown-- == 0 ? get(member, fields) : void()), ...);
      });
    });
    if constexpr (std::is_same_v<T, Pod> || std::is_same_v<T, DaemonSet>)
      require(static_cast<bool>(value.shape), "a shape");
    if constexpr (std::is_same_v<T, Observed>)
      require(std::visit([](const auto& held) { return static_cast<bool>(held); }, value.object), "an object");
  }

  // False if the kind is unknown.
  template <class... Alternatives>
  bool get_variant(const JsonValue& json, std::variant<Alternatives...>& value) {
    int keys = 0;
    int found = 0;
    json.each(Kind::Object, [&](std::string_view key, const JsonValue& member) {
      ++keys;
      ((key == kind_of<Alternatives>() ? (++found, get(member, value.template emplace<Alternatives>())) : void()), ...);
    });
    require(found == 1 || keys == 1, "one known kind of message");
    return found == 1;
  }

  template <class First, class Second>
  void get_pair(const JsonValue& json, First& first, Second& second) {
    int count = 0;
    json.each(Kind::List, [&](std::string_view, const JsonValue& item) {
      require(count < 2, "a pair");
      count++ == 0 ? get(item, first) : get(item, second);
    });
    require(count == 2, "a pair");
  }

  template <class T>
  void get_list(const JsonValue& json, T& list) {
    list = T{};
    json.each(Kind::List, [&](std::string_view, const JsonValue& item) {
      if constexpr (Mapping<T>) {
        std::pair entry{typename T::key_type{}, typename T::mapped_type{}};
        spend(sizeof(entry));
        get(item, entry);
        // In any other order, filling a sorted vector takes quadratic time.
        if constexpr (is_instance<T, FlatMap>)
          require(list.empty() || std::prev(list.end())->first < entry.first, "keys in ascending order");
        list[entry.first] = std::move(entry.second);
      } else {
        typename T::value_type element{};
        spend(sizeof(element));
        if (!get_if_known(item, element)) return;
        if constexpr (is_instance<decltype(element), Shared>) require(static_cast<bool>(element), "no null in a list");
        list.insert(list.end(), std::move(element));
      }
    });
  }

  template <class T>
  void get_shared(const JsonValue& json, Shared<T>& value) {
    if (json.kind() == Kind::Null) return;
    if (!in_checkpoint_) {
      T held{};
      spend(sizeof(held));
      get(json, held);
      value = share(std::move(held));
    } else if constexpr (is_alternative<Shared<T>, Object>) {
      const auto* held = json.natural() < held_.size() ? std::get_if<Shared<T>>(&held_[json.natural()]) : nullptr;
      require(held != nullptr, "the number of a Held line of the right kind");
      value = *held;
    } else {
      get_once(json, value);
    }
  }

  template <class T>
  void get_once(const JsonValue& json, Shared<T>& value) {
    std::uint64_t number = 0;
    if (json.kind() != Kind::Object) {
      number = json.natural();
    } else {
      T held{};
      json.each(Kind::Object, [&](std::string_view key, const JsonValue& member) {
        key == "shared" ? get(member, number) : get(member, held);
      });
      shared_[number] = share(std::move(held));
    }
    const auto* known = std::any_cast<Shared<T>>(&shared_[number]);
    require(known != nullptr, "the number of an earlier shared value");
    value = *known;
  }

  bool in_checkpoint_ = false;
  std::size_t list_bytes_ = 0;
  std::map<Digest, Shared<PodShape>> shapes_;
  std::vector<Object> held_;
  std::map<std::uint64_t, std::any> shared_;
  Time second_;
  std::string second_text_;
};

}  // namespace nodetide::recording
