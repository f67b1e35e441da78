#include "bus/fleet/wire.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/codec/decoder.hpp"
#include "messages/codec/encoder.hpp"
#include "messages/protocol/capabilities.hpp"

namespace nodetide::fleet {
namespace {

using recording::Decoder;
using recording::Encoder;
using recording::JsonValue;

constexpr std::string_view wire_prefix = "nodetide/";

// Removes the first line from the text.
std::string_view first_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos) throw InputError("it is not a message of nodetide's");
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(end + 1);
  return line;
}

template <class Held>
Line decoded(Decoder& decoder, const JsonValue& json) {
  Held held;
  decoder.get(json, held);
  return held;
}

// The path of the first field in `json` that is not among those known. Empty if there is none.
std::string unknown_field(const JsonValue& json, const std::string& prefix, const std::vector<std::string>& known) {
  const JsonValue::Kind kind = json.kind();
  std::string found;
  if (kind != JsonValue::Kind::Object && kind != JsonValue::Kind::List) return found;
  json.each(kind, [&](std::string_view key, const JsonValue& member) {
    if (!found.empty()) return;
    if (kind == JsonValue::Kind::List) {
      found = unknown_field(member, prefix, known);
    } else {
      const std::string path = prefix + std::string(key);
      found = std::ranges::count(known, path) > 0 ? unknown_field(member, path + ".", known) : path;
    }
  });
  return found;
}

// The decoder skips unknown fields. In a command that changes the cluster, one may be a condition that keeps it safe.
std::string unknown_part_of_action(const JsonValue& json) {
  std::string part;
  json.each(JsonValue::Kind::Object, [&](std::string_view name, const JsonValue& fields) {
    const std::vector<std::string>* known = EdgeCapabilities::of_this_release().commands.find(name);
    if (known == nullptr) {
      part = name;
    } else if (!known->empty()) {
      if (const std::string path = unknown_field(fields, "", *known); !path.empty())
        part = fmt::format("{}.{}", name, path);
    }
  });
  return part;
}

Line command_from(Decoder& decoder, const JsonValue& json) {
  UnknownCommand unknown;
  std::string unknown_key;
  json.each(JsonValue::Kind::Object, [&](std::string_view key, const JsonValue& member) {
    if (key == "id") decoder.get(member, unknown.id);
    if (key == "action") unknown.part = unknown_part_of_action(member);
    if (std::ranges::count(recording::names_in<Command>(), key) == 0) unknown_key = fmt::format("Command.{}", key);
  });
  if (!unknown.part.empty()) return unknown;
  Command command;
  decoder.get(json, command);
  if (unknown_key.empty() || !changes_the_cluster(command.action)) return command;
  return UnknownCommand{command.id, unknown_key};
}

std::optional<Line> line_from(Decoder& decoder, std::string_view kind, const JsonValue& json) {
  if (kind != "Held" && decoder.take_definition(kind, json)) return std::nullopt;
  if (kind == "Event") {
    Event event;
    if (!decoder.get_if_known(json, event)) return std::nullopt;
    return event;
  }
  if (kind == Command::record_name) return command_from(decoder, json);
  if (kind == Shares::record_name) return decoded<Shares>(decoder, json);
  if (kind == Greeting::record_name) return decoded<Greeting>(decoder, json);
  throw InputError("expected a known kind of line");
}

}  // namespace

std::string pack(const Header& header, std::string_view body, int version) {
  Encoder encoder;
  encoder.lines = fmt::format("{}{}\n", wire_prefix, version);
  std::visit(
      [&]<class Held>(const Held& held) {
        encoder.line(Held::record_name, Encoder::Style::Plain, [&] { encoder.put(held); });
      },
      header);
  encoder.lines += body;
  return std::move(encoder.lines);
}

Packet unpack(std::string_view message, int version) {
  const std::string_view opening = first_line(message);
  const std::optional<std::int64_t> spoken =
      opening.starts_with(wire_prefix) ? parse_integer(opening.substr(wire_prefix.size())) : std::nullopt;
  if (!spoken) throw InputError("it is not a message of nodetide's");
  if (*spoken != version) {
    throw VersionError(fmt::format("it speaks version {} of the fleet's protocol, and this release version {}; {}",
                                   *spoken, version, "upgrade hubs first, then agents"));
  }
  // Making a parser costs more than reading a header.
  static thread_local recording::JsonParser parser;
  Packet packet;
  Decoder().get(parser.parse(first_line(message)), packet.header);
  packet.body = message;
  return packet;
}

CommandResult UnknownCommand::refusal() const {
  return {.command = id,
          .outcome = Outcome::Refused,
          .reason = {Cause::UnknownCommand, fmt::format("the agent does not know {:.200}", part)}};
}

struct LineWriter::State {
  Encoder encoder;
  // How much of the encoder's lines has been taken.
  std::size_t taken = 0;
};

LineWriter::LineWriter() : state_(std::make_unique<State>()) {}
LineWriter::~LineWriter() = default;

void LineWriter::write(const Line& line) {
  Encoder& encoder = state_->encoder;
  encoder.tidy();
  std::visit(
      Overloaded{
          [&](const Event& event) { encoder.line("Event", Encoder::Style::Plain, [&] { encoder.put(event); }); },
          [](const UnknownCommand& unknown) { throw InputError(unknown.part + " is unknown, and cannot be sent on"); },
          [&]<class Held>(const Held& held) {
            // Two releases may differ in the defaults of their settings.
            const bool whole = std::is_same_v<Held, Greeting>;
            encoder.line(Held::record_name, whole ? Encoder::Style::Whole : Encoder::Style::Plain,
                         [&] { encoder.put(held); });
          }},
      line);
}

std::size_t LineWriter::waiting() const { return state_->encoder.lines.size() - state_->taken; }

std::string LineWriter::take(std::size_t most_bytes) {
  std::string& lines = state_->encoder.lines;
  std::string piece = lines.substr(state_->taken, most_bytes);
  state_->taken += piece.size();
  if (state_->taken >= waiting()) lines.erase(0, std::exchange(state_->taken, 0));
  return piece;
}

struct LineReader::State {
  std::size_t longest_line_bytes = 0;
  recording::JsonParser parser;
  Decoder decoder;
  std::string begun;
};

LineReader::LineReader(std::size_t longest_line_bytes) : state_(std::make_unique<State>()) {
  state_->longest_line_bytes = longest_line_bytes;
}

LineReader::~LineReader() = default;

std::vector<Line> LineReader::read(std::string_view piece) {
  std::vector<Line> lines;
  while (!piece.empty()) {
    const std::size_t end = std::min(piece.find('\n'), piece.size());
    state_->begun += piece.substr(0, end);
    if (state_->begun.size() > state_->longest_line_bytes) {
      throw InputError(fmt::format("a line is longer than {} bytes", state_->longest_line_bytes));
    }
    if (end == piece.size()) break;
    piece.remove_prefix(end + 1);
    state_->parser.parse(state_->begun)
        .each(JsonValue::Kind::Object, [&](std::string_view kind, const JsonValue& json) {
          if (std::optional<Line> line = line_from(state_->decoder, kind, json)) lines.push_back(std::move(*line));
        });
    state_->begun.clear();
  }
  return lines;
}

}  // namespace nodetide::fleet
