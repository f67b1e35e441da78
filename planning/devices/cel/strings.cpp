#include <array>

#include "planning/devices/cel/functions.hpp"
#include "planning/devices/cel/utf8.hpp"

namespace nodetide::cel {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// At worst, a search compares all of the second argument at each byte of the first.
void pay_for_search(const Call& call) { call.arena.spend(call[0].text.size() * call[1].text.size() / 128); }

Value has_substring(const Call& call) {
  pay_for_search(call);
  return make_bool(call[0].text.find(call[1].text) != nowhere);
}

Value index_of_substring(const Call& call) {
  const std::string_view text = call[0].text;
  const std::int64_t start = call.number_or(2, 0);
  if (call[1].text.empty()) return make_int(start);
  if (start < 0) return make_error("index out of range");
  pay_for_search(call);
  const std::size_t at = text.find(call[1].text, first_characters(text, start).size());
  return make_int(at == nowhere ? -1 : count_characters(text.substr(0, at)));
}

Value substring_of(const Call& call) {
  const std::int64_t length = count_characters(call[0].text);
  const std::int64_t start = call[1].number;
  const std::int64_t end = call.number_or(2, length);
  if (start < 0 || start > end || end > length) return make_error("index out of range");
  const std::string_view head = first_characters(call[0].text, end);
  return make_string(head.substr(first_characters(head, start).size()));
}

Value character_at(const Call& call) {
  const Value rest = substring_of(call);
  return rest.failed() ? rest : make_string(first_characters(rest.text, 1));
}

template <char From, char To>
Value change_case(const Call& call) {
  std::string text(call[0].text);
  for (char& byte : text) {
    if (byte >= From && byte < From + 26) byte = static_cast<char>(byte - From + To);
  }
  return make_string(call.arena.keep(std::move(text)));
}

bool is_white_space(std::uint32_t code) {
  constexpr std::u32string_view others = U" \x85\xA0\u1680\u2028\u2029\u202F\u205F\u3000";
  return (code >= '\t' && code <= '\r') || (code >= 0x2000 && code <= 0x200A) || others.find(code) != nowhere;
}

Value trim_white_space(const Call& call) {
  const std::string_view text = call[0].text;
  std::size_t start = 0;
  std::size_t end = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view character = first_characters(text.substr(at), 1);
    if (!is_white_space(decode_character(character))) {
      if (end == 0) start = at;
      end = at + character.size();
    }
    at += character.size();
  }
  return make_string(text.substr(start, end - start));
}

// A negative limit is none. An empty separator lies between any two characters.
Value split_string(const Call& call) {
  pay_for_search(call);
  std::string_view rest = call[0].text;
  const std::string_view separator = call[1].text;
  const std::int64_t limit = call.number_or(2, -1);
  std::vector<Value> pieces;
  for (bool more = limit != 0 && !(rest.empty() && separator.empty()); more;) {
    const std::size_t at = separator.empty() ? first_characters(rest, 1).size() : rest.find(separator);
    more = at < rest.size() && std::ssize(pieces) + 1 != limit;
    call.arena.append(pieces, make_string(more ? rest.substr(0, at) : rest));
    if (more) rest.remove_prefix(at + separator.size());
  }
  return call.arena.keep(Type::List, std::move(pieces));
}

// A negative limit is none. An empty string is found before each character, and at the end.
Value replace_in_string(const Call& call) {
  pay_for_search(call);
  std::string_view rest = call[0].text;
  const std::string_view old = call[1].text;
  std::string result;
  for (std::int64_t done = 0; done != call.number_or(3, -1); ++done) {
    const std::size_t at = rest.find(old, old.empty() && done > 0 ? first_characters(rest, 1).size() : 0);
    if (at == nowhere || (done > 0 && rest.empty())) break;
    result += rest.substr(0, at);
    call.arena.append(result, call[2].text);
    rest.remove_prefix(at + old.size());
  }
  result += rest;
  return make_string(call.arena.keep(std::move(result)));
}

Value join_strings(const Call& call) {
  std::string result;
  for (const Value& item : call[0].items()) {
    if (item.type != Type::String) return call.arena.error({"cannot join a value of type ", type_name(item.type)});
    if (&item != call[0].first_item && call.arguments.size() > 1) call.arena.append(result, call[1].text);
    call.arena.append(result, item.text);
  }
  return make_string(call.arena.keep(std::move(result)));
}

constexpr auto string_table = std::to_array<Function>({
    {".contains", "ss", has_substring},
    {".startsWith", "ss", [](const Call& call) { return make_bool(call[0].text.starts_with(call[1].text)); }},
    {".endsWith", "ss", [](const Call& call) { return make_bool(call[0].text.ends_with(call[1].text)); }},
    {".indexOf", "ss", index_of_substring},
    {".indexOf", "ssi", index_of_substring},
    {".substring", "si", substring_of},
    {".substring", "sii", substring_of},
    {".charAt", "si", character_at},
    {".lowerAscii", "s", change_case<'A', 'a'>},
    {".upperAscii", "s", change_case<'a', 'A'>},
    {".trim", "s", trim_white_space},
    {".split", "ss", split_string},
    {".split", "ssi", split_string},
    {".replace", "sss", replace_in_string},
    {".replace", "sssi", replace_in_string},
    {".join", "l", join_strings},
    {".join", "ls", join_strings},
});

}  // namespace

std::span<const Function> string_functions() { return string_table; }

}  // namespace nodetide::cel
