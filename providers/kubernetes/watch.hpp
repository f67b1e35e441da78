#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "messages/protocol/events.hpp"
#include "providers/kubernetes/client.hpp"
#include "providers/kubernetes/splitter.hpp"

namespace nodetide::kubernetes {

struct WatchHealth {
  SourceState state = SourceState::Loading;
  std::string detail;
  // It is not live because the server refuses the credentials or the role.
  bool forbidden = false;
  bool operator==(const WatchHealth&) const = default;
};

// Called on the watch's own thread. Every object's JSON is followed in memory by `json_padding` readable bytes.
class WatchHandler {
 public:
  virtual ~WatchHandler() = default;

  // A list may begin again without having ended.
  virtual void list_begins() = 0;
  // One object, from a list or a watch event. The text lasts only for the call.
  virtual void changed(std::string_view json) = 0;
  virtual void deleted(std::string_view json) = 0;
  // Objects not passed to `changed` since `list_begins` are gone. A kind that is not served lists as empty.
  virtual void list_ends() = 0;
  // `Live` once listed and watching, and `Stale` from the first sign of trouble (`Loading` if it never was live).
  // `Unavailable` while it is forbidden, or lacks an object that was too large or made the handler throw.
  virtual void state_changed(const WatchHealth& health) = 0;
  // True if the handler tells the operator itself that the kind is forbidden, so that the watch need not log it.
  [[nodiscard]] virtual bool reports_refusal() const { return false; }
  // For a kind that lists as empty while it is forbidden: what is lost by that. Empty for one that is needed.
  [[nodiscard]] virtual std::string_view loss_if_forbidden() const { return {}; }
  // If the selectors match one name, that name. The object is then polled under a role that allows only `get`.
  [[nodiscard]] virtual std::string_view sole_object() const { return {}; }
};

struct WatchTiming {
  // Each watch request asks the server to end it after this long, plus up to half as much again.
  std::chrono::seconds term = 60s;
  // A connection that is silent for this long past its term is dead.
  Duration grace = 5s;
  Duration first_backoff = 100ms;
  Duration longest_backoff = 3s;
  // How often to look again at a kind that is not served, or is forbidden and can be done without.
  Duration recheck = 30s;
  Duration poll = 10s;
  // A kind that was served must be refused for this long to count as gone; a restarting server may not know it yet.
  Duration vanishing = 10s;
  // How often to list again while an object is missing from the view.
  Duration repair = 5min;
};

// Lists a collection in pages and then watches it, until destroyed. It recovers from every failure by itself.
class Watch {
 public:
  Watch(Client& client, std::string path, Query selectors, WatchHandler& handler, WatchTiming timing = {});
  ~Watch();

  // Lists again soon, and reports the state again afterwards. Does not block.
  void relist();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::kubernetes
