#include "messages/digest.hpp"

#include "messages/random.hpp"

namespace nodetide {

void Digester::add_text(std::string_view text) {
  mix(text.size());
  for (std::size_t start = 0; start < text.size(); start += 8) {
    std::uint64_t word = 0;
    for (const char byte : text.substr(start, 8)) word = (word << 8U) | static_cast<unsigned char>(byte);
    mix(word);
  }
}

void Digester::mix(std::uint64_t word) { state_ = Random{state_ ^ word}.next(); }

}  // namespace nodetide
