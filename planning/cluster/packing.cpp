#include "planning/cluster/packing.hpp"

#include <utility>

namespace nodetide {

HostRow::HostRow(std::vector<Host*> hosts) : hosts_(std::move(hosts)), room_(hosts_.size()) {
  for (std::size_t position = 0; position < hosts_.size(); ++position) refresh(position);
}

void HostRow::add(Host& host) {
  hosts_.push_back(&host);
  refresh(hosts_.size() - 1);
}

void HostRow::refresh(std::size_t position) {
  const Host& host = *hosts_[position];
  room_.set(position, host.open ? host.state : nullptr);
}

std::size_t HostRow::next(std::size_t from, const Resources& requests) {
  // The tree may be out of date and overstate free room, so each hit is rechecked.
  for (std::size_t at = room_.next(from, requests); at < hosts_.size();) {
    refresh(at);
    if (const std::size_t found = std::exchange(at, room_.next(at, requests)); found == at) return at;
  }
  return hosts_.size();
}

void Packer::fill(Host& host) {
  if (!host.is_open_to(*demand_.shape)) return;
  while (!finished()) {
    ++demand_.work;
    if (const std::optional<Rule> rule = fit.check(*host.state)) {
      if (may_pass_later(*rule)) retry_hosts.push_back(&host);
      return;
    }
    const Fit::Placed placed = fit.place_some(*host.state, pods_.subspan(placed_));
    host.state = placed.node;
    placed_ += placed.pods.size();
    on_placed_(host, demand_, placed.pods);
  }
}

void Packer::fill(HostRow& row, std::size_t from, const std::function<bool(const Host&)>& skip) {
  if (finished()) return;
  row.search(from, row.size(), demand_.shape->requests, [&](Host& host) {
    if (!skip || !skip(host)) fill(host);
    return finished();
  });
}

void Packer::retry() {
  while (std::exchange(placed_at_retry_, placed_) != placed_ && !finished()) {
    for (Host* host : std::exchange(retry_hosts, {})) fill(*host);
  }
}

}  // namespace nodetide
