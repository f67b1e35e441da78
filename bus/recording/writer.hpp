#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "bus/recording/entries.hpp"
#include "messages/model/text.hpp"

namespace nodetide::recording {

// A file could not be created because the disk is full, which is not a configuration error.
struct DiskFull : InputError {
  using InputError::InputError;
};

// Writes one file on the caller's thread: an Opening first and a Closing last. Every call throws InputError, naming
// the file, if the disk refuses.
class Writer {
 public:
  // The file must not exist. Only its owner may read it.
  explicit Writer(const std::string& path);
  // Entries since the last flush are lost.
  ~Writer();

  // A Closing also flushes.
  void write(Entry entry);
  // Ends the frame and hands it to the operating system. A full frame is flushed without asking.
  void flush();
  // Bytes flushed so far.
  [[nodiscard]] std::uint64_t size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::recording
