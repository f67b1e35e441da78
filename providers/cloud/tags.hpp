#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/model/group.hpp"

// What users write in a group's tags. Each cloud has its own prefixes and escapes, and hands over the plain key.
// What is malformed is left out and described in `notices`, by the name of its `tag`.
namespace nodetide::cloud {

// Pods on a node, unless a tag says otherwise.
inline constexpr std::int64_t usual_pod_limit = 110;

struct Tag {
  // As the user wrote it: "tag k8s.io/cluster-autoscaler/node-template/label/team".
  std::string origin;
  // "team".
  std::string key;
  std::string value;
};

// The key is such as "scaledownunneededtime", in any case.
void take_option(const Tag& tag, GroupOptions& options, std::vector<std::string>& notices);
void take_label(const Tag& tag, Labels& labels, std::vector<std::string>& notices);
// The value is "value:Effect" or ":Effect". It replaces a taint of the same key and effect.
void take_taint(const Tag& tag, std::vector<Taint>& taints, std::vector<std::string>& notices);
// The value is a quantity.
void take_resource(const Tag& tag, Resources& resources, std::vector<std::string>& notices);

}  // namespace nodetide::cloud
