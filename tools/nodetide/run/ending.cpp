#include "tools/nodetide/run/ending.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "support/clock.hpp"

namespace nodetide {
namespace {

int descriptor_for_stop_signals() {
  // A closed socket or log pipe is an error to handle, and no reason to die in the middle of a removal.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

}  // namespace

Ending::Ending() : signals_(descriptor_for_stop_signals()), failure_(eventfd(0, EFD_CLOEXEC)) {
  if (signals_ < 0 || failure_ < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for signals");
}

Ending::~Ending() {
  close(signals_);
  close(failure_);
}

void Ending::fail() const { eventfd_write(failure_, 1); }

int Ending::wait(Duration grace) {
  std::array<pollfd, 2> causes{{{.fd = failure_, .events = POLLIN}, {.fd = signals_, .events = POLLIN}}};
  while (poll(causes.data(), causes.size(), -1) < 0 && errno == EINTR) {
  }
  const int status = causes.front().revents != 0 ? 1 : 0;
  // It logs nothing, because a blocked log may be what the shutdown is stuck on.
  watchdog_ = std::jthread([grace, status](const std::stop_token& stop) {
    if (pause_for(grace, stop)) std::_Exit(status);
  });
  return status;
}

}  // namespace nodetide
