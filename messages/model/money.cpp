#include "messages/model/money.hpp"

#include <fmt/core.h>

namespace nodetide {

std::string format_hourly(Price price) { return fmt::format("{:.3f}", amount_of(price)); }

std::string format_monthly(Price hourly) { return fmt::format("{:.2f}", amount_of(hourly) * hours_in_a_month); }

}  // namespace nodetide
