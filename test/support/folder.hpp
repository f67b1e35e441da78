#pragma once

#include <gtest/gtest.h>
#include <zstd.h>

#include "bus/recording/reader.hpp"
#include "support/text/file.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::test {

inline std::string one_frame(std::string_view text, bool checksum = true) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, checksum ? 1 : 0);
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  frame.resize(ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size()));
  return frame;
}

inline std::string dump_of(const std::string& path) {
  std::string text;
  recording::Reader reader(path);
  reader.on_line([&](std::string_view line) { text.append(line).append("\n"); });
  while (reader.next()) {
  }
  return text;
}

// A test with an empty folder, and the path of a recording in it.
class RecordingTest : public testing::Test {
 protected:
  Scratch scratch_;
  std::string path_ = scratch_.path() + "/run.rec";
};

}  // namespace nodetide::test
