#pragma once

#include <optional>
#include <string>
#include <vector>

#include "providers/cloud/api.hpp"
#include "providers/gce/names.hpp"
#include "providers/gce/node_shape.hpp"
#include "support/text/document.hpp"

// Compute Engine's resources, reduced to what decisions need. Each `read_` throws CallError if something is missing.
namespace nodetide::gce {

// An instanceGroupManager.
struct Manager {
  GroupName name;
  // How its instances' names begin, without any pattern for numbering them.
  std::string base_name;
  Time created;
  int target = 0;
  // The template of new instances, and every template that an instance may rightly have.
  std::string template_path;
  std::vector<std::string> versions;
  // How many instances it says that it has.
  int instances = 0;
  bool stable = true;
  bool version_reached = true;
  bool proactive = false;
  // It keeps stopped or suspended instances, which are no part of the target.
  bool has_standby = false;
  bool has_autoscaler = false;

  [[nodiscard]] std::string fingerprint() const;
};

// The errors of an operation or of an attempt to create an instance.
struct Errors {
  // Empty if there are none.
  std::string text;
  bool shortage = false;
  bool throttled = false;
};

struct Instance {
  std::string name;
  std::string action;
  // Empty while there is no virtual machine.
  std::string status;
  std::string template_path;
  Errors errors;
};

Manager read_manager(const Document& document, const Zone& zone);
Errors read_errors(const Document& list);
Instance read_instance(const Document& document);
InstanceTemplate read_template(const Document& document, const std::string& path);
MachineType read_machine_type(const Document& document);

// The target, the machines, any shortage, and an update that the group itself runs. With `may_be_foreign`, a running
// instance counts as some cluster's node, so that it is never deleted for failing to join ours.
cloud::Description describe_instances(const Manager& manager, const InstanceTemplate& from,
                                      const std::vector<Instance>& instances, bool may_be_foreign);

}  // namespace nodetide::gce
