#include "actors/node_group/saved_memory.hpp"

#include <fmt/core.h>

#include <cctype>

#include "messages/codec/digest.hpp"
#include "messages/codec/document.hpp"

namespace nodetide {
namespace {

constexpr int memory_version = 1;

}  // namespace

std::string memory_key(const GroupId& group) {
  constexpr std::size_t longest_name = 200;
  std::string name = group.value.substr(group.value.size() - std::min(group.value.size(), longest_name));
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-') c = '_';
  }
  return fmt::format("{}{}.{:08x}", memory_key_prefix, name, stored_digest_of(group).value >> 32U);
}

std::string save_memory(const GroupMemory& memory) { return to_versioned_json(memory, memory_version); }

GroupMemory load_memory(std::string_view text) { return from_versioned_json<GroupMemory>(text, memory_version); }

}  // namespace nodetide
