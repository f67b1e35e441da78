#include "planning/scale_up/team_room.hpp"

#include <algorithm>
#include <functional>

#include "planning/fit/filter_node.hpp"

namespace nodetide {
namespace {

// Tolerance for rounding errors in fractions of a node.
constexpr double sliver = 1e-6;

double pods_per_node(const Demand& demand, const TeamSite& site) {
  return static_cast<double>(filters::room_for(demand.shape->requests, *site.empty));
}

// How many teams fit on the node in the worst case, taking the largest first.
std::size_t teams_surely_held(const std::vector<const Resources*>& teams, const NodeState& node) {
  std::map<std::string, std::vector<std::int64_t>, std::less<>> amounts;
  for (const Resources* team : teams)
    team->for_each([&](std::string_view name, std::int64_t amount) { amounts[std::string(name)].push_back(amount); });
  std::size_t most = teams.size();
  for (auto& [name, each] : amounts) {
    std::ranges::sort(each, std::greater());
    std::int64_t room = filters::room_left(node.requested.get(name), node.node->allocatable.get(name));
    std::size_t held = 0;
    for (; held < each.size() && each[held] <= room; ++held) room -= each[held];
    if (held < each.size()) most = std::min(most, held);
  }
  return most;
}

}  // namespace

double DomainLedger::taken(const TeamSite& site) const {
  const auto found = taken_.find(site.empty);
  return found != taken_.end() ? found->second : 0;
}

std::set<std::string> DomainLedger::domains_holding(const std::vector<TeamSite>& sites, const Demand& demand,
                                                    const std::string& key, std::int64_t pods) const {
  std::map<std::string, double> room;
  std::set<std::string> domains;
  for (const TeamSite& site : sites) {
    const std::string* domain = site.empty->node->labels.find(key);
    if (domain == nullptr) continue;
    const auto nodes = static_cast<double>(site.nodes);
    room[*domain] += std::min(static_cast<double>(demand.most_per_node) * nodes,
                              pods_per_node(demand, site) * (nodes - taken(site)));
    if (room[*domain] + sliver >= static_cast<double>(pods)) domains.insert(*domain);
  }
  return domains;
}

std::set<std::string> DomainLedger::best_domain(const std::vector<TeamSite>& sites, const std::string& key) const {
  struct Room {
    bool must_scale_up = true;
    double nodes = 0;
  };
  std::map<std::string, Room> rooms;
  for (const TeamSite& site : sites) {
    const std::string* domain = site.empty->node->labels.find(key);
    if (domain == nullptr) continue;
    Room& room = rooms[*domain];
    room.must_scale_up = room.must_scale_up && static_cast<double>(site.requested_nodes) < taken(site) + sliver;
    room.nodes += static_cast<double>(site.nodes) - taken(site);
  }
  if (rooms.empty()) return {};
  const auto rank = [](const auto& entry) { return std::pair(entry.second.must_scale_up, entry.second.nodes); };
  return {std::ranges::min_element(rooms, {}, rank)->first};
}

void DomainLedger::take(const std::vector<TeamSite>& sites, const Demand& demand, const std::string& key) {
  std::map<std::string, double> pods_left;
  for (const TeamSite& site : sites) {
    const std::string* domain = site.empty->node->labels.find(key);
    const double each = pods_per_node(demand, site);
    if (domain == nullptr || each == 0) continue;
    double& pods = pods_left.try_emplace(*domain, static_cast<double>(demand.pods.size())).first->second;
    const double nodes = std::min(pods / each, static_cast<double>(site.nodes) - taken(site));
    taken_[site.empty] += nodes;
    pods -= nodes * each;
  }
}

std::vector<std::size_t> most_teams_per_node(const std::vector<Shared<PodShape>>& teams,
                                             const std::vector<TeamSite>& sites) {
  std::vector<std::size_t> limits(teams.size());
  const auto differ = [](const Resources* one, const Resources* other) { return *one != *other; };
  for (const TeamSite& site : sites) {
    std::vector<std::size_t> rivals;
    std::vector<const Resources*> requests;
    for (std::size_t index = 0; index < teams.size(); ++index) {
      if (check_locally(*teams[index], *site.empty)) continue;
      rivals.push_back(index);
      requests.push_back(&teams[index]->requests);
    }
    if (std::ranges::adjacent_find(requests, differ) == requests.end()) continue;
    const std::size_t most = teams_surely_held(requests, *site.empty);
    if (most == rivals.size()) continue;
    for (const std::size_t index : rivals) limits[index] = limits[index] == 0 ? most : std::min(limits[index], most);
  }
  return limits;
}

}  // namespace nodetide
