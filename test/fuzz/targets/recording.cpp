#include <zstd.h>

#include <sstream>

#include "actors/runtime/checkpoint.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

// Lines of JSON are put into a sound frame first, since no mutation would get past the checksum.
void recorded_run(std::string_view input) {
  std::string bytes(input);
  if (input.starts_with('{')) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    bytes.resize(ZSTD_compressBound(input.size()));
    bytes.resize(ZSTD_compress2(context.get(), bytes.data(), bytes.size(), input.data(), input.size()));
  }
  recording::Reader reader(std::make_unique<std::istringstream>(bytes), "input", load_core);
  const std::optional<recording::Entry> first = reader.next();
  require(first && std::holds_alternative<recording::Opening>(*first), "a recording begins with an opening");
  while (reader.next()) {
  }
}

}  // namespace nodetide::fuzz
