#include "messages/model/quantity.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "messages/model/text.hpp"

namespace nodetide {
namespace {

__extension__ using WideAmount = __int128;

// Far above any 64-bit amount, and low enough that two of them can be added.
constexpr WideAmount saturated_amount = WideAmount{1'000'000'000'000'000'000} * 1'000'000'000'000'000'000;

// What a suffix multiplies by: a power of ten or a power of two.
struct AmountScale {
  std::int64_t tens = 0;
  unsigned twos = 0;
};

std::optional<AmountScale> parse_amount_scale(std::string_view suffix) {
  constexpr std::string_view decimal = "num kMGTPE";
  constexpr std::string_view binary = "KMGTPE";
  if (suffix.empty()) return AmountScale{};
  if (const std::size_t at = decimal.find(suffix[0]); suffix.size() == 1 && at != std::string_view::npos) {
    return AmountScale{.tens = (static_cast<std::int64_t>(at) - 3) * 3};
  }
  if (const std::size_t at = binary.find(suffix[0]); suffix.substr(1) == "i" && at != std::string_view::npos) {
    return AmountScale{.twos = (static_cast<unsigned>(at) + 1) * 10};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const std::optional<std::int64_t> exponent = parse_integer(suffix.substr(1));
  if (!exponent) return std::nullopt;
  using Bounds = std::numeric_limits<std::int32_t>;
  return AmountScale{.tens = std::clamp<std::int64_t>(*exponent, Bounds::min(), Bounds::max())};
}

// digits × 2^twos × 10^shift, rounded up. Exact for any number of digits.
WideAmount scale_digits(std::string_view digits, unsigned twos, std::int64_t shift) {
  const WideAmount factor = WideAmount{1} << twos;
  // Long multiplication of what lies after the point, from its last digit.
  WideAmount carry = 0;
  bool inexact = false;
  for (; shift < 0 && (!digits.empty() || carry > 0); ++shift) {
    if (!digits.empty()) {
      carry += (digits.back() - '0') * factor;
      digits.remove_suffix(1);
    }
    inexact = inexact || carry % 10 != 0;
    carry /= 10;
  }
  WideAmount amount = 0;
  for (const char digit : digits) amount = std::min((amount * 10) + ((digit - '0') * factor), saturated_amount);
  for (; shift >= 3 && amount > 0 && amount < saturated_amount / 1000; shift -= 3) amount *= 1000;
  for (; shift > 0 && amount > 0 && amount < saturated_amount; --shift) amount *= 10;
  return std::min(amount + carry + (inexact ? 1 : 0), saturated_amount);
}

// Away from zero, as Kubernetes rounds.
std::int64_t in_units_of(WideAmount unit, WideAmount amount) {
  using Bounds = std::numeric_limits<std::int64_t>;
  const WideAmount units = (amount + (amount < 0 ? 1 - unit : unit - 1)) / unit;
  return static_cast<std::int64_t>(std::clamp<WideAmount>(units, Bounds::min(), Bounds::max()));
}

}  // namespace

std::optional<Quantity> Quantity::parse(std::string_view text) {
  text = trim(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);

  const auto is_numeric = [](char c) { return c == '.' || (c >= '0' && c <= '9'); };
  const std::string_view number(text.begin(), std::ranges::find_if_not(text, is_numeric));
  const std::size_t point = number.find('.');
  const std::string_view fraction = point == std::string_view::npos ? "" : number.substr(point + 1);
  const std::string digits = std::string(number.substr(0, point)).append(fraction);
  const std::optional<AmountScale> scale = parse_amount_scale(text.substr(number.size()));
  if (digits.empty() || fraction.find('.') != std::string_view::npos || !scale) return std::nullopt;

  const WideAmount amount = scale_digits(digits, scale->twos, scale->tens + 9 - std::ssize(fraction));
  Quantity quantity;
  quantity.billionths_ = negative ? -amount : amount;
  return quantity;
}

std::int64_t Quantity::whole() const { return in_units_of(1'000'000'000, billionths_); }

std::int64_t Quantity::milli() const { return in_units_of(1'000'000, billionths_); }

Quantity& Quantity::operator+=(Quantity other) {
  billionths_ = std::clamp(billionths_ + other.billionths_, -saturated_amount, saturated_amount);
  return *this;
}

}  // namespace nodetide
