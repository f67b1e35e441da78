#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "messages/codec/record.hpp"
#include "messages/model/flat_map.hpp"
#include "messages/model/quantity.hpp"

namespace nodetide {

// Amounts in the scheduler's units: millicores of CPU and whole units of everything else.
struct Resources {
  // `set` clamps to this, so that a sum over a node's pods cannot overflow.
  static constexpr std::int64_t largest_amount = std::int64_t{1} << 53;

  std::int64_t millicores = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t storage_bytes = 0;
  std::int64_t pods = 0;
  // Huge pages and extended resources. Never holds a zero.
  FlatMap<std::string, std::int64_t> other;

  // By Kubernetes name: "cpu", "memory", "ephemeral-storage", "pods" or any other.
  [[nodiscard]] std::int64_t get(std::string_view name) const;
  void set(std::string_view name, std::int64_t amount);
  void set(std::string_view name, Quantity quantity);

  // Calls visit(name, amount) for each amount that is not zero.
  template <class Visitor>
  void for_each(const Visitor& visit) const {
    if (millicores != 0) visit(std::string_view("cpu"), millicores);
    if (memory_bytes != 0) visit(std::string_view("memory"), memory_bytes);
    if (storage_bytes != 0) visit(std::string_view("ephemeral-storage"), storage_bytes);
    if (pods != 0) visit(std::string_view("pods"), pods);
    for (const auto& [name, amount] : other) visit(std::string_view(name), amount);
  }

  Resources& operator+=(const Resources& more);
  Resources& operator-=(const Resources& less);
  static constexpr std::size_t original_fields = 5;
  NODETIDE_STORED_RECORD(Resources, "Resources", (millicores, "millicores"), (memory_bytes, "memory_bytes"),
                         (storage_bytes, "storage_bytes"), (pods, "pods"), (other, "other"));
};

// As a person would write it in a manifest: "1500m", "4", "16Gi".
std::string format_amount(std::string_view resource, std::int64_t amount);

}  // namespace nodetide
