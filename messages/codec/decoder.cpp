#include "messages/codec/decoder.hpp"

#include <fmt/core.h>

#include <charconv>

namespace nodetide::recording {
namespace {

// Far more than Kubernetes supports in one cluster.
constexpr std::size_t most_definitions = 2'000'000;

template <class Number, class... Base>
bool read_whole(std::string_view text, Number& number, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

void Decoder::require(bool holds, const char* what) {
  if (!holds) throw InputError(std::string("expected ") + what);
}

std::size_t Decoder::position_of(std::string_view name, const std::vector<std::string_view>& names) {
  const auto found = std::ranges::find(names, name);
  require(found != names.end(), "a name that this release knows");
  return static_cast<std::size_t>(found - names.begin());
}

void Decoder::spend(std::size_t bytes) {
  list_bytes_ += bytes;
  if (list_bytes_ > most_list_bytes)
    throw InputError(fmt::format("one line holds more than {} MiB of values", most_list_bytes >> 20U));
}

bool Decoder::take_definition(std::string_view kind, const JsonValue& json) {
  list_bytes_ = 0;
  if (kind == "Shape") {
    PodShape shape;
    get(json, shape);
    const Digest digest = shape.digest;
    shapes_[digest] = share(std::move(shape));
  } else if (kind == "Held") {
    // One of an unknown kind still takes up its number.
    get_variant(json, held_.emplace_back());
  } else if (kind == "Forget") {
    std::vector<Digest> unused;
    get(json, unused);
    for (const Digest digest : unused) shapes_.erase(digest);
  } else {
    return false;
  }
  if (shapes_.size() + held_.size() > most_definitions)
    throw InputError(fmt::format("more than {} shapes and objects are defined at once", most_definitions));
  return true;
}

void Decoder::end_checkpoint() {
  in_checkpoint_ = false;
  held_ = decltype(held_)();
  shared_.clear();
}

void Decoder::get(const JsonValue& json, double& value) {
  if (json.kind() == Kind::Text) {
    require(read_whole(json.text(), value), "a number");
  } else {
    value = json.real();
  }
}

void Decoder::get(const JsonValue& json, std::string& text) {
  if (json.kind() != Kind::List) {
    text = json.text();
    return;
  }
  text.clear();
  json.each(Kind::List, [&](std::string_view, const JsonValue& byte) { text += static_cast<char>(byte.natural()); });
}

void Decoder::get(const JsonValue& json, Duration& duration) {
  const std::optional<Duration> parsed = parse_duration(json.text());
  require(parsed.has_value(), "a duration");
  duration = parsed.value_or(Duration{});
}

void Decoder::get(const JsonValue& json, Digest& digest) {
  if (json.kind() == Kind::Text) {
    require(read_whole(json.text(), digest.value, 16), "a digest");
  } else {
    digest.value = json.natural();
  }
}

void Decoder::get(const JsonValue& json, Address& address) {
  std::string text;
  get(json, text);
  const std::size_t gap = text.find(' ');
  address.role = static_cast<Role>(position_of(std::string_view(text).substr(0, gap), names_in<Role>()));
  if (gap != std::string::npos) address.name = text.substr(gap + 1);
}

void Decoder::get(const JsonValue& json, Time& time) {
  if (json.kind() != Kind::Text) {
    time = Time(Duration(json.integer()));
    return;
  }
  // Most times fall in the same second as the one before.
  constexpr std::size_t second_length = 20;
  constexpr std::size_t fraction_length = 9;
  const std::string_view text = json.text();
  std::uint32_t nanoseconds = 0;
  const bool usual = text.size() == second_length + fraction_length + 1 && text.ends_with('Z') &&
                     read_whole(text.substr(second_length, fraction_length), nanoseconds);
  if (usual && text.substr(0, second_length) == second_text_) {
    time = second_ + Duration(nanoseconds);
    return;
  }
  const std::optional<Time> parsed = parse_time(text);
  require(parsed.has_value(), "a time");
  time = parsed.value_or(Time{});
  if (!usual || time.time_since_epoch() % 1s != Duration(nanoseconds)) return;
  second_text_ = text.substr(0, second_length);
  second_ = time - Duration(nanoseconds);
}

void Decoder::get(const JsonValue& json, Shared<PodShape>& shape) {
  if (json.kind() == Kind::Null) return;
  if (json.kind() == Kind::Object) {
    PodShape unsealed;
    spend(sizeof(unsealed));
    get(json, unsealed);
    shape = share(std::move(unsealed));
    return;
  }
  Digest digest;
  get(json, digest);
  const auto known = shapes_.find(digest);
  require(known != shapes_.end(), "the digest of an earlier Shape line");
  shape = known->second;
}

void Decoder::get(const JsonValue& json, Event& event) {
  if (!get_variant(json, event)) throw UnknownKind();
}

void Decoder::get(const JsonValue& json, Action& action) {
  if (!get_variant(json, action)) throw UnknownKind();
}

void Decoder::get(const JsonValue& json, Source& source) {
  const std::vector<std::string_view>& names = names_in<Source>();
  const auto found = std::ranges::find(names, json.text());
  if (found == names.end()) throw UnknownKind();
  source = static_cast<Source>(found - names.begin());
}

// Leaving out an object of a known source would hide it from the core.
void Decoder::get(const JsonValue& json, Object& object) {
  require(get_variant(json, object), "one known kind of object");
}

}  // namespace nodetide::recording
