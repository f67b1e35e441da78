// libFuzzer's entry point. One program serves every target, chosen by the variable NODETIDE_FUZZ_TARGET.

#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <tuple>

#include "test/fuzz/targets/targets.hpp"

namespace {

const nodetide::fuzz::Target& chosen_target() {
  const char* name = std::getenv("NODETIDE_FUZZ_TARGET");
  for (const nodetide::fuzz::Target& target : nodetide::fuzz::all_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("set NODETIDE_FUZZ_TARGET to the name of a folder in test/fuzz/seeds");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const nodetide::fuzz::Target& target = chosen_target();
  std::ignore = target.accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
