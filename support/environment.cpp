#include "support/environment.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "messages/model/text.hpp"

namespace nodetide {

std::string environment_variable(const std::string& name, const std::string& otherwise) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr || trim(value).empty() ? otherwise : std::string(trim(value));
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace nodetide
