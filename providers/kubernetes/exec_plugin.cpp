#include "providers/kubernetes/exec_plugin.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <system_error>

#include "messages/model/text.hpp"
#include "providers/kubernetes/api_status.hpp"
#include "providers/kubernetes/splitter.hpp"
#include "support/clock.hpp"

namespace nodetide::kubernetes {
namespace {

std::vector<std::string> plugin_environment(const ExecPlugin& plugin) {
  std::map<std::string, std::string> by_name;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string assignment = *entry;
    by_name[assignment.substr(0, assignment.find('='))] = assignment;
  }
  for (const auto& [name, value] : plugin.environment) by_name[name] = std::string(name).append("=").append(value);
  std::vector<std::string> assignments;
  assignments.reserve(by_name.size());
  for (const auto& [name, assignment] : by_name) assignments.push_back(assignment);
  return assignments;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// Zero, or the error number.
int spawn_plugin(const ExecPlugin& plugin, int output, pid_t& child) {
  std::vector<std::string> command = plugin.command;
  std::vector<std::string> environment = plugin_environment(plugin);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // Its own process group lets one signal end its children too. It inherits none of this process's signal handling.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const int error = posix_spawnp(&child, command.front().c_str(), &files, &attributes, null_terminated(command).data(),
                                 null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

class PluginProcess {
 public:
  explicit PluginProcess(const ExecPlugin& plugin) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw InputError("cannot start: " + std::generic_category().message(errno));
    const int error = spawn_plugin(plugin, ends[1], child_);
    close(ends[1]);
    output_ = ends[0];
    if (error == 0) return;
    close(output_);
    const std::string hint = plugin.install_hint.empty() ? "" : "; " + plugin.install_hint;
    throw InputError("cannot start: " + std::generic_category().message(error) + hint);
  }
  PluginProcess(const PluginProcess&) = delete;
  PluginProcess& operator=(const PluginProcess&) = delete;
  ~PluginProcess() {
    close(output_);
    if (reaped_) return;
    kill(-child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  std::string output(Duration timeout, const std::stop_token& stop) {
    const Duration deadline = uptime() + timeout;
    std::string text;
    int status = 0;
    // Wait for its exit and not for EOF, because a daemon that it starts may keep the pipe open.
    while (!reaped_) {
      if (stop.stop_requested()) throw InputError("was cancelled");
      if (uptime() >= deadline) throw InputError("did not finish in time");
      if (!read_some(text, 50)) pause_for(2ms, stop);
      reaped_ = waitpid(child_, &status, WNOHANG) != 0;
    }
    while (read_some(text, 0)) {
    }
    if (WIFSIGNALED(status)) throw InputError("was ended by signal " + std::to_string(WTERMSIG(status)));
    if (status != 0) throw InputError("exited with status " + std::to_string(WEXITSTATUS(status)));
    return text;
  }

 private:
  bool read_some(std::string& text, int wait_milliseconds) const {
    pollfd readable{.fd = output_, .events = POLLIN};
    if (poll(&readable, 1, wait_milliseconds) <= 0) return false;
    std::array<char, 16384> buffer{};
    const ssize_t size = read(output_, buffer.data(), buffer.size());
    if (size <= 0) return false;
    text.append(buffer.data(), static_cast<std::size_t>(size));
    if (text.size() > (std::size_t{1} << 20U)) throw InputError("printed more than the limit of 1 MiB");
    return true;
  }

  pid_t child_ = 0;
  int output_ = -1;
  bool reaped_ = false;
};

}  // namespace

ExecCredential parse_exec_credential(std::string_view output, std::string_view api_version) {
  if (string_member(output, "kind") != "ExecCredential" || string_member(output, "apiVersion") != api_version) {
    throw InputError("did not print an ExecCredential of " + std::string(api_version) + " as JSON");
  }
  const std::string_view status = raw_member(output, "status");
  ExecCredential credential{.certificate = string_member(status, "clientCertificateData"),
                            .key = string_member(status, "clientKeyData")};
  const std::string token = string_member(status, "token");
  if (token.empty() && credential.certificate.empty()) throw InputError("printed neither a token nor a certificate");
  if (!token.empty()) credential.authorization = bearer(token, "status.token");
  http::validate({.certificate = credential.certificate, .key = credential.key});
  if (const std::string expiry = string_member(status, "expirationTimestamp"); !expiry.empty()) {
    credential.expiry = parse_time(expiry);
    if (!credential.expiry) throw InputError("printed an expirationTimestamp that is not RFC 3339");
  }
  return credential;
}

ExecCredential run_plugin(const ExecPlugin& plugin, Duration timeout, const std::stop_token& stop) {
  try {
    return parse_exec_credential(PluginProcess(plugin).output(timeout, stop), plugin.api_version);
  } catch (const InputError& error) {
    throw InputError("the credential plugin " + plugin.command.front() + " failed: " + error.what());
  }
}

}  // namespace nodetide::kubernetes
