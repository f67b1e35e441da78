#include "tools/nodetide/run/setup.hpp"

#include "support/environment.hpp"
#include "tools/nodetide/run/provider_setup.hpp"

namespace nodetide {

Settings settings_for_this_process(const Options& options) {
  Settings settings = settings_for_provider(options);
  settings.own_pod = {environment_variable("POD_NAMESPACE", options.namespace_name),
                      environment_variable("POD_NAME", host_name())};
  settings.own_node = NodeName(environment_variable("NODE_NAME"));
  return settings;
}

}  // namespace nodetide
