#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nodetide {

// A Kubernetes quantity, exact to a billionth. Sums saturate instead of overflowing.
class Quantity {
 public:
  Quantity() = default;
  // "100m", "1.5Gi", "1e3". Outer white space is ignored.
  static std::optional<Quantity> parse(std::string_view text);

  // Rounded up, as the scheduler does, and clamped to 64 bits.
  [[nodiscard]] std::int64_t whole() const;
  [[nodiscard]] std::int64_t milli() const;

  Quantity& operator+=(Quantity other);
  auto operator<=>(const Quantity&) const = default;

 private:
  __extension__ using Billionths = __int128;
  Billionths billionths_ = 0;
};

}  // namespace nodetide
