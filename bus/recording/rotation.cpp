#include "bus/recording/rotation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "bus/recording/reader.hpp"
#include "bus/recording/writer.hpp"

namespace nodetide::recording {
namespace {

namespace fs = std::filesystem;

// Each 0 stands for a digit.
constexpr std::string_view suffix_pattern = ".00000000T000000Z-0000";
constexpr std::size_t uncounted_length = suffix_pattern.find('-');

bool is_rotation_suffix(std::string_view suffix) {
  const auto fits = [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; };
  return std::ranges::equal(suffix, suffix_pattern, fits) ||
         std::ranges::equal(suffix, suffix_pattern.substr(0, uncounted_length), fits);
}

// Any file at the live path gets rotated, and it may have been an unrelated file of the user's.
bool is_recording(const std::string& path) {
  try {
    return Reader(path).next().has_value();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string rotated_name(const std::string& path, Time time) {
  std::string stamp = format_time(time);
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  return fmt::format("{}.{}", path, stamp);
}

void put_aside(const std::string& path, Time now) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status)) throw InputError(path + " is not a plain file; name a file to record to");
  const std::string plain = rotated_name(path, now);
  const std::vector<std::string> earlier = rotated_files(path);
  // It must sort after the others of this second, even if the first of them have been deleted.
  const auto is_passed = [&](const std::string& name) {
    const auto later = [&](const std::string& other) { return other.starts_with(plain) && other >= name; };
    return std::ranges::any_of(earlier, later) || fs::exists(fs::symlink_status(name, error));
  };
  std::string aside = plain;
  for (int count = 1; is_passed(aside); ++count) {
    if (count > 9999) throw InputError(fmt::format("cannot put {} aside: too many files are named {}", path, plain));
    aside = fmt::format("{}-{:04}", plain, count);
  }
  fs::rename(path, aside, error);
  if (!error) return;
  const std::string text = fmt::format("cannot rename {} to {}: {}", path, aside, error.message());
  if (error == std::errc::no_space_on_device) throw DiskFull(text);
  throw InputError(text);
}

std::vector<std::string> rotated_files(const std::string& path) {
  const fs::path live(path);
  const std::string stem = live.filename().string();
  std::vector<std::string> files;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(live.has_parent_path() ? live.parent_path() : ".")) {
      const std::string name = entry.path().filename().string();
      if (name.starts_with(stem) && is_rotation_suffix(std::string_view(name).substr(stem.size())) &&
          fs::is_regular_file(entry.symlink_status()))
        files.push_back(path + name.substr(stem.size()));
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot list the folder of {}: {}", path, error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

void prune(const std::string& path, std::uint64_t most_bytes) {
  const std::vector<std::string> files = rotated_files(path);
  std::uint64_t total = 0;
  for (std::size_t index = files.size(); index-- > 0;) {
    const std::string& file = files[index];
    std::error_code error;
    const std::uintmax_t size = fs::file_size(file, error);
    if (error) continue;
    if (total + size > most_bytes && !is_recording(file)) continue;
    total += size;
    if (total > most_bytes) fs::remove(file, error);
    if (error) throw InputError(fmt::format("cannot delete {}: {}", file, error.message()));
  }
}

}  // namespace nodetide::recording
