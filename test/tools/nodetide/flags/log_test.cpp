#include "support/log.hpp"

#include <gtest/gtest.h>

#include "messages/model/time.hpp"

namespace nodetide::log {
namespace {

// What one call writes, without its time.
std::string logged(Format format, int verbosity, void (*level)(std::string_view, const Fields&),
                   std::string_view message, const Fields& fields = {}) {
  configure(format, verbosity);
  testing::internal::CaptureStderr();
  level(message, fields);
  std::string line = testing::internal::GetCapturedStderr();
  configure(Format::Text, 0);
  if (line.empty()) return line;
  const std::size_t start = line.find('2');
  const std::size_t length = line.find('Z') + 1 - start;
  EXPECT_TRUE(parse_time(line.substr(start, length)).has_value()) << line;
  return line.erase(start, length);
}

TEST(Log, TextFromOutsideStaysOnOneLine) {
  EXPECT_EQ(logged(Format::Text, 0, warn, "a\nb\x1b[0m {}", {{"pod", "web-1"}, {"why", "x=\"y\"\r"}, {"none", ""}}),
            R"( warn  a\nb\u001b[0m {} pod=web-1 why="x=\"y\"\u000d" none="")"
            "\n");
}

TEST(Log, JsonStaysValidWhateverTheBytes) {
  EXPECT_EQ(logged(Format::Json, 0, error, "\"caf\xc3\xa9\" \\", {{"name", "\xff\xed\xa0\x80\xc2\x9b\xe2\x82"}}),
            R"({"time":"","level":"error","msg":"\"café\" \\","name":"\ufffd\ufffd\ufffd\ufffd\u009b\ufffd\ufffd"})"
            "\n");
}

TEST(Log, IsQuietAtTheVerbosityOfUpstreamsChart) {
  EXPECT_EQ(logged(Format::Text, 4, debug, "detail"), "");
  EXPECT_EQ(logged(Format::Text, 5, debug, "detail"), " debug detail\n");
}

}  // namespace
}  // namespace nodetide::log
