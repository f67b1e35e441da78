#include <fmt/core.h>

#include "bus/local/event_mirror.hpp"
#include "bus/recording/recorder.hpp"
#include "bus/recording/rotation.hpp"
#include "messages/model/text.hpp"

namespace nodetide::recording {
namespace {

class FileStore final : public Store {
 public:
  FileStore(RecordOptions options, Time now) : options_(std::move(options)) { begin_file(now); }

  void write(Entry entry) override {
    if (auto* checkpoint = std::get_if<Checkpoint>(&entry)) {
      rotate(std::move(*checkpoint));
      return;
    }
    if (const auto* opening = std::get_if<Opening>(&entry)) {
      opening_ = *opening;
      mirror_ = {};
    } else if (const auto* delivered = std::get_if<Delivered>(&entry)) {
      // With no core to ask, the events are the whole checkpoint.
      if (!opening_.journalled && is_full()) rotate({.time = latest_});
      latest_ = std::max(latest_, delivered->time);
      for (const Event& event : delivered->events) mirror_.take(event);
    }
    writer_->write(std::move(entry));
    keep_under_cap();
  }

  void flush() override {
    writer_->flush();
    keep_under_cap();
  }

  [[nodiscard]] bool is_due() const override { return opening_.journalled && is_full(); }
  [[nodiscard]] std::uint64_t bytes_written() const override { return earlier_bytes_ + writer_->size(); }

 private:
  [[nodiscard]] bool is_full() const {
    return writer_->size() - checkpoint_bytes_ >= options_.file_bytes || latest_ - began_ >= options_.file_age;
  }

  void begin_file(Time now) {
    put_aside(options_.path, now);
    auto fresh = std::make_unique<Writer>(options_.path);
    if (writer_) earlier_bytes_ += writer_->size();
    writer_ = std::move(fresh);
    began_ = latest_ = now;
    checkpoint_bytes_ = 0;
    room_ = 0;
  }

  void rotate(Checkpoint checkpoint) {
    writer_->write(Closing{checkpoint.time});
    begin_file(checkpoint.time);
    opening_.time = checkpoint.time;
    writer_->write(opening_);
    // A kill while a large checkpoint is encoded must still leave a file that opens.
    writer_->flush();
    checkpoint.events = mirror_.events();
    writer_->write(std::move(checkpoint));
    flush();
    checkpoint_bytes_ = writer_->size();
  }

  // Room is made ahead of the live file, in steps, so that the folder is seldom listed.
  void keep_under_cap() {
    const std::uint64_t size = writer_->size();
    if (size > options_.total_bytes)
      throw InputError(fmt::format("{} alone has outgrown --record-total-size; raise it", options_.path));
    const std::uint64_t margin = options_.file_bytes / 8;
    if (size + margin < room_) return;
    room_ = std::min(options_.total_bytes, size + 2 * margin + 1);
    prune(options_.path, options_.total_bytes - room_);
  }

  const RecordOptions options_;
  std::unique_ptr<Writer> writer_;
  Opening opening_;
  EventMirror mirror_;
  Time began_;
  Time latest_;
  std::uint64_t checkpoint_bytes_ = 0;
  std::uint64_t earlier_bytes_ = 0;
  // What the live file may take without passing the cap.
  std::uint64_t room_ = 0;
};

}  // namespace

std::unique_ptr<Store> make_file_store(const RecordOptions& options, Time now) {
  return std::make_unique<FileStore>(options, now);
}

}  // namespace nodetide::recording
