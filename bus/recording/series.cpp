#include "bus/recording/series.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/printable.hpp"
#include "messages/model/text.hpp"
#include "messages/protocol/capabilities.hpp"

namespace nodetide::recording {
namespace {

// The clock of a restarted process may be a little behind.
constexpr Duration tolerated_skew = 5s;

bool is_same_process(const Opening& earlier, Opening later) {
  later.time = earlier.time;
  return later == earlier;
}

}  // namespace

Series::Series(Parts parts, CoreLoader load) : parts_(std::move(parts)), load_(load) {}

const Entry* Series::peek(std::size_t index) {
  while (ahead_.size() <= index && file_ < parts_.files.size()) {
    if (!reader_) reader_ = std::make_unique<Reader>(parts_.files[file_], load_);
    if (std::optional<Entry> entry = reader_->next()) {
      ahead_.push_back({std::move(*entry), file_});
      continue;
    }
    if (std::string warning = reader_->warning(); !warning.empty()) parts_.warnings.push_back(std::move(warning));
    reader_.reset();
    ++file_;
  }
  return index < ahead_.size() ? &ahead_[index].entry : nullptr;
}

bool Series::is_at_rotation() {
  const auto* closing = peek_at<Closing>(0);
  const auto* opening = closing != nullptr ? peek_at<Opening>(1) : nullptr;
  return opening != nullptr && opening_ && opening->time == closing->time && is_same_process(*opening_, *opening) &&
         peek_at<Checkpoint>(2) != nullptr;
}

void Series::judge(const Opening& opening) {
  const std::string& file = parts_.files[ahead_.front().file];
  if (opening_ &&
      (opening.time < latest_ - tolerated_skew || (opening.time <= opening_->time && opening.time < latest_))) {
    throw InputError(
        fmt::format("time runs backwards in {}, from {} to {}; name each file of one run once instead of joining them, "
                    "or read one alone with --skip-rotated",
                    file, format_time(latest_), format_time(opening.time)));
  }
  const bool continues = peek_at<Checkpoint>(1) != nullptr;
  if (!opening_ && continues) {
    parts_.warnings.push_back(fmt::format("the recording begins at {}, since the files before {} are gone or left out",
                                          format_time(opening.time), file));
  } else if (opening_ && (continues || opening.time - latest_ > heartbeat_patience)) {
    parts_.warnings.push_back(
        fmt::format("nothing is on record from {} to {}, because {}; the cluster counts as unchanged for that time",
                    format_time(latest_), format_time(opening.time),
                    continues ? "a file is missing" : "nodetide was not recording"));
  }
  const std::vector<std::string> unknown = unknown_sources(opening.settings.edge);
  if (!unknown.empty() && (!opening_ || opening_->settings.edge != opening.settings.edge)) {
    parts_.warnings.push_back(fmt::format("{} holds {}, which this release leaves out; upgrade nodetide to read them",
                                          file, printable(join(unknown, ", "))));
  }
  opening_ = opening;
}

std::optional<Entry> Series::next() {
  while (is_at_rotation()) ahead_.erase(ahead_.begin(), ahead_.begin() + 3);
  if (peek(0) == nullptr) return std::nullopt;
  if (const auto* opening = peek_at<Opening>(0)) judge(*opening);
  Entry entry = std::move(ahead_.front().entry);
  ahead_.pop_front();
  std::visit(
      [&](const auto& held) {
        if constexpr (requires { held.time; }) latest_ = std::max(latest_, held.time);
      },
      entry);
  return entry;
}

double Series::progress() const {
  return (static_cast<double>(file_) + (reader_ ? reader_->progress() : 0)) / static_cast<double>(parts_.files.size());
}

}  // namespace nodetide::recording
