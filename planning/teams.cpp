#include "planning/teams.hpp"

#include <algorithm>
#include <set>

#include "messages/digest.hpp"
#include "planning/filter_node.hpp"

namespace nodetide {
namespace {

bool must_share_node(const PodShape& shape) {
  return std::ranges::find(shape.affinity, hostname_label, &AffinityTerm::topology_key) != shape.affinity.end();
}

std::vector<TeamSite> sites_for(const PodShape& shape, std::vector<TeamSite> sites) {
  std::erase_if(sites, [&](const TeamSite& site) { return check_locally(shape, *site.empty).has_value(); });
  return sites;
}

// Adds what another member of the team asks of their node, but for its room and its tolerations.
void add_needs(PodShape& team, const PodShape& member) {
  for (const auto& [key, value] : member.node_selector) team.node_selector[key] = value;
  if (member.node_affinity) filters::restrict_to(team, *member.node_affinity);
  team.host_ports.insert(team.host_ports.end(), member.host_ports.begin(), member.host_ports.end());
  team.required_features.insert(team.required_features.end(), member.required_features.begin(),
                                member.required_features.end());
  for (const ClaimUse& use : member.claims) {
    if (member.space == team.space && std::ranges::find(team.claims, use) == team.claims.end())
      team.claims.push_back(use);
  }
  // Members that avoid their own kind keep their teams apart.
  const Labels badge{{"~member/" + std::to_string(member.digest.value), ""}};
  for (const AffinityTerm& term : member.anti_affinity) {
    if (!term.selector || !term.selector->matches(member.labels)) continue;
    team.labels[badge.begin()->first] = "";
    team.anti_affinity.push_back({.selector = LabelSelector::equal_to(badge), .topology_key = term.topology_key});
  }
}

// Deals the pods of one roster into teams. It counts the pods that it takes of a demand as `placed`.
class TeamDraft {
 public:
  struct Team {
    Teams::Parts parts;
    Resources requests;
  };

  TeamDraft(const Roster& roster, const std::vector<TeamSite>& sites, std::size_t cap)
      : roster_(roster), leader_(*roster.leader), all_sites_(sites), sites_(sites_for(*leader_.shape, sites)) {
    const bool alone = must_share_node(*leader_.shape);
    teams.resize(sites_.empty() ? 0 : std::min(cap, alone ? 1 : leader_.pods.size()));
    if (teams.empty()) return;
    choose_domains();
    deal(leader_, alone ? leader_.most_per_node : 1);
    for (const auto& [demand, follows] : roster.followers) {
      const bool reachable = follows == &leader_ || (teams.size() == 1 && follows->placed > 0);
      if (reachable && must_share_node(*demand->shape)) deal(*demand, demand->most_per_node);
    }
    if (dealt_ > teams.size() || !domains_.empty()) return;
    leader_.placed = 0;
    teams.clear();
  }

  [[nodiscard]] Shared<PodShape> shape_of(const Team& team) const {
    PodShape shape = *leader_.shape;
    shape.requests = team.requests;
    if (!domains_.empty()) filters::restrict_to(shape, {{{.labels = domains_}}});
    if (team.parts.size() == 1) return seal(std::move(shape));
    for (const auto& part : std::span(team.parts).subspan(1)) add_needs(shape, *part.front()->shape);
    // Every member tolerates the taints of the sites that are left.
    shape.tolerations.clear();
    for (const TeamSite& site : sites_) {
      for (const Taint& taint : site.empty->node->taints) {
        if (!admits(taint, shape.tolerations))
          shape.tolerations.push_back({taint.key, TolerationOperator::Equal, taint.value, taint.effect});
      }
    }
    return seal(std::move(shape));
  }

  std::vector<Team> teams;

 private:
  // The values of the label whose groups can together hold this many of the demand's pods.
  [[nodiscard]] std::set<std::string> domains_holding(const Demand& demand, const std::string& key,
                                                      std::int64_t pods) const {
    std::map<std::string, std::int64_t> room;
    std::set<std::string> domains;
    for (const TeamSite& site : sites_for(*demand.shape, all_sites_)) {
      const std::string* domain = site.empty->node->labels.find(key);
      if (domain == nullptr) continue;
      const std::int64_t each =
          std::min({pods, demand.most_per_node, filters::room_for(demand.shape->requests, *site.empty)});
      if ((room[*domain] += each * site.nodes) >= pods) domains.insert(*domain);
    }
    return domains;
  }

  void keep_near(const Demand& demand, const std::string& key, std::int64_t pods) {
    const std::set<std::string> domains = domains_holding(demand, key, pods);
    const Requirement within{key, Operator::In, {domains.begin(), domains.end()}};
    std::vector<TeamSite> sites = sites_;
    std::erase_if(sites, [&](const TeamSite& site) { return !within.matches(site.empty->node->labels); });
    if (sites.empty() || sites.size() == sites_.size()) return;
    sites_ = std::move(sites);
    domains_.push_back(within);
  }

  void choose_domains() {
    const bool one_domain = leader_.pods.size() == 1 || !leader_.shape->affinity.empty();
    const auto consider = [&](const Demand& demand) {
      for (const AffinityTerm& term : demand.shape->affinity) {
        if (term.topology_key != hostname_label)
          keep_near(demand, term.topology_key, one_domain ? std::ssize(demand.pods) : 1);
      }
    };
    consider(leader_);
    for (const Roster::Follower& follower : roster_.followers) consider(*follower.demand);
  }

  // Gives each team a pod in turn, for as long as some site can hold the result.
  void deal(Demand& demand, std::int64_t most_each) {
    const std::vector<TeamSite> sites = sites_for(*demand.shape, sites_);
    for (; !demand.waiting().empty() && std::cmp_less(demand.placed / teams.size(), most_each); ++demand.placed) {
      Team& team = teams[dealt_ % teams.size()];
      Resources requests = team.requests;
      requests += demand.shape->requests;
      const auto holds = [&](const TeamSite& site) { return filters::room_for(requests, *site.empty) > 0; };
      if (std::ranges::none_of(sites, holds)) break;
      team.requests = std::move(requests);
      if (demand.placed < teams.size()) team.parts.emplace_back();
      team.parts.back().push_back(demand.waiting().front());
      ++dealt_;
    }
    if (demand.placed > 0) sites_ = sites;
  }

  const Roster& roster_;
  Demand& leader_;
  const std::vector<TeamSite>& all_sites_;
  // Those that suit every member so far.
  std::vector<TeamSite> sites_;
  std::vector<Requirement> domains_;
  std::size_t dealt_ = 0;
};

Digest line_up(const Teams::Parts& parts) {
  Digester digester;
  for (const auto& part : parts) digester.add(digest_of(part.front()->shape->digest, part.size()));
  return digester.result();
}

}  // namespace

void Teams::form(std::vector<Demand>& demands, const std::vector<TeamSite>& sites, const Cluster& cluster,
                 const Caps& caps) {
  std::vector<Demand> formed;
  std::map<Digest, std::size_t> positions;
  for (const Roster& roster : find_rosters(demands, cluster)) {
    const Demand& leader = *roster.leader;
    const auto cap = caps.find(leader.shape->digest);
    TeamDraft draft(roster, sites, cap != caps.end() ? cap->second : leader.pods.size());
    for (TeamDraft::Team& team : draft.teams) {
      const auto [position, added] = positions.try_emplace(line_up(team.parts), formed.size());
      if (added) formed.emplace_back(demand_for(draft.shape_of(team), leader.seen)).leader = leader.shape;
      Demand& demand = formed[position->second];
      Pod stand_in = *team.parts.front().front();
      stand_in.shape = demand.shape;
      parts_[demand.pods.emplace_back(share(std::move(stand_in))).get()] = std::move(team.parts);
    }
  }
  if (formed.empty()) return;
  for (Demand& demand : demands) {
    demand.pods.erase(demand.pods.begin(), demand.pods.begin() + static_cast<std::ptrdiff_t>(demand.placed));
    demand.placed = 0;
    if (!demand.pods.empty()) formed.push_back(std::move(demand));
  }
  demands = std::move(formed);
  sort_for_packing(demands);
}

void Teams::for_each_part(Pods pods, const std::function<void(Pods)>& visit) const {
  if (!parts_.contains(pods.front().get())) {
    visit(pods);
    return;
  }
  for (const Shared<Pod>& stand_in : pods) {
    for (const auto& part : parts_.at(stand_in.get())) visit(part);
  }
}

bool Teams::disband_unplaced(const std::vector<Demand>& demands, Caps& caps) {
  Caps placed;
  std::set<Digest> lacking;
  for (const Demand& demand : demands) {
    if (!demand.leader) continue;
    const std::size_t kept = demand.awaits_probe.empty() ? demand.placed : demand.pods.size();
    placed[demand.leader->digest] += kept;
    if (kept < demand.pods.size()) lacking.insert(demand.leader->digest);
  }
  for (const Digest leader : lacking) caps[leader] = placed[leader];
  return !lacking.empty();
}

}  // namespace nodetide
