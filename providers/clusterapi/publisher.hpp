#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "providers/clusterapi/mirror.hpp"

namespace nodetide::clusterapi {

// Turns changes of the cache into the events of Source::Groups, on a thread of its own. It also starts a mirror for
// each kind of infrastructure template that a managed group refers to.
class Publisher {
 public:
  Publisher(kubernetes::Client& client, watch::ActorFactory make_actor, Cache& cache, const Mirror& groups,
            const Scope& scope, const Options& options, EventSink& sink);

  void resync();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Templates {
    std::unique_ptr<Mirror> mirror;
    Instant since;
    bool listed = false;
    bool reported = false;
  };
  struct Published {
    Uid uid;
    Shared<Group> group;
    std::vector<std::string> notices;
  };
  // What one pass takes from the cache, to publish once the mutex is free.
  struct Batch {
    std::optional<Health> health;
    std::vector<Notice> notices;
    std::vector<Ref> gone;
    std::vector<Family> families;
    bool repeat = false;
  };

  void run(const std::stop_token& stop);
  Batch collect(Instant now);
  void collect_due_groups(Instant now, bool health_changed, Batch& batch);
  void note_closed_namespaces(std::set<Ref>& due);
  void collect_group(const Ref& ref, Instant now, Batch& batch);
  bool waits_for_template(const Scalable& group, Instant now);
  void report_unreadable_templates(Instant now, Batch& batch);
  void wake_by(Instant deadline);
  void publish(Batch batch);
  void publish_group(const Family& family, bool repeat);

  kubernetes::Client& client_;
  const watch::ActorFactory make_actor_;
  Cache& cache_;
  const Mirror& groups_;
  const Scope& scope_;
  const Options& options_;
  EventSink& sink_;
  // Under the cache's mutex.
  bool resync_ = false;

  // Only the thread uses these.
  std::map<Collection, Templates> templates_;
  std::map<Ref, Published> published_;
  std::set<Ref> waiting_;
  Health health_;
  ClosedNamespaces closed_;
  bool loaded_ = false;
  bool was_live_ = false;
  bool holding_back_live_ = false;
  Instant next_member_pass_;
  std::optional<Instant> deadline_;

  std::jthread thread_;
};

}  // namespace nodetide::clusterapi
