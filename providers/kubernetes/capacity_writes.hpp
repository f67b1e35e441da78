#pragma once

#include "messages/protocol/commands.hpp"
#include "providers/kubernetes/client.hpp"

// The writes for CapacityBuffers, ProvisioningRequests and CapacityQuotas. Both throw CallError.
namespace nodetide::kubernetes {

void patch_status(Client& client, const WriteObjectStatus& status, const CallGuard& call_guard);
void write_pod_template(Client& client, const CopyPodTemplate& copy, const CallGuard& call_guard);

}  // namespace nodetide::kubernetes
