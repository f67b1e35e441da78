#include "bus/recording/frames.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zstd.h>

#include <system_error>
#include <utility>

#include "bus/recording/writer.hpp"

namespace nodetide::recording {
namespace {

constexpr std::string_view frame_magic = "\x28\xb5\x2f\xfd";
constexpr const char* no_frame = "no Zstandard frame begins here";
constexpr unsigned checksum_flag = 4;
constexpr std::size_t chunk_bytes = std::size_t{128} << 10U;
constexpr int largest_window_log = 24;

[[noreturn]] void fail_to_write(const std::string& path) {
  const int error = errno;
  const std::string text = fmt::format("cannot write {}: {}", path, std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT) throw DiskFull(text);
  throw InputError(text);
}

}  // namespace

FrameWriter::FrameWriter(std::string path)
    : path_(std::move(path)),
      context_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (descriptor_ < 0) fail_to_write(path_);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

FrameWriter::~FrameWriter() { ::close(descriptor_); }

void FrameWriter::write(std::string_view lines) {
  while (!lines.empty()) {
    const std::size_t length = std::min(lines.find('\n', usual_frame_bytes), lines.size() - 1) + 1;
    write_frame(lines.substr(0, length));
    lines.remove_prefix(length);
  }
  if (packed_.size() > 4 * usual_frame_bytes) std::string().swap(packed_);
}

void FrameWriter::write_frame(std::string_view text) {
  if (text.size() > largest_frame_bytes)
    throw InputError(fmt::format("cannot write {}: one entry takes over {} MiB", path_, largest_frame_bytes >> 20U));
  packed_.resize(std::max(packed_.size(), ZSTD_compressBound(text.size())));
  const std::size_t length = ZSTD_compress2(context_.get(), packed_.data(), packed_.size(), text.data(), text.size());
  if (ZSTD_isError(length) != 0) throw InputError(fmt::format("cannot write {}: {}", path_, ZSTD_getErrorName(length)));
  for (std::string_view rest(packed_.data(), length); !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail_to_write(path_);
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  size_ += length;
}

FrameReader::FrameReader(std::unique_ptr<std::istream> input)
    : input_(std::move(input)), context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, largest_window_log);
}

bool FrameReader::read_more() {
  packed_.erase(0, start_);
  taken_ -= std::exchange(start_, 0);
  const std::size_t had = packed_.size();
  if (had > ZSTD_compressBound(largest_frame_bytes)) throw InputError("a frame does not end");
  packed_.resize(had + chunk_bytes);
  input_->read(&packed_[had], chunk_bytes);
  if (input_->bad()) throw InputError("it cannot be read");
  packed_.resize(had + static_cast<std::size_t>(input_->gcount()));
  return packed_.size() > had;
}

// After a loss of power, a file system may leave zeros where the last frames were to go.
bool FrameReader::only_zeros_remain() {
  if (start_ == packed_.size()) return true;
  if (packed_[start_] != '\0' || offset_ == 0) return false;
  do {
    if (packed_.find_first_not_of('\0', start_) != std::string::npos) throw InputError(no_frame);
    start_ = taken_ = packed_.size();
  } while (read_more());
  return true;
}

// A damaged length can make a frame swallow those after it, and so look like the last.
void FrameReader::end_inside_frame() {
  constexpr int most_attempts = 64;
  std::size_t at = start_;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    at = packed_.find(frame_magic, at + 1);
    if (at == std::string::npos) break;
    if (ZSTD_isError(ZSTD_findFrameCompressedSize(&packed_[at], packed_.size() - at)) == 0)
      throw InputError("a frame runs into the next");
  }
  ended_ = cut_ = true;
}

std::string_view FrameReader::next() {
  offset_ += taken_ - start_;
  start_ = taken_;
  if (packed_.size() - start_ <= frame_magic.size()) read_more();
  if (only_zeros_remain()) {
    ended_ = true;
    return {};
  }
  const std::string_view head = std::string_view(packed_).substr(start_, frame_magic.size() + 1);
  if (!frame_magic.starts_with(head.substr(0, frame_magic.size()))) throw InputError(no_frame);
  if (head.size() > frame_magic.size() && (static_cast<unsigned char>(head.back()) & checksum_flag) == 0)
    throw InputError("a frame has no checksum");

  if (text_.size() > 4 * usual_frame_bytes) std::string().swap(text_);
  for (std::size_t filled = 0;;) {
    if (filled > largest_frame_bytes)
      throw InputError(fmt::format("a frame holds more than {} MiB", largest_frame_bytes >> 20U));
    if (filled == text_.size()) text_.resize(filled + usual_frame_bytes);
    ZSTD_inBuffer in{packed_.data(), packed_.size(), taken_};
    ZSTD_outBuffer out{text_.data(), text_.size(), filled};
    const std::size_t wanted = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) throw InputError(ZSTD_getErrorName(wanted));
    taken_ = in.pos;
    filled = out.pos;
    if (wanted != 0 && filled < text_.size() && taken_ == packed_.size() && !read_more()) end_inside_frame();
    if ((wanted == 0 || ended_) && filled <= largest_frame_bytes) return {text_.data(), filled};
  }
}

}  // namespace nodetide::recording
