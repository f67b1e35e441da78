#pragma once

#include <string>
#include <vector>

namespace nodetide {

// `nodetide simulate FILE [flags]`: prints a scenario's timeline and summary. Throws InputError.
int simulate(const std::vector<std::string>& arguments);

}  // namespace nodetide
