#include "support/survive.hpp"

#include <atomic>
#include <exception>
#include <string>

#include "support/log.hpp"

namespace nodetide {
namespace {

std::atomic<std::int64_t> fault_count{0};

std::string current_fault() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace

void report_fault(std::string_view where) {
  ++fault_count;
  log::error("carrying on after an internal error", {{"in", std::string(where)}, {"error", current_fault()}});
}

std::int64_t survived_faults() { return fault_count; }

}  // namespace nodetide
