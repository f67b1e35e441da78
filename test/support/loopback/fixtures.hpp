#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "providers/kubernetes/client.hpp"
#include "support/call.hpp"
#include "test/support/control_plane/process.hpp"
#include "test/support/loopback/server.hpp"

namespace nodetide::test {

// "Failure: message" for the CallError that the call throws, or "no error".
inline std::string failure_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const CallError& error) {
    return std::string(name_of(error.failure())) + ": " + error.what();
  }
  return "no error";
}

inline kubernetes::ClientOptions options_for(const Server& server) {
  return {.url = server.url() + "?inClusterConfig=false"};
}

// Sets an environment variable for one scope. Make it before any thread that could read the environment.
// NOLINTBEGIN(concurrency-mt-unsafe): it is used before those threads exist, and after they have ended.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};
// NOLINTEND(concurrency-mt-unsafe)

// A folder that goes with this object.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  void write(const std::string& name, std::string_view text) const { write_text(path_ + "/" + name, text); }

 private:
  std::string path_ = (std::filesystem::temp_directory_path() / "nodetide-XXXXXX").string();
};

}  // namespace nodetide::test
