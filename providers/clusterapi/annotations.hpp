#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "providers/clusterapi/objects.hpp"
#include "providers/clusterapi/provider.hpp"

// What a person writes on a group's object. Each InputError names the annotation and the fix.
namespace nodetide::clusterapi {

struct Bounds {
  int min = 0;
  int max = 0;
};

// Empty if the object is not meant to be scaled. Throws InputError.
std::optional<Bounds> read_bounds(const Labels& annotations, std::string_view api_group);

// True if a group can scale up from zero without its infrastructure template.
bool annotates_capacity(const Labels& annotations);

// `infrastructure` may be null. What is ignored is added to `notices`. Throws InputError.
DeclaredNode read_declared(const Scalable& group, const TemplateStatus* infrastructure, const Options& options,
                           std::vector<std::string>& notices);

// A malformed option is ignored, and added to `notices`.
GroupOptions read_group_options(const Labels& annotations, std::string_view api_group,
                                std::vector<std::string>& notices);

}  // namespace nodetide::clusterapi
