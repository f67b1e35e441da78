#pragma once

#include "messages/model/resources.hpp"
#include "planning/cluster/totals.hpp"

namespace nodetide {

// What resources are worth, in cores, about as clouds price them: a core counts like 8 GiB of memory.
inline double worth_of(double millicores, double memory_bytes) { return millicores / 1000 + memory_bytes / 0x1p33; }

// A GPU counts like 20 cores.
inline double worth_of(const Resources& resources) {
  return worth_of(static_cast<double>(resources.millicores), static_cast<double>(resources.memory_bytes)) +
         20 * static_cast<double>(gpu_count(resources));
}

// Of these resources of the node, with the GPUs among its devices.
inline double worth_of(const Node& node, Resources Node::* resources) {
  const Resources& own = node.*resources;
  return worth_of(own) + (gpu_count(own) == 0 && node.devices ? 20 * static_cast<double>(gpu_count(node)) : 0);
}

}  // namespace nodetide
