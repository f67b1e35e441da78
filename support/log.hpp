#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// The process's log, on standard error. Control characters are escaped, so that one call is always one line.
namespace nodetide::log {

enum class Format : std::uint8_t { Text, Json };
using Fields = std::vector<std::pair<std::string_view, std::string>>;

// Debug lines appear from verbosity 5, because upstream's chart passes 4.
void configure(Format format, int verbosity);

void debug(std::string_view message, const Fields& fields = {});
void info(std::string_view message, const Fields& fields = {});
void warn(std::string_view message, const Fields& fields = {});
void error(std::string_view message, const Fields& fields = {});

}  // namespace nodetide::log
