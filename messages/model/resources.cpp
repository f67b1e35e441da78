#include "messages/model/resources.hpp"

#include <fmt/core.h>

#include <array>

namespace nodetide {
namespace {

template <class Self>
auto standard_field(Self& resources, std::string_view name) -> decltype(&resources.pods) {
  if (name == "cpu") return &resources.millicores;
  if (name == "memory") return &resources.memory_bytes;
  if (name == "ephemeral-storage") return &resources.storage_bytes;
  if (name == "pods") return &resources.pods;
  return nullptr;
}

// Wraps instead of overflowing, so that taking away what was added always restores the sum.
void accumulate(std::int64_t& sum, std::int64_t amount, std::int64_t sign) {
  sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) +
                                  static_cast<std::uint64_t>(amount) * static_cast<std::uint64_t>(sign));
}

void accumulate(Resources& sum, const Resources& change, std::int64_t sign) {
  accumulate(sum.millicores, change.millicores, sign);
  accumulate(sum.memory_bytes, change.memory_bytes, sign);
  accumulate(sum.storage_bytes, change.storage_bytes, sign);
  accumulate(sum.pods, change.pods, sign);
  if (change.other.empty()) return;
  for (const auto& [name, amount] : change.other) accumulate(sum.other[name], amount, sign);
  sum.other.erase_if([](const auto& entry) { return entry.second == 0; });
}

}  // namespace

std::int64_t Resources::get(std::string_view name) const {
  const std::int64_t* amount = standard_field(*this, name);
  if (amount == nullptr) amount = other.find(name);
  return amount != nullptr ? *amount : 0;
}

void Resources::set(std::string_view name, std::int64_t amount) {
  amount = std::clamp<std::int64_t>(amount, 0, largest_amount);
  if (std::int64_t* field = standard_field(*this, name)) {
    *field = amount;
  } else if (amount == 0) {
    other.erase(name);
  } else {
    other[std::string(name)] = amount;
  }
}

void Resources::set(std::string_view name, Quantity quantity) {
  set(name, name == "cpu" ? quantity.milli() : quantity.whole());
}

Resources& Resources::operator+=(const Resources& more) {
  accumulate(*this, more, 1);
  return *this;
}

Resources& Resources::operator-=(const Resources& less) {
  accumulate(*this, less, -1);
  return *this;
}

std::string format_amount(std::string_view resource, std::int64_t amount) {
  if (resource == "cpu") return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  const bool bytes = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  constexpr std::array<std::string_view, 5> suffixes{"", "Ki", "Mi", "Gi", "Ti"};
  std::size_t suffix = 0;
  for (; bytes && amount != 0 && amount % 1024 == 0 && suffix + 1 < suffixes.size(); ++suffix) amount /= 1024;
  return fmt::format("{}{}", amount, suffixes.at(suffix));
}

}  // namespace nodetide
