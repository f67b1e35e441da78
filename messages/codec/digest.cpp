#include "messages/codec/digest.hpp"

#include <endian.h>

#include <cstring>

#include "messages/model/random.hpp"

namespace nodetide {

void Digester::add_text(std::string_view text) {
  mix(text.size());
  for (; text.size() >= sizeof(std::uint64_t); text.remove_prefix(sizeof(std::uint64_t))) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data(), sizeof word);
    mix(be64toh(word));
  }
  std::uint64_t rest = 0;
  for (const char byte : text) rest = (rest << 8U) | static_cast<unsigned char>(byte);
  if (!text.empty()) mix(rest);
}

void Digester::mix(std::uint64_t word) { state_ = Random{state_ ^ word}.next(); }

}  // namespace nodetide
