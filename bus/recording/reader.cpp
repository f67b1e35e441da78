#include "bus/recording/reader.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <utility>

#include "bus/recording/frames.hpp"
#include "messages/codec/decoder.hpp"

namespace nodetide::recording {
namespace {

using Kind = JsonValue::Kind;

// Reported as it is, since the file is not damaged.
struct UnknownVersion : InputError {
  using InputError::InputError;
};

std::unique_ptr<std::istream> open_recording(const std::string& path) {
  std::error_code unused;
  if (std::filesystem::is_directory(path, unused)) throw InputError(path + " is a folder; name a recording in it");
  auto input = std::make_unique<std::ifstream>(path, std::ios::binary);
  if (!*input) throw InputError(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  return input;
}

}  // namespace

struct Reader::State {
  State(std::unique_ptr<std::istream> input, std::string file, CoreLoader loader)
      : frames(std::move(input)), name(std::move(file)), load(loader) {}

  std::optional<std::string_view> next_line() {
    std::size_t end = text.find('\n');
    while (end == std::string_view::npos) {
      if (frames.ended()) return std::nullopt;
      if (!text.empty()) throw InputError("a frame ends inside a line");
      text = frames.next();
      end = text.find('\n');
    }
    return std::exchange(text, text.substr(end + 1)).substr(0, end);
  }

  template <class T>
  T read(const JsonValue& json) {
    T record;
    decoder.get(json, record);
    return record;
  }

  Opening read_opening(const JsonValue& json) {
    // Before the rest, which another version may spell differently.
    std::int64_t version = 0;
    json.each(Kind::Object, [&](std::string_view key, const JsonValue& member) {
      if (key == "version") version = member.integer();
    });
    if (version < 1 || version > format_version) {
      throw UnknownVersion(fmt::format("{} has format version {}, and this release reads up to {}; upgrade nodetide",
                                       name, version, format_version));
    }
    opened = true;
    return read<Opening>(json);
  }

  Checkpoint read_checkpoint(const JsonValue& json) {
    Checkpoint checkpoint;
    decoder.begin_checkpoint();
    json.each(Kind::Object, [&](std::string_view key, const JsonValue& member) {
      if (key == "time") decoder.get(member, checkpoint.time);
      if (key == "events") decoder.get(member, checkpoint.events);
      if (key == "core" && load != nullptr) checkpoint.core = load(decoder, member);
    });
    decoder.end_checkpoint();
    return checkpoint;
  }

  std::optional<Entry> read_entry(std::string_view kind, const JsonValue& json) {
    closed = kind == Closing::record_name;
    if (decoder.take_definition(kind, json)) return std::nullopt;
    if (kind == Opening::record_name) return read_opening(json);
    if (!opened) throw InputError("it does not begin with an Opening line");
    if (kind == Delivered::record_name) return read<Delivered>(json);
    if (kind == Dropped::record_name) return read<Dropped>(json);
    if (kind == "Checkpoint") return read_checkpoint(json);
    if (closed) return read<Closing>(json);
    throw InputError("a line is of a kind that this release does not know");
  }

  std::optional<Entry> next() {
    std::optional<Entry> entry;
    while (!entry) {
      const std::optional<std::string_view> line = next_line();
      if (!line) break;
      int members = 0;
      parser.parse(*line).each(Kind::Object, [&](std::string_view kind, const JsonValue& json) {
        if (++members == 1) entry = read_entry(kind, json);
      });
      if (members != 1) throw InputError("a line must have one key, its kind");
      if (listener) listener(*line);
    }
    if (!opened) throw InputError("it holds no whole entry");
    return entry;
  }

  FrameReader frames;
  std::string name;
  CoreLoader load;
  std::uintmax_t size = 0;
  JsonParser parser;
  Decoder decoder;
  std::function<void(std::string_view)> listener;
  // What is left of the frame.
  std::string_view text;
  bool opened = false;
  bool closed = false;
};

Reader::Reader(const std::string& path, CoreLoader load) : Reader(open_recording(path), path, load) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (!error) state_->size = size;
}

Reader::Reader(std::unique_ptr<std::istream> input, std::string name, CoreLoader load)
    : state_(std::make_unique<State>(std::move(input), std::move(name), load)) {}

Reader::~Reader() = default;

std::optional<Entry> Reader::next() {
  try {
    return state_->next();
  } catch (const UnknownVersion&) {
    throw;
  } catch (const InputError& error) {
    if (!state_->opened) {
      throw InputError(fmt::format("{} is no recording, or is damaged at offset {}: {}; --record=FILE makes one",
                                   state_->name, state_->frames.offset(), error.what()));
    }
    throw InputError(fmt::format("{0} is damaged in the frame at offset {1}: {2}; head -c {1} keeps the sound part",
                                 state_->name, state_->frames.offset(), error.what()));
  }
}

void Reader::on_line(std::function<void(std::string_view)> listener) { state_->listener = std::move(listener); }

std::string Reader::warning() const {
  if (!state_->frames.ended() || (state_->closed && !state_->frames.cut())) return {};
  return fmt::format(
      "{} was cut short at offset {}, or is still being written; it was read up to its last whole record", state_->name,
      state_->frames.offset());
}

double Reader::progress() const {
  if (state_->size == 0) return 0;
  return std::min(1.0, static_cast<double>(state_->frames.offset()) / static_cast<double>(state_->size));
}

}  // namespace nodetide::recording
