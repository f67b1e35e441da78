#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace nodetide::test {

inline constexpr std::string_view accepted_prefix = "accepted by ";

// A scheduler extender on loopback. The scheduler asks it about the nodes that passed every filter, and it turns each
// down with "accepted by NAME". So the pod's condition tells all verdicts, and no probe is ever bound.
class NamingExtender {
 public:
  NamingExtender();
  ~NamingExtender();
  [[nodiscard]] std::string url() const;

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace nodetide::test
