#include "support/http/base64.hpp"

#include <openssl/evp.h>

#include <vector>

namespace nodetide::http {

std::string encode_base64(std::string_view bytes) {
  const std::vector<unsigned char> input(bytes.begin(), bytes.end());
  std::vector<unsigned char> output(((input.size() + 2) / 3 * 4) + 1);
  const int size = EVP_EncodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  return {output.begin(), output.begin() + size};
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::vector<unsigned char> input(text.begin(), text.end());
  std::erase_if(input, [](unsigned char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  if (input.empty()) return std::string();
  std::vector<unsigned char> output(input.size());
  int size = EVP_DecodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  if (size < 3) return std::nullopt;
  // OpenSSL counts the padding as data.
  if (input.back() == '=') size -= input[input.size() - 2] == '=' ? 2 : 1;
  return std::string(output.begin(), output.begin() + size);
}

}  // namespace nodetide::http
