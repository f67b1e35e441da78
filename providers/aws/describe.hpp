#pragma once

#include <set>

#include "providers/aws/shapes.hpp"
#include "providers/cloud/api.hpp"

// What AWS's replies say of a group. None of it makes a call.
namespace nodetide::aws {

// The tags that a group must all have. An empty value stands for any. Throws InputError.
Labels parse_discovery(const std::vector<std::string>& specs);

// From an item of DescribeAutoScalingGroups: all but the template, the rollout and the shortage. The group's labels are
// its tags, and the revision is its MinSize. Throws CallError.
cloud::Description describe_group(const Document& group, const Labels& discovery);

// Auto Scaling replaces the group's unhealthy instances, and so also its stopped ones.
bool replaces_unhealthy(const Document& group);
std::set<MachineId> unhealthy_instances(const Document& group);
// From the items of DescribeInstances. Throws CallError.
std::set<MachineId> reserved_instances(const std::vector<Document>& reservations);

// Adds the template and the options. `node_group` is EKS's account of it, which need not be present.
void declare(cloud::Description& description, const Document& group, const Shape& shape, const Document& node_group,
             const std::string& region);

// Sets `shortage` and `launching` from the items of DescribeScalingActivities.
void read_activities(cloud::Description& description, const Document& activities, Time now);

}  // namespace nodetide::aws
