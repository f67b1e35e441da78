#include "messages/codec/encoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "messages/codec/json_value.hpp"
#include "messages/model/printable.hpp"

namespace nodetide::recording {
namespace {

constexpr std::size_t most_shapes_held = 4096;

template <class Number>
void append_number(std::string& out, Number number) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
  out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

template <std::size_t width, unsigned base>
void append_digits(std::string& out, std::uint64_t number) {
  constexpr std::string_view alphabet = "0123456789abcdef";
  std::array<char, width> digits{};
  for (std::size_t at = width; at-- > 0; number /= base) digits[at] = alphabet[number % base];
  out.append(digits.data(), width);
}

bool is_plain_letter(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

}  // namespace

void Encoder::put_key(char before, std::string_view key) {
  out_ += before;
  put_name(key);
  out_ += ':';
}

void Encoder::put_name(std::string_view name) {
  out_ += '"';
  out_ += name;
  out_ += '"';
}

void Encoder::put(std::int64_t value) { append_number(out_, value); }
void Encoder::put(std::uint64_t value) { append_number(out_, value); }

void Encoder::put(double value) {
  if (std::isfinite(value)) {
    append_number(out_, value);
  } else {
    put_name(fmt::format("{}", value));
  }
}

void Encoder::put(const std::string& text) {
  if (std::ranges::all_of(text, [](char c) { return is_plain_letter(c); })) {
    put_name(text);
  } else if (style_ == Style::Document || is_utf8(text)) {
    append_escaped(out_ += '"', text, true);
    out_ += '"';
  } else {
    // Bytes that JSON cannot hold as text must still come back unchanged.
    put(std::vector<unsigned char>(text.begin(), text.end()));
  }
}

void Encoder::put(Duration duration) { put_name(format_duration(duration)); }

void Encoder::put(Time time) {
  // `parse_time` clamps later dates, so those are written as numbers.
  if (time < Time{} || time > latest_time) {
    put(time.time_since_epoch().count());
    return;
  }
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  if (second != second_ || second_text_.empty()) {
    second_ = second;
    second_text_ = '"' + format_time(second);
    second_text_.pop_back();
  }
  out_ += second_text_;
  if (time != second) append_digits<9, 10>(out_ += '.', static_cast<std::uint64_t>((time - second).count()));
  out_ += "Z\"";
}

void Encoder::put(Digest digest) {
  if (style_ == Style::Document) {
    put(digest.value);
    return;
  }
  append_digits<16, 16>(out_ += '"', digest.value);
  out_ += '"';
}

void Encoder::put(const Address& address) {
  if (address.name.empty()) {
    put(address.role);
  } else {
    put(address.text());
  }
}

void Encoder::put(const Shared<PodShape>& shape) {
  if (!shape || style_ == Style::Alone || style_ == Style::Document) {
    put_nullable(shape);
    return;
  }
  const auto [entry, added] = shapes_.try_emplace(shape->digest, shape);
  if (added) line("Shape", Style::Plain, [&] { put(*shape); });
  // A shape that was changed after sealing is not the one that its digest names.
  if (entry->second != shape) {
    put(*shape);
    return;
  }
  if (entry->second.get() != shape.get()) entry->second = shape;
  put(shape->digest);
}

void Encoder::put(const Event& event) { put_variant(event); }
void Encoder::put(const Object& object) { put_variant(object); }

std::uint64_t Encoder::hold(const Object& object, const void* address) {
  const auto [entry, added] = held_.try_emplace(address, held_.size());
  if (added) {
    alive_.emplace_back(object);
    line("Held", Style::Plain, [&] { put(object); });
  }
  return entry->second;
}

void Encoder::tidy() {
  if (!alive_.empty()) {
    held_ = decltype(held_)();
    shared_ = decltype(shared_)();
    alive_ = decltype(alive_)();
    out_.shrink_to_fit();
  }
  if (shapes_.size() < most_shapes_held) return;
  // Other tables hold shapes until nobody else does, so waiting for them would free none. Those in use are sent again.
  std::vector<Digest> digests;
  digests.reserve(shapes_.size());
  for (const auto& [digest, shape] : std::exchange(shapes_, {})) digests.push_back(digest);
  line("Forget", Style::Plain, [&] { put(digests); });
}

}  // namespace nodetide::recording
