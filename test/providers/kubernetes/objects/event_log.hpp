#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "messages/model/text.hpp"
#include "messages/protocol/events.hpp"

namespace nodetide::test {

// Writes down what a feed publishes: "+name", "-namespace/name" and states by source, and notices.
class EventLog final : public EventSink {
 public:
  void publish(Event event) override {
    const std::scoped_lock lock(mutex_);
    if (const auto* seen = std::get_if<Observed>(&event)) lines_[seen->source].push_back("+" + seen->name.name);
    if (const auto* gone = std::get_if<Gone>(&event)) lines_[gone->source].push_back("-" + gone->name.text());
    if (const auto* now = std::get_if<SourceChanged>(&event)) lines_[now->source].emplace_back(name_of(now->state));
    if (const auto* notice = std::get_if<Notice>(&event)) notices_.push_back(notice->text);
  }

  [[nodiscard]] std::string of(Source source) {
    const std::scoped_lock lock(mutex_);
    return join(lines_[source], " ");
  }
  [[nodiscard]] std::string notices() {
    const std::scoped_lock lock(mutex_);
    return join(notices_, "\n");
  }
  // True once every source but Groups has been reported Live this often.
  [[nodiscard]] bool all_live(std::ptrdiff_t times = 1) {
    const std::scoped_lock lock(mutex_);
    const auto live = [&](const auto& source) { return std::ranges::count(source.second, "Live") >= times; };
    return std::ranges::count_if(lines_, live) == source_count - 1;
  }

 private:
  std::mutex mutex_;
  std::map<Source, std::vector<std::string>> lines_;
  std::vector<std::string> notices_;
};

}  // namespace nodetide::test
