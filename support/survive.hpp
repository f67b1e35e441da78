#pragma once

#include <cstdint>
#include <string_view>

namespace nodetide {

// Logs and counts the exception that is being handled.
void report_fault(std::string_view where);
// How many there have been in this process.
std::int64_t survived_faults();

// Runs `work` so that a bug in it costs one item and not the thread. False if it threw.
template <class Work>
bool survive(std::string_view where, const Work& work) {
  try {
    work();
    return true;
  } catch (...) {
    report_fault(where);
    return false;
  }
}

}  // namespace nodetide
