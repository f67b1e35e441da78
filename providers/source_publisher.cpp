#include "providers/source_publisher.hpp"

#include <algorithm>
#include <utility>

namespace nodetide {
namespace {

std::string entry_key(const ObjectName& name) { return name.namespace_name + "/" + name.name; }

ObjectName entry_name(const std::string& key) {
  const std::size_t slash = key.find('/');
  return {key.substr(0, slash), key.substr(slash + 1)};
}

}  // namespace

void SourcePublisher::publish_all_again() {
  const std::scoped_lock lock(state_mutex_);
  republish_ = true;
  sink_.publish(published_state_ = {source_, SourceState::Loading});
}

void SourcePublisher::list_begins() {
  listing_ = true;
  const bool republish = republish_.exchange(false);
  for (auto& [key, entry] : entries_) entry = {republish ? Digest() : entry.digest, false};
}

bool SourcePublisher::list_ends() {
  std::vector<std::string> missing;
  for (const auto& [key, entry] : entries_) {
    if (!entry.listed) missing.push_back(key);
  }
  std::ranges::sort(missing);
  for (const std::string& key : missing) remove(entry_name(key));
  listing_ = false;
  flush();
  return !missing.empty();
}

bool SourcePublisher::update(const ObjectName& name, Digest digest) {
  return std::exchange(entries_[entry_key(name)], {digest}).digest != digest;
}

void SourcePublisher::keep(const ObjectName& name) {
  if (const auto entry = entries_.find(entry_key(name)); entry != entries_.end()) entry->second.listed = true;
}

bool SourcePublisher::remove(const ObjectName& name) {
  if (entries_.erase(entry_key(name)) == 0) return false;
  send(Gone{source_, name});
  return true;
}

void SourcePublisher::send(Event event) {
  constexpr std::size_t largest_batch = 256;
  held_.push_back(std::move(event));
  if (!listing_ || watch_state_.state != SourceState::Loading || held_.size() == largest_batch) flush();
}

void SourcePublisher::flush() {
  for (Event& event : held_) sink_.publish(std::move(event));
  held_.clear();
}

void SourcePublisher::state_changed(const watch::Health& health) {
  flush();
  watch_state_ = {source_, health.state, health.detail, health.forbidden};
  state_reported_ = true;
}

void SourcePublisher::publish_state(const std::string& problem, const std::string& rejected_config) {
  const bool even_if_unchanged = std::exchange(state_reported_, false);
  const std::scoped_lock lock(state_mutex_);
  SourceChanged state = watch_state_;
  if (state.state == SourceState::Live) {
    // `Live` would vouch for objects that are still to come.
    if (listing_ || republish_) return;
    if (!problem.empty()) state = {source_, SourceState::Unavailable, problem};
  }
  // A second `Loading` would pass for the start of a resync.
  if (state.state != SourceState::Loading) state.rejected_config = rejected_config;
  if (!even_if_unchanged && state == published_state_) return;
  published_state_ = state;
  sink_.publish(std::move(state));
}

}  // namespace nodetide
