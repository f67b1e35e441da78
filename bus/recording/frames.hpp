#pragma once

#include <cstdint>
#include <istream>
#include <memory>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// A file is a series of Zstandard frames, each with a checksum and whole lines, and each readable alone.
namespace nodetide::recording {

// A frame ends with the line that takes it past this size.
inline constexpr std::size_t usual_frame_bytes = std::size_t{1} << 20U;
// Of text. A larger frame is neither written nor read.
inline constexpr std::size_t largest_frame_bytes = std::size_t{128} << 20U;

// Every call throws InputError if the disk refuses.
class FrameWriter {
 public:
  explicit FrameWriter(std::string path);
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  ~FrameWriter();

  void write(std::string_view lines);
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  void write_frame(std::string_view text);

  std::string path_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  int descriptor_;
  std::string packed_;
  std::uint64_t size_ = 0;
};

class FrameReader {
 public:
  explicit FrameReader(std::unique_ptr<std::istream> input);

  // The next frame's text, valid until the next call. Partial if the frame is truncated. Throws InputError.
  std::string_view next();
  [[nodiscard]] bool ended() const { return ended_; }
  // The last frame was truncated, so its checksum is unverified.
  [[nodiscard]] bool cut() const { return cut_; }
  // Where the last frame began.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  bool read_more();
  bool only_zeros_remain();
  void end_inside_frame();

  std::unique_ptr<std::istream> input_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  // The frame lies from `start_` to `taken_`.
  std::string packed_;
  std::size_t start_ = 0;
  std::size_t taken_ = 0;
  std::string text_;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  bool cut_ = false;
};

}  // namespace nodetide::recording
