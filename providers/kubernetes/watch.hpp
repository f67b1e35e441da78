#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "providers/kubernetes/client.hpp"
#include "providers/kubernetes/splitter.hpp"
#include "providers/watch.hpp"

namespace nodetide::kubernetes {

// Called on the watch's own thread. An object's JSON lasts only for the call, and is followed in memory by
// `json_padding` readable bytes.
class WatchHandler : public watch::Listener {
 public:
  // One object, from a list or a watch event.
  virtual void changed(std::string_view json) = 0;
  virtual void deleted(std::string_view json) = 0;
};

// Runs a watch actor against one collection of a real API server, until destroyed. One thread reads the connection,
// steps the actor and calls the handler, so an object is decoded where it was received.
class Watch {
 public:
  Watch(Client& client, const watch::ActorFactory& make_actor, std::string path, Query selectors,
        WatchHandler& handler);
  ~Watch();

  // Lists again soon, and reports the state again afterwards. Does not block.
  void relist();

 private:
  class HttpSocket;
  std::unique_ptr<HttpSocket> socket_;
};

}  // namespace nodetide::kubernetes
