#include "test/support/control_plane/tooling.hpp"

#include <cstdlib>

#include "support/environment.hpp"

namespace nodetide::test {

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "nodetide-workshop-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make the folder " + pattern);
  folder_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::output_of(const std::vector<std::string>& command) const {
  std::vector<std::string> arguments{"--chdir=" + folder_.string(), find_program(command.at(0)).value_or(command[0])};
  arguments.insert(arguments.end(), command.begin() + 1, command.end());
  Process process("/usr/bin/env", arguments, path("output.log"),
                  {"PATH=" + environment_variable("PATH"), "HOME=" + folder_.string(), "NODETIDE_NO_INSTALL=1"});
  if (!eventually([&] { return process.exit_code().has_value(); }, 5min) || process.exit_code() != 0) {
    throw std::runtime_error(join(command, " ") + " failed:\n" + process.output());
  }
  return process.output();
}

void ScratchFolder::run(const std::vector<std::string>& command) const { static_cast<void>(output_of(command)); }

}  // namespace nodetide::test
