#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "providers/kubernetes/cluster.hpp"
#include "providers/kubernetes/paths.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "providers/kubernetes/source_view.hpp"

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
  ClusterFeed(Client& client, const Settings& settings) : client_(client) {
    const std::vector<Expander>& expanders = settings.growth.expanders;
    if (std::ranges::find(expanders, Expander::Priority) != expanders.end()) {
      priorities_ = {settings.report.status.space, std::string(priority_config_name)};
    }
    if (settings.report.write_status) status_ = settings.report.status;
  }

  void start(EventSink& sink) override {
    const std::scoped_lock lock(mutex_);
    sink_ = &sink;
    for (std::size_t index = 0; index < source_count; ++index) start_source(static_cast<Source>(index));
    publish_unwatched();
  }

  void resync() override {
    const std::scoped_lock lock(mutex_);
    for (const auto& watch : watches_) watch->resync();
    for (const Source source : unwatched_) sink_->publish(SourceChanged{source, SourceState::Loading});
    publish_unwatched();
  }

 private:
  void start_source(Source source) {
    if (source == Source::Groups) return;
    std::string space;
    Query selectors;
    if (source == Source::Pods) selectors = {{"fieldSelector", std::string(pods_not_ended)}};
    if (source == Source::Priorities || source == Source::SavedState) {
      const std::optional<ObjectName>& config = source == Source::Priorities ? priorities_ : status_;
      if (!config) {
        unwatched_.push_back(source);
        return;
      }
      space = config->space;
      selectors = {{"fieldSelector", field_equals("metadata.name", config->name)}};
    }
    const Collection& collection = collection_of(source);
    std::string path = collection_path(collection.api, space, collection.plural);
    watches_.push_back(std::make_unique<SourceWatch>(client_, source, std::move(path), std::move(selectors), *sink_));
  }

  void publish_unwatched() {
    for (const Source source : unwatched_) sink_->publish(SourceChanged{source, SourceState::Live});
  }

  Client& client_;
  std::optional<ObjectName> priorities_;
  std::optional<ObjectName> status_;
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
