#include "tools/server/server.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <mutex>

#include "tools/server/counters.hpp"
#include "tools/server/protocol.hpp"

namespace nodetide::server {

class Server::State {
 public:
  State(const Options& options, const Clock& clock)
      : options_(options),
        clock_(clock),
        vitals_{.started = clock.now()},
        listener_(options.server.address, speak_http([this](const Request& request) { return route(request); })) {}

  void take(const Command& command) {
    const std::scoped_lock lock(mutex_);
    const Time now = clock_.now();
    std::visit(Overloaded{[&](const Announce& announce) {
                            counters_.count(announce.decision, summary_of(announce.decision.group));
                          },
                          [&](const Publish& publish) { overview_ = publish.overview; },
                          [&](const Pulse& pulse) {
                            vitals_.take(pulse, now);
                            counters_.count_heartbeat(now - pulse.sent);
                          },
                          [](const auto&) {}},
               command.action);
  }

  void take(const LaneReport& report) {
    const std::scoped_lock lock(mutex_);
    counters_.count(report);
  }

  void lead() {
    const std::scoped_lock lock(mutex_);
    vitals_.leading_since = clock_.now();
  }

  void measure(std::function<EdgeCounts()> edge, std::function<std::int64_t()> mailboxes) {
    const std::scoped_lock lock(probe_mutex_);
    edge_probe_ = std::move(edge);
    mailbox_probe_ = std::move(mailboxes);
  }

  [[nodiscard]] int port() const { return listener_.port(); }

 private:
  Response route(const Request& request) {
    if (request.path == "/health-check") return health();
    if (request.path == "/metrics") return metrics();
    return {.status = 404, .body = "there is no such page\n"};
  }

  Response health() {
    const std::scoped_lock lock(mutex_);
    const std::optional<std::string> ailment = vitals_.ailment(options_.server, clock_.now());
    return ailment ? Response{.status = 500, .body = "Error: " + *ailment} : Response{.body = "OK"};
  }

  Response metrics() {
    std::unique_lock lock(mutex_);
    Families families = counters_.collect();
    const Vitals vitals = vitals_;
    const Shared<Overview> overview = overview_;
    lock.unlock();
    add_cluster_gauges(families, overview.get(), options_.limits, options_.server.per_group_metrics);
    add_process_gauges(families, vitals, load(), options_.settings.dry_run, clock_.now());
    return {.type = "text/plain; version=0.0.4; charset=utf-8",
            .body = prometheus::TextSerializer().Serialize(families)};
  }

  Load load() {
    const std::scoped_lock lock(probe_mutex_);
    return {edge_probe_ ? edge_probe_() : EdgeCounts{}, mailbox_probe_ ? mailbox_probe_() : 0};
  }

  [[nodiscard]] const GroupSummary* summary_of(const GroupId& id) const {
    if (!overview_) return nullptr;
    const auto found = std::ranges::lower_bound(overview_->groups, id, {}, &GroupSummary::id);
    return found != overview_->groups.end() && found->id == id ? &*found : nullptr;
  }

  const Options options_;
  const Clock& clock_;

  std::mutex mutex_;
  Vitals vitals_;
  Counters counters_;
  Shared<Overview> overview_;

  // Apart from `mutex_`, because a probe takes locks that are held while the observer is called.
  std::mutex probe_mutex_;
  std::function<EdgeCounts()> edge_probe_;
  std::function<std::int64_t()> mailbox_probe_;

  Listener listener_;
};

Server::Server(const Options& options, const Clock& clock) : state_(std::make_unique<State>(options, clock)) {}

Server::~Server() = default;

EdgeObserver Server::observer() {
  return {.received = [this](const Command& command) { state_->take(command); },
          .finished = [this](const LaneReport& report) { state_->take(report); }};
}

void Server::lead() { state_->lead(); }

void Server::measure(std::function<EdgeCounts()> edge, std::function<std::int64_t()> mailboxes) {
  state_->measure(std::move(edge), std::move(mailboxes));
}

int Server::port() const { return state_->port(); }

}  // namespace nodetide::server
