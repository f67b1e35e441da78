#include "support/log.hpp"

#include <fmt/core.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "messages/model/printable.hpp"
#include "messages/model/time.hpp"

namespace nodetide::log {
namespace {

struct Output {
  spdlog::logger logger{"nodetide", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<Format> format = Format::Text;

  Output() { logger.set_pattern("%v"); }
};

Output& output() {
  // Never destroyed, so that a thread may still log while the process exits.
  static auto* const instance = new Output;
  return *instance;
}

void append_quoted(std::string& line, std::string_view text) {
  append_escaped(line += '"', text, true);
  line += '"';
}

std::string text_line(std::string_view time, std::string_view level, std::string_view message, const Fields& fields) {
  std::string line = fmt::format("{} {:<5} ", time, level);
  append_escaped(line, message, false);
  for (const auto& [key, value] : fields) {
    append_escaped(line += ' ', key, false);
    line += '=';
    const auto plain = [](char c) { return c > ' ' && c < '\x7f' && c != '"' && c != '=' && c != '\\'; };
    if (!value.empty() && std::ranges::all_of(value, plain)) {
      line += value;
    } else {
      append_quoted(line, value);
    }
  }
  return line;
}

std::string json_line(std::string_view time, std::string_view level, std::string_view message, const Fields& fields) {
  std::string line = fmt::format(R"({{"time":"{}","level":"{}","msg":)", time, level);
  append_quoted(line, message);
  for (const auto& [key, value] : fields) {
    append_quoted(line += ',', key);
    append_quoted(line += ':', value);
  }
  return line + '}';
}

void write_line(spdlog::level::level_enum level, std::string_view name, std::string_view message,
                const Fields& fields) {
  Output& out = output();
  if (!out.logger.should_log(level)) return;
  const std::string time = format_time(std::chrono::system_clock::now(), 3);
  const std::string line = (out.format == Format::Json ? json_line : text_line)(time, name, message, fields);
  out.logger.log(level, spdlog::string_view_t{line});
}

}  // namespace

void configure(Format format, int verbosity) {
  output().format = format;
  output().logger.set_level(verbosity >= 5 ? spdlog::level::debug : spdlog::level::info);
}

void debug(std::string_view message, const Fields& fields) {
  write_line(spdlog::level::debug, "debug", message, fields);
}
void info(std::string_view message, const Fields& fields) { write_line(spdlog::level::info, "info", message, fields); }
void warn(std::string_view message, const Fields& fields) { write_line(spdlog::level::warn, "warn", message, fields); }
void error(std::string_view message, const Fields& fields) { write_line(spdlog::level::err, "error", message, fields); }

}  // namespace nodetide::log
