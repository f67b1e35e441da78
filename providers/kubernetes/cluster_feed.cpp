#include <atomic>
#include <mutex>
#include <vector>

#include "providers/kubernetes/cluster.hpp"
#include "providers/kubernetes/source_view.hpp"
#include "providers/kubernetes/watch_targets.hpp"

namespace nodetide::kubernetes {
namespace {

class SourceWatch {
 public:
  SourceWatch(Client& client, Source source, std::string path, Query selectors, EventSink& sink)
      : view_(source, sink, [this] { relist(); }), watch_(client, std::move(path), std::move(selectors), view_) {
    started_ = true;
    started_.notify_all();
  }

  void resync() {
    view_.publish_all_again();
    relist();
  }

 private:
  void relist() {
    // The watch's thread may get here before its constructor has returned.
    started_.wait(false);
    watch_.relist();
  }

  std::atomic<bool> started_ = false;
  SourceView view_;
  Watch watch_;
};

class ClusterFeed final : public Feed {
 public:
  ClusterFeed(Client& client, const Settings& settings) : client_(client), targets_(watch_targets(settings)) {}

  void start(EventSink& sink) override {
    const std::scoped_lock lock(mutex_);
    sink_ = &sink;
    for (const WatchTarget& target : targets_) start_source(target);
    publish_unwatched();
  }

  void resync() override {
    const std::scoped_lock lock(mutex_);
    for (const auto& watch : watches_) watch->resync();
    for (const Source source : unwatched_) sink_->publish(SourceChanged{source, SourceState::Loading});
    publish_unwatched();
  }

 private:
  void start_source(const WatchTarget& target) {
    if (target.path.empty()) {
      unwatched_.push_back(target.source);
    } else {
      watches_.push_back(std::make_unique<SourceWatch>(client_, target.source, target.path, target.selectors, *sink_));
    }
  }

  void publish_unwatched() {
    for (const Source source : unwatched_) sink_->publish(SourceChanged{source, SourceState::Live});
  }

  Client& client_;
  std::vector<WatchTarget> targets_;
  std::mutex mutex_;
  EventSink* sink_ = nullptr;
  std::vector<Source> unwatched_;
  std::vector<std::unique_ptr<SourceWatch>> watches_;
};

}  // namespace

std::unique_ptr<Feed> make_cluster_feed(Client& client, const Settings& settings) {
  return std::make_unique<ClusterFeed>(client, settings);
}

}  // namespace nodetide::kubernetes
