#include "providers/edge/log.hpp"

#include <fmt/core.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <atomic>
#include <memory>

#include "messages/time.hpp"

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

// The length of the well-formed UTF-8 character of several bytes that starts the text, or zero.
std::size_t multibyte_length(std::string_view text) {
  const auto byte = [&](std::size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
  const auto follows = [&](std::size_t at) { return (byte(at) & 0xc0U) == 0x80U; };
  const unsigned head = (byte(0) << 8U) | byte(1);
  if (!follows(1) || head < 0xc280U) return 0;
  if (head < 0xe000U) return 2;
  const bool surrogate = head >= 0xeda0U && head < 0xee00U;
  if (!follows(2) || head < 0xe0a0U || surrogate) return 0;
  if (head < 0xf000U) return 3;
  return follows(3) && head >= 0xf090U && head < 0xf490U ? 4 : 0;
}

void append_ascii(std::string& line, char c, bool in_quotes) {
  if (c == '\n') {
    line += "\\n";
  } else if (c < ' ' || c == '\x7f') {
    line += fmt::format("\\u{:04x}", static_cast<int>(c));
  } else {
    if (in_quotes && (c == '"' || c == '\\')) line += '\\';
    line += c;
  }
}

// JSON's escapes serve both formats.
void append_escaped(std::string& line, std::string_view text, bool in_quotes) {
  while (!text.empty()) {
    const std::size_t length = multibyte_length(text);
    if (static_cast<unsigned char>(text[0]) < 0x80U) {
      append_ascii(line, text[0], in_quotes);
    } else if (length == 0) {
      line += "\\ufffd";
    } else if (text[0] == '\xc2' && static_cast<unsigned char>(text[1]) < 0xa0U) {
      // Terminals obey this second range of control characters too.
      line += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
    } else {
      line += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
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
