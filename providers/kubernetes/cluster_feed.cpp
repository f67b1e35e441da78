#include <mutex>
#include <vector>

#include "providers/kubernetes/cluster.hpp"
#include "providers/kubernetes/source_view.hpp"
#include "providers/kubernetes/watch_targets.hpp"

namespace nodetide::kubernetes {
namespace {

class SourceWatch {
 public:
  SourceWatch(Client& client, const watch::ActorFactory& make_actor, const WatchTarget& target, EventSink& sink)
      : view_(target.source, sink), watch_(client, make_actor, target.path, target.selectors, view_) {}

  void resync() {
    view_.publish_all_again();
    watch_.relist();
  }

 private:
  SourceView view_;
  Watch watch_;
};

class ClusterFeed final : public Feed {
 public:
  ClusterFeed(Client& client, watch::ActorFactory make_actor, const Settings& settings)
      : client_(client), make_actor_(std::move(make_actor)), targets_(watch_targets(settings)) {}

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
      watches_.push_back(std::make_unique<SourceWatch>(client_, make_actor_, target, *sink_));
    }
  }

  void publish_unwatched() {
    for (const Source source : unwatched_) sink_->publish(SourceChanged{source, SourceState::Live});
  }

  Client& client_;
  const watch::ActorFactory make_actor_;
  std::vector<WatchTarget> targets_;
  std::mutex mutex_;
  EventSink* sink_ = nullptr;
  std::vector<Source> unwatched_;
  std::vector<std::unique_ptr<SourceWatch>> watches_;
};

}  // namespace

std::unique_ptr<Feed> make_cluster_feed(Client& client, const watch::ActorFactory& make_actor,
                                        const Settings& settings) {
  return std::make_unique<ClusterFeed>(client, make_actor, settings);
}

}  // namespace nodetide::kubernetes
