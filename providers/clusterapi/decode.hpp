#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "providers/clusterapi/objects.hpp"

// Each function throws InputError if the text is not JSON, or an object has no name.
namespace nodetide::clusterapi {

ObjectName decode_name(std::string_view json);
Scalable decode_scalable(Kind kind, std::string_view json, std::string_view api_group);
MachineObject decode_machine(std::string_view json, std::string_view api_group);
TemplateStatus decode_template_status(std::string_view json);
std::string decode_resource_version(std::string_view json);

// Visits each object of one page of a list, and returns the token for the next page, if there is one.
std::string decode_page(std::string_view json, const std::function<void(std::string_view)>& visit);

// From the reply to /apis/GROUP: its versions, the preferred one first.
std::vector<std::string> decode_versions(std::string_view json);
// From the reply to /apis/GROUP/VERSION: the plural of each kind.
Labels decode_plurals(std::string_view json);

}  // namespace nodetide::clusterapi
