#include "providers/registry/registry.hpp"

#include <fmt/core.h>

#include "messages/model/text.hpp"
#include "providers/registry/entry.hpp"

namespace nodetide {

ProviderEntry find_provider(std::string_view name) {
#define NODETIDE_TRY_PROVIDER(provider) \
  if (name == #provider) return provider::registry_entry();
  NODETIDE_PROVIDERS(NODETIDE_TRY_PROVIDER)
#undef NODETIDE_TRY_PROVIDER
  throw InputError(fmt::format("--cloud-provider={}: there is no such provider", name));
}

}  // namespace nodetide
