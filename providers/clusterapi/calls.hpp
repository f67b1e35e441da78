#pragma once

#include <optional>
#include <string>

#include "providers/clusterapi/api.hpp"
#include "providers/clusterapi/describe.hpp"

namespace nodetide::clusterapi {

// The uncached reads and the writes of one command. Each throws CallError.
class Calls {
 public:
  Calls(kubernetes::Client& client, Api api, const CallGuard& call_guard)
      : client_(client), api_(std::move(api)), call_guard_(call_guard) {}

  struct Versioned {
    Scalable object;
    std::string resource_version;
  };

  // Empty if it does not exist.
  std::optional<Versioned> get(const Ref& group);
  // Fills in the MachineSets and Machines of `family.group`.
  void list_members(Family& family);

  // Fails with Conflict unless the object still has this resource version.
  void set_replicas(const Ref& group, const std::string& resource_version, int replicas);
  void set_mark(const ObjectName& machine, bool marked);

 private:
  kubernetes::Client& client_;
  Api api_;
  const CallGuard& call_guard_;
};

}  // namespace nodetide::clusterapi
