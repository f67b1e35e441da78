#include "tools/nodetide/run/validate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "providers/kubernetes/client.hpp"
#include "tools/nodetide/run/provider_setup.hpp"
#include "tools/nodetide/server/access.hpp"

namespace nodetide {
namespace {

template <class Check>
std::string checked_flag(std::string_view flag, const Check& check) {
  try {
    check();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", flag, error.what()));
  }
  return fmt::format("{} can be used.", flag);
}

std::string checked_credentials(std::string_view flag, const kubernetes::ClientOptions& options) {
  return checked_flag(flag, [&] { const kubernetes::Client client(options); });
}

}  // namespace

std::vector<std::string> check_local_files(const Options& options) {
  validate_provider(options);

  std::vector<std::string> lines;
  if (!options.client.kubeconfig.empty()) {
    lines.push_back(checked_credentials("--kubeconfig", options.client));
  } else if (!options.client.url.empty()) {
    lines.push_back(checked_credentials("--kubernetes", options.client));
  } else {
    lines.emplace_back("The pod's service account will be used; it was not checked.");
  }
  if (const auto management = management_cluster(options)) {
    lines.push_back(management->kubeconfig.empty()
                        ? "The pod's service account will be used for Cluster API; it was not checked."
                        : checked_credentials("--cloud-config", *management));
  }
  if (const std::string& path = options.server.explain_token_file; !path.empty()) {
    lines.push_back(checked_flag("--explain-token-file", [&] { server::read_token(path); }));
  }
  if (std::ranges::count(options.settings.growth.expanders, Expander::Price) > 0) {
    lines.push_back(
        fmt::format("--expander=price needs `prices:` or a rule's `price:` in ConfigMap {}/{}; it was not checked.",
                    options.space, options.group_config_map));
  }
  return lines;
}

}  // namespace nodetide
