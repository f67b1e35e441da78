#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "messages/model/time.hpp"

// Rotated files are named FILE.20250131T031200Z, by the time of rotation, with a counter if needed.
namespace nodetide::recording {

// Without the count.
std::string rotated_name(const std::string& path, Time time);

// Does nothing if there is no such file, and never replaces one. Throws InputError.
void put_aside(const std::string& path, Time now);

// Oldest first. Throws InputError.
std::vector<std::string> rotated_files(const std::string& path);

// Deletes the oldest rotated files until the rest take no more than this. Throws InputError.
void prune(const std::string& path, std::uint64_t most_bytes);

}  // namespace nodetide::recording
