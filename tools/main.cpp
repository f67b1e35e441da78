#include "tools/flags/dispatch.hpp"
#include "tools/program/validate.hpp"
#if __has_include("tools/program/run.hpp")
#include "tools/program/run.hpp"
#endif
#if __has_include("tools/program/simulate.hpp")
#include "tools/program/simulate.hpp"
#endif

int main(int count, char** values) {
  const nodetide::flags::Program program{
#if __has_include("tools/program/run.hpp")
      .run = nodetide::run,
#endif
      .check_files = nodetide::check_local_files,
      .subcommands = {
#if __has_include("tools/program/simulate.hpp")
          {"simulate", "FILE [flags]", "Play a scenario against a simulated cluster and cloud", nodetide::simulate},
#endif
      }};
  return nodetide::flags::dispatch(program, {values + (count > 0 ? 1 : 0), values + count});
}
