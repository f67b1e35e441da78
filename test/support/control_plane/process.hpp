#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/time.hpp"

namespace nodetide::test {

// Looks in KUBEBUILDER_ASSETS, then on PATH.
std::optional<std::filesystem::path> find_program(std::string_view name);

// A loopback port that was free a moment ago.
int free_port();

// Polls with pauses. False if the time ran out.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration limit = 60s);

void write_text(const std::filesystem::path& path, std::string_view text);

// A child process. It is killed with this object, or with the thread that made it, however that ends.
class Process {
 public:
  // It inherits no environment, so that no proxy or credential of the developer's can reach it.
  Process(const std::filesystem::path& program, std::vector<std::string> arguments, std::filesystem::path log,
          std::vector<std::string> environment = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  void signal(int number);
  // Empty while it runs. 128 plus the signal's number if one ended it.
  std::optional<int> exit_code();
  // What it has written to standard output and standard error.
  [[nodiscard]] std::string output() const;

 private:
  std::filesystem::path log_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

}  // namespace nodetide::test
