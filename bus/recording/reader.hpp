#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>

#include "bus/recording/entries.hpp"

namespace nodetide::recording {

class Decoder;
class JsonValue;

// Pass `load_core` from actors/runtime/checkpoint.hpp. Only a replay needs one.
using CoreLoader = std::shared_ptr<const SavedCore> (*)(Decoder&, const JsonValue&);

// Reads a file from start to end, holding one frame at a time. Pods of one shape come back sharing it.
// Every call throws InputError, with the name and the offset, for a file that is damaged or is no recording.
class Reader {
 public:
  explicit Reader(const std::string& path, CoreLoader load = nullptr);
  Reader(std::unique_ptr<std::istream> input, std::string name, CoreLoader load = nullptr);
  ~Reader();

  // The first is an Opening. Empty at the end.
  std::optional<Entry> next();
  // Hands over each line that `next` reads from now on, without its line end.
  void on_line(std::function<void(std::string_view)> listener);

  // After the end: what to tell the user if the file was cut short. Otherwise empty.
  [[nodiscard]] std::string warning() const;
  // The share of the file that has been read, from 0 to 1.
  [[nodiscard]] double progress() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::recording
