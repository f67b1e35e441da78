#include "actors/shell.hpp"

#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/stateful_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "actors/cell.hpp"

namespace nodetide {

// All that CAF carries: an envelope, a timer, or word that events wait on the bus.
struct Mail {
  std::shared_ptr<const Envelope> envelope;
  std::optional<Time> timer;
};

}  // namespace nodetide

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(nodetide::Mail)

namespace nodetide {

using ShellActor = caf::typed_actor<caf::reacts_to<Mail>>;

struct Shells::Directory : std::enable_shared_from_this<Directory> {
  struct Entry {
    ShellActor actor;
    // Mail posted and not handled yet. An actor may end only when there is none.
    std::int64_t waiting = 0;
  };

  Directory(caf::actor_system& actor_system, CoreOptions core_options, CorePort& port, std::function<Time()> clock)
      : system(actor_system), options(std::move(core_options)), bus(port), now(std::move(clock)) {}

  void post(const Address& receiver, Mail mail);
  // Returns whether the actor has been taken out of the directory, and should end.
  bool settle(const Address& address, bool was_posted, bool finished);

  caf::actor_system& system;
  const CoreOptions options;
  CorePort& bus;
  const std::function<Time()> now;

  // Shared by each step, so that closing waits for those that have begun.
  std::shared_mutex running;
  std::atomic<bool> closed = false;
  std::mutex mutex;
  std::map<Address, Entry> entries;
  std::atomic<std::int64_t> backlog = 0;
};

namespace {

// Enough to take a burst in few steps, and few enough that a list does not delay results behind it for long.
constexpr std::size_t events_per_step = 2048;

class Shell {
 public:
  Shell(std::shared_ptr<Shells::Directory> directory, Address address)
      : directory_(std::move(directory)), address_(std::move(address)), cell_(address_, directory_->options) {}

  void receive(ShellActor::pointer self, const Mail& mail) {
    if (directory_->closed) return;
    const std::shared_lock running(directory_->running);
    if (directory_->closed) return;
    if (mail.envelope) {
      deliver(self, *mail.envelope, directory_->now());
    } else if (mail.timer) {
      timers_.erase(*mail.timer);
      const Time now = directory_->now();
      if (wake_ && now >= *wake_)
        deliver(self, {.receiver = address_, .message = Wake{}}, now);
      else
        arm(self, now);
    } else if (std::vector<Event> events = directory_->bus.take(events_per_step); !events.empty()) {
      deliver(self, {.receiver = address_, .message = EventBatch{std::move(events)}}, directory_->now());
      // Behind whatever else has come meanwhile, so that a flood of events starves nobody.
      directory_->post(address_, {});
    }
    if (directory_->settle(address_, !mail.timer, finished_)) self->quit();
  }

 private:
  void deliver(ShellActor::pointer self, const Envelope& envelope, Time now) {
    Outputs outputs = cell_.deliver(envelope, now);
    for (Command& command : outputs.commands) directory_->bus.send(std::move(command));
    for (Envelope& message : outputs.messages) {
      auto shared = std::make_shared<const Envelope>(std::move(message));
      directory_->post(shared->receiver, {.envelope = shared});
    }
    wake_ = outputs.wake;
    finished_ = outputs.finished;
    arm(self, directory_->now());
  }

  // CAF cannot cancel a timer, so one is set only if none that is running comes sooner.
  void arm(ShellActor::pointer self, Time now) {
    if (!wake_ || finished_ || (!timers_.empty() && *timers_.begin() <= *wake_)) return;
    // Far timers are approached in steps, so that few are ever left running in vain.
    const Time due = std::min(*wake_, now + 1h);
    timers_.insert(due);
    self->delayed_send(self, std::max(due - now, Duration{}), Mail{.timer = due});
  }

  std::shared_ptr<Shells::Directory> directory_;
  Address address_;
  Cell cell_;
  std::optional<Time> wake_;
  std::set<Time> timers_;
  bool finished_ = false;
};

ShellActor::behavior_type shell_behavior(ShellActor::pointer self, const std::shared_ptr<Shell>& shell) {
  return {[self, shell](const Mail& mail) { shell->receive(self, mail); }};
}

}  // namespace

void Shells::Directory::post(const Address& receiver, Mail mail) {
  const std::lock_guard lock(mutex);
  if (closed) return;
  auto entry = entries.find(receiver);
  if (entry == entries.end()) {
    // Passed as an argument, because CAF dereferences a null pointer when a spawn has none.
    auto shell = std::make_shared<Shell>(shared_from_this(), receiver);
    entry = entries.emplace(receiver, Entry{system.spawn(shell_behavior, shell)}).first;
  }
  ++entry->second.waiting;
  ++backlog;
  caf::anon_send(entry->second.actor, std::move(mail));
}

bool Shells::Directory::settle(const Address& address, bool was_posted, bool finished) {
  const std::lock_guard lock(mutex);
  const auto entry = entries.find(address);
  if (entry == entries.end()) return true;
  if (was_posted) {
    --entry->second.waiting;
    --backlog;
  }
  if (!finished || entry->second.waiting > 0) return false;
  entries.erase(entry);
  return true;
}

Shells::Shells(caf::actor_system& system, CoreOptions options, CorePort& bus, std::function<Time()> now)
    : directory_(std::make_shared<Directory>(system, std::move(options), bus, std::move(now))) {
  bus.on_events([directory = directory_.get()] { directory->post({Role::Cluster}, {}); });
}

Shells::~Shells() {
  directory_->bus.on_events(nullptr);
  directory_->closed = true;
  const std::lock_guard running(directory_->running);
  const std::lock_guard lock(directory_->mutex);
  for (const auto& [address, entry] : directory_->entries)
    caf::anon_send_exit(entry.actor, caf::exit_reason::user_shutdown);
  directory_->entries.clear();
}

std::int64_t Shells::backlog() const { return directory_->backlog; }

}  // namespace nodetide
