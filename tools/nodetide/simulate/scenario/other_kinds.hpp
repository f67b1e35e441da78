#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/text/field.hpp"

namespace nodetide::simulated {

// The manifests of a scenario whose kinds are not simulated.
class OtherKinds {
 public:
  void add(const Field& manifest);
  // Sentences on what is skipped. Throws InputError, naming them all, if some would make pods.
  [[nodiscard]] std::vector<std::string> conclude() const;

 private:
  using Counts = std::map<std::string, int>;

  Counts harmless_;
  // Unsupported kinds whose controllers may create or change pods.
  Counts doubtful_;
  std::optional<Field> first_workload_;
  std::set<std::string> workload_kinds_;
};

}  // namespace nodetide::simulated
