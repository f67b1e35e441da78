#include "providers/cloud/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/backoff.hpp"
#include "messages/model/text.hpp"

namespace nodetide::cloud {
namespace {

void apply_named(const StaticGroup& named, Description& reading) {
  Group& group = reading.group;
  reading.matches = true;
  group.min_size = std::max(named.min, reading.least);
  group.max_size = std::min(named.max, reading.most);
  if (group.min_size == named.min && group.max_size == named.max) return;
  const std::string clash = fmt::format("--nodes gives it {} to {}, but the cloud allows only {} to {}", named.min,
                                        named.max, reading.least, reading.most);
  if (group.min_size > group.max_size) {
    group.problem = Impediment(clash + "; change either");
  } else {
    reading.notices.push_back(clash + "; it stays within both");
  }
}

}  // namespace

bool is_throttling(const std::exception& error) {
  const auto* failed = dynamic_cast<const CallError*>(&error);
  return failed != nullptr && failed->failure() == CallFailure::Throttled;
}

void Hold::extend(const std::exception& error, Duration longest, Time now) {
  const bool in_a_row = now < until_ + 2 * length_ + 5s;
  length_ = ExponentialBackoff{250ms, longest}.after(in_a_row ? length_ : 0s);
  const Duration asked = retry_after(error).value_or(0s);
  until_ = std::max(until_, now + std::max(asked, random_between(length_, length_ + length_ / 4)));
}

Inventory::Inventory(const Api& api, const Options& options)
    : patience(std::max<Duration>(3 * std::min<Duration>(options.scan_interval, 24h), 2s)) {
  for (const StaticGroup& named : options.named) {
    std::optional<StaticGroup>& known = entries[api.id_of(named.name)].named;
    if (known && (known->min != named.min || known->max != named.max)) {
      throw InputError(fmt::format("--nodes names {} twice with different bounds; remove one", named.name));
    }
    known = named;
  }
}

Description Inventory::take(const GroupId& id, Description reading, Time began) {
  Entry& entry = entries[id];
  reading.group.id = id;
  if (entry.named) apply_named(*entry.named, reading);
  entry.failure.clear();
  notify();
  return entry.tracker.take(std::move(reading), began, now(), line.skew);
}

bool Inventory::take_absence(const GroupId& id, Time began) {
  Entry& entry = entries[id];
  entry.failure.clear();
  notify();
  return entry.tracker.take_absence(began, now(), patience);
}

void Inventory::take_failure(const GroupId& id, const std::exception& error) {
  Entry& entry = entries[id];
  entry.failure = error.what();
  if (is_throttling(error)) entry.throttled.extend(error, 1min, now());
  notify();
}

void Inventory::notify() {
  ++changes;
  changed.notify_all();
}

}  // namespace nodetide::cloud
