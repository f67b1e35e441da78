#pragma once

#include <optional>
#include <vector>

#include "planning/fit/fit.hpp"

namespace nodetide::filters {

// One claim of the pod that is being placed, with what it refers to. The pointers last until storage changes.
struct PodClaim {
  Claim claim;
  bool ephemeral = false;
  // Set exactly if the claim is bound.
  const Volume* volume = nullptr;
  // Set for every claim that is not bound, which then waits for its first consumer.
  const StorageClass* storage_class = nullptr;
};

struct PodClaims {
  std::vector<PodClaim> usable;
  // Why a claim keeps the pod off every node. None is listed as usable then.
  std::optional<Rejection> obstacle;
};

PodClaims resolve_claims(const StorageIndex& storage, const PodShape& shape, Fit::Subject subject);

}  // namespace nodetide::filters
