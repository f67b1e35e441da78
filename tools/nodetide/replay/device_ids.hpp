#pragma once

#include <set>
#include <string>

#include "messages/model/devices.hpp"
#include "tools/nodetide/replay/aliases.hpp"

namespace nodetide::replaying {

// Renames what identifies one device, such as its uuid, in attributes and in the selectors that ask for it. Like
// `Aliases`, it only takes notes until those are settled.
class DeviceIds {
 public:
  explicit DeviceIds(Aliases& aliases) : aliases_(aliases) {}

  void rename(Device& device);
  // Also blanks its comments.
  std::string selector(const std::string& expression);

 private:
  std::string alias_of(const std::string& value, bool identifies);

  Aliases& aliases_;
  std::set<std::string> known_;
};

}  // namespace nodetide::replaying
