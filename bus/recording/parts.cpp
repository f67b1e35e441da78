#include "bus/recording/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "bus/recording/reader.hpp"
#include "bus/recording/rotation.hpp"
#include "messages/model/text.hpp"

namespace nodetide::recording {
namespace {

struct FileStart {
  Time time;
  // With a checkpoint, so it may follow a file that began in the same instant.
  bool continues = false;
  std::string file;

  auto operator<=>(const FileStart&) const = default;
};

bool is_plain_file(const std::string& path) {
  std::error_code unused;
  return std::filesystem::is_regular_file(path, unused);
}

FileStart beginning_of(const std::string& file) {
  Reader reader(file);
  const Time time = std::get<Opening>(reader.next().value_or(Opening{})).time;
  return {time, std::holds_alternative<Checkpoint>(reader.next().value_or(Closing{})), file};
}

// A file is rotated, and named, as the next one begins. Every simulation begins at the same time, so the files of
// earlier simulations sort among those of the last.
bool leads_up_to(const FileStart& earlier, const FileStart& later, const std::string& live) {
  const std::string latest_name = rotated_name(live, later.time);
  if (earlier.file.substr(0, latest_name.size()) > latest_name) return false;
  return earlier.time < later.time || (earlier.time == later.time && later.continues);
}

Parts with_rotated_files(const std::string& live) {
  Parts parts{.files = {live}};
  const std::vector<std::string> rotated = is_plain_file(live) ? rotated_files(live) : std::vector<std::string>();
  if (rotated.empty()) return parts;
  FileStart first = beginning_of(live);
  std::vector<std::string> others;
  for (const std::string& file : rotated | std::views::reverse) {
    try {
      FileStart earlier = beginning_of(file);
      const bool belongs = leads_up_to(earlier, first, live);
      (belongs ? parts.files : others).push_back(file);
      if (belongs) first = std::move(earlier);
    } catch (const InputError& error) {
      parts.warnings.push_back(fmt::format("a file is left out: {}", error.what()));
    }
  }
  std::ranges::reverse(parts.files);
  if (!others.empty()) {
    parts.warnings.push_back(fmt::format("left out {} of another run over the same time, such as {}",
                                         counted(std::ssize(others), "file"), others.front()));
  }
  return parts;
}

}  // namespace

Parts find_parts(const std::vector<std::string>& names) {
  if (names.size() == 1) return with_rotated_files(names.front());
  std::vector<FileStart> beginnings;
  beginnings.reserve(names.size());
  for (const std::string& name : names) {
    std::error_code unused;
    if (std::filesystem::is_fifo(name, unused)) throw InputError(name + " is a pipe, but is read twice; save it first");
    beginnings.push_back(beginning_of(name));
  }
  std::ranges::sort(beginnings);
  Parts parts;
  parts.files.reserve(beginnings.size());
  for (FileStart& beginning : beginnings) parts.files.push_back(std::move(beginning.file));
  return parts;
}

}  // namespace nodetide::recording
