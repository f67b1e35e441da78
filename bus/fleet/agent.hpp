#pragma once

#include <atomic>
#include <deque>
#include <set>

#include "bus/fleet/channel.hpp"
#include "bus/fleet/parts.hpp"
#include "bus/fleet/pending_resizes.hpp"
#include "bus/local/event_mirror.hpp"
#include "bus/local/local_bus.hpp"
#include "bus/quota/share_tracker.hpp"
#include "messages/model/random.hpp"
#include "support/call.hpp"

namespace nodetide::fleet {

struct AgentOptions {
  ClusterName cluster;
  Labels labels;
  Settings settings;
  Limits limits;
  // Zero for never.
  Duration fallback_after = 1min;
  // For the cores' random choices. `identity` must differ with every start.
  Seed seed;
  Seed identity;
};

struct AgentParts {
  Transport& transport;
  const Clock& clock;
  Waker wake;
  // Starts the fallback core.
  std::function<std::unique_ptr<Core>(const Settings&, Seed, CorePort&)> start_core;
  std::function<void(Tone, const std::string&)> tell;
  // Told of each epoch as it begins.
  std::function<void(Epoch)> issued = [](Epoch) {};
};

// The edge's end of a bus whose core is elsewhere. It serves one core at a time, each with an epoch and a snapshot of
// its own, and only once the edge has published `Leading`. `turn` and `leave` belong to one thread.
class Agent final : public EdgePort {
 public:
  Agent(AgentOptions options, AgentParts parts);
  ~Agent() override;

  void publish(Event event) override { from_edge_.publish(std::move(event)); }
  void on_command(std::function<void(Command)> handler) override { from_edge_.on_command(std::move(handler)); }
  // Commands from any other epoch must be refused. Never empty once the edge leads.
  [[nodiscard]] Epoch epoch() const { return Epoch(epoch_); }

  // Does what is due, and returns when to call it again.
  Time turn();
  // For a clean stop. The epoch stays, so that the edge can undo its removals.
  void leave();

 private:
  // The period in which one core is in charge.
  struct Term {
    Time began;
    // A hub takes these through the channel, and the fallback core directly.
    LocalBus events{LocalBus::unbounded};
    bool led = false;
    std::optional<Time> last_pulse;
    HubId hub;
    std::unique_ptr<Channel> channel;
    std::unique_ptr<Core> fallback;
  };

  [[nodiscard]] bool attached() const { return term_ && term_->channel; }
  void take_event(Event event, Time now);
  void take_message(std::string_view message, Time now);
  void take_line(Line line, Time now);
  void admit(Command command, Time now);

  void issue_epoch();
  void begin_term(quota::Core core, Time now);
  void accept(const Offer& offer, Time now);
  void fall_back(Time now);
  void detach(const std::string& why, Time now);
  template <class Work>
  void guard_session(Time now, const Work& work);

  std::optional<Time> tend_term(Time now);
  Time tend_session(Time now);
  Time tend_without_hub(Time now);
  void undo_removals(Time now);
  void complain(const std::string& text, Time now);

  const AgentOptions options_;
  const AgentParts parts_;
  Random seeds_;
  quota::ShareTracker share_tracker_;
  EventMirror mirror_;
  PendingResizes resizes_;
  // Notices that arrived while there was no core.
  std::deque<Notice> notices_;

  LocalBus from_edge_{LocalBus::unbounded};
  Inbox<std::string> from_hubs_;
  Inbox<Command> from_fallback_;

  Epoch lease_;
  std::uint64_t epochs_issued_ = 0;
  std::atomic<std::uint64_t> epoch_ = 0;
  Hello hello_;
  Time next_hello_;
  // Grows with each consecutive failed session.
  Duration hello_backoff_{};
  // When a hub last served it, or it began to lead.
  Time alone_since_;
  Time next_undo_;
  std::set<RemovalId> undoing_;
  std::uint64_t own_commands_ = 0;
  std::string complaint_;
  Time quiet_until_;

  std::unique_ptr<Term> term_;
  std::unique_ptr<Subscription> subscription_;
};

}  // namespace nodetide::fleet
