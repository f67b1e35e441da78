#include "actors/runtime/checkpoint.hpp"

#include "actors/runtime/core_state.hpp"
#include "messages/codec/decoder.hpp"
#include "messages/codec/digest.hpp"
#include "messages/codec/encoder.hpp"

namespace nodetide {
namespace {

// Adds the names and types of all that a T can hold.
template <class T>
void add_layout(Digester& digester) {
  if constexpr (recording::SavesItself<T>) {
    add_layout<decltype(T{}.save())>(digester);
  } else if constexpr (Record<T>) {
    T{}.visit_fields([&]<class... Fields>(std::string_view names, const Fields&...) {
      digester.add(T::record_name);
      digester.add(names);
      (add_layout<Fields>(digester), ...);
    });
  } else if constexpr (NamedEnum<T>) {
    digester.add(enumerator_names(T{}));
  } else if constexpr (is_instance<T, Id>) {
    add_layout<decltype(T::value)>(digester);
  } else if constexpr (Nullable<T>) {
    digester.add(std::string_view("nullable"));
    add_layout<std::remove_cvref_t<decltype(*T{})>>(digester);
  } else if constexpr (is_instance<T, std::pair> || is_instance<T, std::variant>) {
    [&]<template <class...> class Holder, class... Parts>(const Holder<Parts...>&) {
      (add_layout<Parts>(digester), ...);
    }(T{});
  } else if constexpr (Mapping<T>) {
    add_layout<typename T::key_type>(digester);
    add_layout<typename T::mapped_type>(digester);
  } else if constexpr (requires { typename T::value_type; }) {
    digester.add(std::string_view("list"));
    add_layout<typename T::value_type>(digester);
  } else {
    digester.add(sizeof(T) * 4 + (std::is_integral_v<T> ? 1 : 0) + (std::is_same_v<T, Time> ? 2 : 0));
  }
}

Digest core_layout() {
  Digester digester;
  add_layout<CoreState>(digester);
  return digester.result();
}

struct SavedCoreState final : recording::SavedCore {
  void encode(recording::Encoder& encoder) const override {
    encoder.open("layout");
    encoder.put(core_layout());
    encoder.more("state");
    encoder.put(state);
    encoder.close();
  }

  CoreState state;
};

}  // namespace

ActorState reloaded(const ActorState& state) {
  recording::Encoder encoder;
  encoder.line(ActorState::record_name, recording::Encoder::Style::Checkpoint, [&] { encoder.put(state); });
  recording::JsonParser parser;
  recording::Decoder decoder;
  ActorState copy;
  for (const std::string_view line : split_list(encoder.lines, '\n')) {
    parser.parse(line).each(recording::JsonValue::Kind::Object,
                            [&](std::string_view kind, const recording::JsonValue& json) {
                              if (decoder.take_definition(kind, json)) return;
                              decoder.begin_checkpoint();
                              decoder.get(json, copy);
                            });
  }
  return copy;
}

recording::Checkpoint make_checkpoint(CoreState state, Time time) {
  auto saved = std::make_shared<SavedCoreState>();
  saved->state = std::move(state);
  return {time, std::move(saved)};
}

const CoreState& state_in(const recording::Checkpoint& checkpoint) {
  return dynamic_cast<const SavedCoreState&>(*checkpoint.core).state;
}

std::shared_ptr<const recording::SavedCore> load_core(recording::Decoder& decoder, const recording::JsonValue& json) {
  Digest layout;
  std::shared_ptr<SavedCoreState> saved;
  json.each(recording::JsonValue::Kind::Object, [&](std::string_view key, const recording::JsonValue& member) {
    if (key == "layout") recording::Decoder::get(member, layout);
    if (key != "state" || layout != core_layout()) return;
    saved = std::make_shared<SavedCoreState>();
    decoder.get(member, saved->state);
  });
  return saved;
}

}  // namespace nodetide
