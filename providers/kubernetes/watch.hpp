#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "messages/events.hpp"
#include "providers/kubernetes/client.hpp"

namespace nodetide::kubernetes {

// Every object's JSON is followed in memory by at least this many readable bytes, which simdjson needs.
inline constexpr std::size_t json_padding = 64;

// Called on the watch's own thread.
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
  // `Live` once listed and watching, `Stale` from the first sign of trouble, `Unavailable` while it is forbidden.
  virtual void state_changed(SourceState state, const std::string& detail) = 0;
};

// Lists a collection in pages and then watches it, until destroyed. It recovers from every failure by itself.
class Watch {
 public:
  Watch(Client& client, std::string path, Query selectors, WatchHandler& handler);
  ~Watch();

  // Lists again soon, and reports the state again afterwards. Does not block.
  void relist();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nodetide::kubernetes
