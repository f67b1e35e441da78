#pragma once

#include <set>
#include <string>
#include <vector>

#include "providers/clusterapi/objects.hpp"

namespace nodetide::clusterapi {

// The objects that --node-group-auto-discovery selects.
class Scope {
 public:
  // Throws InputError.
  explicit Scope(const std::vector<std::string>& specs);

  // Only the group's own object is tested: its labels need not reach its MachineSets and Machines.
  [[nodiscard]] bool includes(const Scalable& group) const;
  // The namespaces to watch. A single empty name means all of them.
  [[nodiscard]] const std::set<std::string>& namespaces() const { return namespaces_; }
  // The entry of `namespaces` that would cover this one.
  [[nodiscard]] std::string watched_as(const std::string& namespace_name) const;

 private:
  std::vector<Labels> specs_;
  std::set<std::string> namespaces_;
};

}  // namespace nodetide::clusterapi
