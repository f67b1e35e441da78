#pragma once

#include <map>

#include "support/text/field.hpp"
#include "tools/nodetide/simulate/scenario/script.hpp"

namespace nodetide::simulated {

// Reads a scenario's groups and the changes to them, in order of time.
class GroupReader {
 public:
  Step add(const Field& group);
  // The keys that are given replace the group's own.
  Step change(const Field& group);
  Step roll(const Field& name);

 private:
  GroupSpec& named(const Field& name);

  std::map<GroupId, GroupSpec> specs_;
  int nodes_ = 0;
};

}  // namespace nodetide::simulated
