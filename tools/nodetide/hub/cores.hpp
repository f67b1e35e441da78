#pragma once

#include "actors/runtime/runtime.hpp"
#include "bus/recording/options.hpp"
#include "tools/nodetide/fleet/live.hpp"
#include "tools/nodetide/server/hub_server.hpp"

namespace nodetide {

// Runs a hub's cores on one set of threads, and shows them to the server. It must outlive them.
class HubCores {
 public:
  // `record.path` is a folder, which gets a file for each cluster. Throws InputError if it cannot be made.
  HubCores(server::HubServer& server, recording::RecordOptions record, const Clock& clock);
  ~HubCores();

  std::unique_ptr<fleet::Core> start(fleet::CoreOrder order);

 private:
  struct Running;
  class Handle;

  [[nodiscard]] std::unique_ptr<recording::Recorder> start_recording(const fleet::CoreOrder& order) const;

  server::HubServer& server_;
  const recording::RecordOptions record_;
  CoreThreads threads_;
  // Destroying a core waits for its longest pass and its recording, which must not block other clusters.
  fleet::LoopThread reaper_;
  fleet::Inbox<std::shared_ptr<Running>> ended_;
};

}  // namespace nodetide
