#pragma once

#include <string>
#include "messages/model/ids.hpp"

namespace nodetide {

// A twelfth of a year.
inline constexpr int hours_in_a_month = 730;

// In whole units of the user's currency.
inline double amount_of(Price price) { return static_cast<double>(price.value) / 1e6; }

// "0.192", with the digits that hourly prices need.
std::string format_hourly(Price price);
// "140.16" for the same price.
std::string format_monthly(Price hourly);

}  // namespace nodetide
