#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "providers/overrides/ruled_provider.hpp"
#include "tools/nodetide/flags/options.hpp"

// The one place that knows which providers there are.
namespace nodetide {

// The flags' settings, with the provider's GPU label and the labels that it ignores when balancing.
Settings settings_for_provider(const Options& options);

// Checks the provider's flags, environment variables and files. Contacts nothing. Throws InputError.
void validate_provider(const Options& options);

// How to reach the cluster that holds the Cluster API objects. Empty if that is the cluster being scaled, or if the
// provider is another.
std::optional<kubernetes::ClientOptions> management_cluster(const Options& options);

// What the chosen provider needs to reach its groups. It must outlive the providers that it makes.
class ProviderSetup {
 public:
  // With `OneLook`, `Live` waits for all that is known of each group.
  enum class Use : std::uint8_t { Scaling, OneLook };

  // Keeps both references. Reads credentials, and contacts nothing. Throws InputError.
  ProviderSetup(const Options& options, kubernetes::Client& workload);

  // The provider with the group ConfigMap applied. Contacts nothing before `start`. Throws InputError.
  std::unique_ptr<overrides::RuledProvider> make(Use use = Use::Scaling);

  // Ends the provider's calls, other than those through the workload cluster's client, for a prompt stop.
  void cancel();

 private:
  const Options& options_;
  kubernetes::Client& workload_;
  // Null unless Cluster API's objects are in another cluster.
  std::unique_ptr<kubernetes::Client> management_;
  std::stop_source stop_;
};

}  // namespace nodetide
