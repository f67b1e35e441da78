#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "providers/kubernetes/profile.hpp"

namespace nodetide::kubernetes {

// Keeps a profile current. It works only when asked, on the caller's thread, and holds no lock while it does.
class Credentials {
 public:
  using Handle = std::shared_ptr<const Profile>;

  // Throws InputError.
  explicit Credentials(ClientOptions options);

  // With the plugin's credential filled in. Waits for another thread's refresh only if there is nothing to use
  // meanwhile. Throws CallError.
  Handle current(Duration patience, const std::stop_token& stop);
  // The server answered 401 to this one, so the next `current` looks for a better one.
  void rejected(const Handle& profile);

 private:
  struct Known {
    // The last good reading of the files.
    Profile written;
    Handle usable;
    std::optional<Time> expiry;
    std::string file_problem;
    std::string plugin_problem;

    [[nodiscard]] bool valid_for(Duration span) const;
  };

  void reread_files(Known& known) const;
  static void ask_plugin(Known& known, Duration patience, const std::stop_token& stop);
  void refresh(std::unique_lock<std::mutex>& lock, Duration patience, const std::stop_token& stop);

  const ClientOptions options_;
  std::mutex mutex_;
  std::condition_variable_any refreshed_;
  Known known_;
  bool refreshing_ = false;
  bool rejected_ = false;
  // By `uptime`.
  Duration next_look_{};
  Duration next_forced_look_{};
};

}  // namespace nodetide::kubernetes
