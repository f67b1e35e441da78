#pragma once

#include <string>
#include <vector>

#include "messages/model/shared.hpp"
#include "providers/clusterapi/objects.hpp"
#include "providers/clusterapi/provider.hpp"
#include "providers/clusterapi/scope.hpp"

namespace nodetide::clusterapi {

// A group's object with what belongs to it. MachineSets and Machines of other owners may be present, and are skipped.
struct Family {
  Shared<Scalable> group;
  std::vector<Shared<Scalable>> sets;
  std::vector<Shared<MachineObject>> machines;
  // Null while it is unknown.
  Shared<TemplateStatus> infrastructure;
};

struct Description {
  Group group;
  // What an operator should be told about it.
  std::vector<std::string> notices;
};

// True for an object in scope whose annotations ask for it to be scaled, even if they are malformed.
bool is_managed(const Scalable& group, const Scope& scope, std::string_view api_group);

Description describe(const Family& family, const Options& options);

}  // namespace nodetide::clusterapi
