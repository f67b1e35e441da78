#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "bus/recording/options.hpp"
#include "bus/recording/writer.hpp"

namespace nodetide::recording {

// Where entries end up. Only the recorder's thread calls it. Throws InputError.
class Store {
 public:
  virtual ~Store() = default;
  virtual void write(Entry entry) = 0;
  virtual void flush() = 0;
  // Rotation is due, which needs a checkpoint.
  [[nodiscard]] virtual bool is_due() const = 0;
  // Over all files.
  [[nodiscard]] virtual std::uint64_t bytes_written() const = 0;
};

// The live file and those before it. It opens the live file at once.
std::unique_ptr<Store> make_file_store(const RecordOptions& options, Time now);

// Takes entries from any thread, in one order, and writes them on a thread of its own.
class Recorder {
 public:
  // `Live` never makes a caller wait, and stops for good if the store fails or falls behind.
  // `Lockstep` is for a virtual clock: it writes on the caller's thread, so that the files are the same every time.
  enum class Pace : std::uint8_t { Live, Lockstep };
  // Counts entries and the events in them. A full list of the largest supported cluster fits.
  static constexpr std::size_t most_waiting = 400'000;

  // Called once with the reason, on any thread.
  using Stopped = std::function<void(const std::string&)>;

  // With no store it has stopped from the start. `patience` is how long one write of the store may take.
  Recorder(std::unique_ptr<Store> store, Pace pace, Stopped stopped, Duration patience = 20s);
  ~Recorder();

  void add(Entry entry);
  // Writes the queued entries and a Closing. Later entries are dropped.
  void close();

  // True until a Checkpoint has been added.
  [[nodiscard]] bool wants_checkpoint() const { return wants_checkpoint_ && active_; }
  [[nodiscard]] bool active() const { return active_; }
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_; }

 private:
  void work();
  void store(std::vector<Entry>& entries, bool flush);
  void stop(const std::string& why);

  const std::unique_ptr<Store> store_;
  const Pace pace_;
  const Stopped stopped_;
  const Duration patience_;
  std::atomic<bool> active_;
  std::atomic<bool> wants_checkpoint_ = false;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  // These two belong to whoever writes.
  bool checkpoint_asked_ = false;
  bool broken_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Entry> waiting_;
  std::size_t weight_ = 0;
  Time latest_;
  std::optional<std::chrono::steady_clock::time_point> writing_since_;
  bool closing_ = false;
  std::thread thread_;
};

// `Later` is on the recorder's own thread, where any failure only stops the recording.
enum class FileOpens : std::uint8_t { Now, Later };

// A live recorder that has had its opening, or null if `options` name no file. A full disk gives one that has stopped.
// Throws InputError if the file is to open now, and cannot be made for any other reason.
std::unique_ptr<Recorder> start_recording(const RecordOptions& options, Opening opening, Recorder::Stopped stopped,
                                          FileOpens opens = FileOpens::Now);

}  // namespace nodetide::recording
