#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/nodetide/flags/options.hpp"

namespace nodetide::flags {

struct Subcommand {
  std::string_view name;
  // What follows the name, such as "FILE [flags]".
  std::string_view usage;
  std::string_view about;
  // Gets the arguments after the name, and returns the exit status.
  std::function<int(const std::vector<std::string>&)> run;
};

struct Program {
  // Without a subcommand. The provider exists and the log is configured.
  std::function<int(const Options&)> run;
  // Checks the local files that the options name, and says what it checked. Throws InputError.
  std::function<std::vector<std::string>(const Options&)> check_files;
  std::vector<Subcommand> subcommands;
};

// Does what the arguments ask. The exit status is 2 for an InputError and 1 for any other exception.
int dispatch(const Program& program, const std::vector<std::string>& arguments);

}  // namespace nodetide::flags
