#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "test/support/control_plane/control_plane.hpp"

// Begins a test that runs this program. Without it the test is skipped, but in CI it fails.
#define NODETIDE_REQUIRE_PROGRAM(name)                                            \
  if (!::nodetide::test::find_program(name)) {                                    \
    if (::nodetide::test::running_in_ci()) FAIL() << (name) << " is not on PATH"; \
    GTEST_SKIP() << (name) << " is not on PATH; tools/check installs it";         \
  }                                                                               \
  static_assert(true)

namespace nodetide::test {

// A temporary folder outside the checkout, in which to run programs to their end.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::string path(std::string_view name) const { return folder_ / name; }
  // Returns all that the command printed, or throws that if it fails. It gets only PATH, and this folder as its home.
  [[nodiscard]] std::string output_of(const std::vector<std::string>& command) const;
  void run(const std::vector<std::string>& command) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace nodetide::test
