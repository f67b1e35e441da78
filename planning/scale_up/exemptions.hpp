#pragma once

#include <map>

#include "planning/scale_up/never_scheduled.hpp"

namespace nodetide {

// Says which pods cause no scale-up, whatever the groups offer.
class Exemptions {
 public:
  Exemptions(const Snapshot& snapshot, const Settings& settings, Time now)
      : snapshot_(snapshot), settings_(settings), now_(now), never_scheduled_(snapshot, now) {}

  std::optional<Reason> of(const UnboundPod& unbound);

 private:
  // The exemption for all pods of a shape: permanent, or until they are `delay` old.
  struct ShapeExemption {
    Reason reason;
    std::optional<Duration> delay;
  };

  [[nodiscard]] ShapeExemption rule_on(const PodShape& shape) const;

  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
  NeverScheduled never_scheduled_;
  std::map<Digest, ShapeExemption> rulings_;
};

}  // namespace nodetide
