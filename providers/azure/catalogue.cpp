#include "providers/azure/catalogue.hpp"

#include "providers/edge/log.hpp"

namespace nodetide::azure {

std::optional<Shape> Catalogue::known(const std::string& size) {
  const std::string name = http::lower_case(size);
  const std::lock_guard lock(mutex_);
  auto found = shapes_.find(name);
  if (found == shapes_.end()) found = shapes_.find(name.substr(0, name.rfind("_promo")));
  return found != shapes_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Shape> Catalogue::find(const std::string& list, const std::string& size, const cloud::Caller& caller) {
  if (const std::optional<Shape> shape = known(size)) return shape;
  const std::lock_guard turn(reading_);
  if (uptime() < next_read_[list]) return known(size);
  const auto take = [&](const cloud::Tree& sku) {
    const std::optional<Shape> shape = read_shape(sku);
    const std::lock_guard lock(mutex_);
    if (shape) shapes_[http::lower_case(sku["name"].text)] = *shape;
  };
  Duration pause = 10min;
  try {
    skus_.attempt(list, [&] { manager_.each(list, caller, take); });
  } catch (const CallError& error) {
    if (error.failure() == CallFailure::Throttled) throw;
    log::warn("the machine sizes could not be listed", {{"error", error.what()}});
    pause = 30s;
  }
  next_read_[list] = uptime() + pause;
  return known(size);
}

}  // namespace nodetide::azure
