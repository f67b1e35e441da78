#include "planning/scale_up/teams.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "messages/codec/digest.hpp"
#include "planning/fit/filter_node.hpp"

namespace nodetide {
namespace {

bool must_share_node(const PodShape& shape) {
  return std::ranges::find(shape.affinity, hostname_label, &AffinityTerm::topology_key) != shape.affinity.end();
}

std::vector<TeamSite> sites_for(const PodShape& shape, std::vector<TeamSite> sites) {
  std::erase_if(sites, [&](const TeamSite& site) { return check_locally(shape, *site.empty).has_value(); });
  return sites;
}

// Adds another member's node constraints to the team's, except its resource requests and tolerations.
void add_needs(PodShape& team, const PodShape& member) {
  for (const auto& [key, value] : member.node_selector) team.node_selector[key] = value;
  if (member.node_affinity) filters::restrict_to(team, *member.node_affinity);
  team.host_ports.insert(team.host_ports.end(), member.host_ports.begin(), member.host_ports.end());
  team.required_features.insert(team.required_features.end(), member.required_features.begin(),
                                member.required_features.end());
  for (const ClaimUse& use : member.claims) {
    if (member.namespace_name == team.namespace_name && std::ranges::find(team.claims, use) == team.claims.end())
      team.claims.push_back(use);
  }
  // A synthetic label, so that a member's anti-affinity to its own kind keeps whole teams apart.
  const Labels badge{{"~member/" + std::to_string(member.digest.value), ""}};
  for (const AffinityTerm& term : member.anti_affinity) {
    if (member.namespace_name == team.namespace_name) team.anti_affinity.push_back(term);
    if (!term.selector || !term.selector->matches(member.labels)) continue;
    team.labels[badge.begin()->first] = "";
    team.anti_affinity.push_back({.selector = LabelSelector::equal_to(badge), .topology_key = term.topology_key});
  }
}

// What a team adds to its first pod's needs must not take domains out of that pod's spread, as the scheduler will
// count them. Where that pod's own selector leaves some out, this errs towards disbanding the team.
Shared<PodShape> seal_stand_in(PodShape team, const PodShape& leader) {
  for (SpreadConstraint& constraint : team.spread) {
    if (team.node_selector != leader.node_selector || team.node_affinity != leader.node_affinity)
      constraint.honor_affinity = false;
    if (team.tolerations != leader.tolerations) constraint.honor_taints = false;
  }
  return seal(std::move(team));
}

// True if the stand-in is restricted to some domains only for its followers, and none of those was placed.
bool leads_in_vain(const Demand& team, const std::vector<Demand>& demands) {
  const PodShape& leader = *team.leader;
  if (!leader.affinity.empty() || team.shape->requests != leader.requests ||
      team.shape->node_affinity == leader.node_affinity)
    return false;
  const auto seeks_it = [&](const AffinityTerm& term) {
    return term.selector && term.selector->matches(leader.labels);
  };
  return std::ranges::none_of(demands, [&](const Demand& other) {
    return (other.placed > 0 || !other.awaits_probe.empty()) && std::ranges::any_of(other.shape->affinity, seeks_it);
  });
}

// Splits the pods of one roster into teams. The pods that it takes from a demand count as `placed`.
class TeamDraft {
 public:
  struct Team {
    Teams::Parts parts;
    Resources requests;
  };

  // Chooses the domains, and changes no demand yet.
  TeamDraft(const Roster& roster, const std::vector<TeamSite>& sites, std::size_t cap, DomainLedger& ledger)
      : roster_(roster), leader_(*roster.leader), all_sites_(sites), sites_(sites_for(*leader_.shape, sites)) {
    teams.resize(sites_.empty() ? 0 : std::min(cap, must_share_node(*leader_.shape) ? 1 : leader_.pods.size()));
    if (!teams.empty()) choose_domains(ledger);
  }

  void deal_all() {
    if (teams.empty()) return;
    deal(leader_, must_share_node(*leader_.shape) ? leader_.most_per_node : 1);
    for (const auto& [demand, follows] : roster_.followers) {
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
    if (team.parts.size() == 1) return seal_stand_in(std::move(shape), *leader_.shape);
    for (const auto& part : std::span(team.parts).subspan(1)) add_needs(shape, *part.front()->shape);
    // Every member tolerates the taints of the sites that are left.
    shape.tolerations.clear();
    for (const TeamSite& site : sites_) {
      for (const Taint& taint : site.empty->node->taints) {
        if (!admits(taint, shape.tolerations))
          shape.tolerations.push_back({taint.key, TolerationOperator::Equal, taint.value, taint.effect});
      }
    }
    return seal_stand_in(std::move(shape), *leader_.shape);
  }

  std::vector<Team> teams;

 private:
  // False if none of the sites is in these domains.
  bool keep_to(const std::string& key, const std::set<std::string>& domains) {
    const Requirement within{key, Operator::In, {domains.begin(), domains.end()}};
    std::vector<TeamSite> sites = sites_;
    std::erase_if(sites, [&](const TeamSite& site) { return !within.matches(site.empty->node->labels); });
    if (sites.empty()) return false;
    if (sites.size() < sites_.size()) domains_.push_back(within);
    sites_ = std::move(sites);
    return true;
  }

  void keep_near(const Demand& demand, const std::string& key, std::int64_t pods, DomainLedger& ledger) {
    const std::vector<TeamSite> sites = sites_for(*demand.shape, all_sites_);
    if (keep_to(key, ledger.domains_holding(sites, demand, key, pods))) return;
    if (keep_to(key, DomainLedger(false).domains_holding(sites, demand, key, pods))) ledger.overbooked = true;
  }

  // The sites that suit the demand in the domains that are left to the team.
  [[nodiscard]] std::vector<TeamSite> sites_near(const Demand& demand, const std::string& key) const {
    std::set<std::string> domains;
    for (const TeamSite& site : sites_) {
      if (const std::string* domain = site.empty->node->labels.find(key)) domains.insert(*domain);
    }
    const Requirement within{key, Operator::In, {domains.begin(), domains.end()}};
    std::vector<TeamSite> sites = sites_for(*demand.shape, all_sites_);
    std::erase_if(sites, [&](const TeamSite& site) { return !within.matches(site.empty->node->labels); });
    return sites;
  }

  void choose_domains(DomainLedger& ledger) {
    const bool one_domain = leader_.pods.size() == 1 || !leader_.shape->affinity.empty();
    std::vector<std::pair<const Demand*, std::string>> ties;
    const auto consider = [&](const Demand& demand) {
      for (const AffinityTerm& term : demand.shape->affinity) {
        if (term.topology_key != hostname_label) ties.emplace_back(&demand, term.topology_key);
      }
    };
    consider(leader_);
    for (const Roster::Follower& follower : roster_.followers) consider(*follower.demand);
    for (const auto& [demand, key] : ties) keep_near(*demand, key, one_domain ? std::ssize(demand->pods) : 1, ledger);
    if (!one_domain) return;
    if (ledger.pins) {
      for (const auto& [demand, key] : ties) keep_to(key, ledger.best_domain(sites_, key));
    }
    const Demand* charged = nullptr;
    for (const auto& [demand, key] : ties) {
      if (std::exchange(charged, demand) != demand) ledger.take(sites_near(*demand, key), *demand, key);
    }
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

Digest membership_digest(const Teams::Parts& parts) {
  Digester digester;
  for (const auto& part : parts) digester.add(digest_of(part.front()->shape->digest, part.size()));
  return digester.result();
}

std::vector<TeamDraft> draft_teams(const std::vector<Roster>& rosters, const std::vector<TeamSite>& sites,
                                   const Teams::Caps& caps, DomainLedger& ledger) {
  std::vector<TeamDraft> drafts;
  drafts.reserve(rosters.size());
  for (const Roster& roster : rosters) {
    const auto cap = caps.find(roster.leader->shape->digest);
    drafts.emplace_back(roster, sites, cap != caps.end() ? cap->second : roster.leader->pods.size(), ledger);
  }
  return drafts;
}

struct AssignedTeam {
  const Demand* leader = nullptr;
  Teams::Parts parts;
  Shared<PodShape> shape;
};

std::vector<AssignedTeam> deal_teams(const std::vector<Roster>& rosters, const std::vector<TeamSite>& sites,
                                     const Teams::Caps& caps) {
  DomainLedger ledger(false);
  std::vector<TeamDraft> drafts = draft_teams(rosters, sites, caps, ledger);
  if (ledger.overbooked) {
    ledger = DomainLedger(true);
    drafts = draft_teams(rosters, sites, caps, ledger);
  }
  std::vector<AssignedTeam> dealt;
  std::map<Digest, Shared<PodShape>> shapes;
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    drafts[index].deal_all();
    for (TeamDraft::Team& team : drafts[index].teams) {
      Shared<PodShape>& shape = shapes[membership_digest(team.parts)];
      if (!shape) shape = drafts[index].shape_of(team);
      dealt.push_back({rosters[index].leader, std::move(team.parts), shape});
    }
  }
  return dealt;
}

// Limits how many teams one node takes: each gets one of that many host ports, of a protocol that no real pod has.
void assign_seats(std::vector<AssignedTeam>& teams, const std::vector<TeamSite>& sites) {
  std::vector<AssignedTeam*> sharing;
  std::vector<Shared<PodShape>> shapes;
  for (AssignedTeam& team : teams) {
    if (team.parts.size() == 1 && team.parts.front().size() == 1) continue;
    sharing.push_back(&team);
    shapes.push_back(team.shape);
  }
  const std::vector<std::size_t> seats = most_teams_per_node(shapes, sites);
  for (std::size_t index = 0; index < sharing.size(); ++index) {
    if (seats[index] == 0) continue;
    PodShape shape = *shapes[index];
    shape.host_ports.push_back({.protocol = "~team", .port = static_cast<int>(1 + index % seats[index])});
    sharing[index]->shape = seal(std::move(shape));
  }
}

}  // namespace

void Teams::form(std::vector<Demand>& demands, const std::vector<TeamSite>& sites, const Cluster& cluster,
                 const Caps& caps) {
  std::vector<AssignedTeam> teams = deal_teams(find_rosters(demands, cluster), sites, caps);
  assign_seats(teams, sites);
  std::vector<Demand> formed;
  std::map<std::pair<Digest, Digest>, std::size_t> positions;
  for (AssignedTeam& team : teams) {
    const auto [position, added] =
        positions.try_emplace({membership_digest(team.parts), team.shape->digest}, formed.size());
    if (added)
      formed.emplace_back(demand_for(team.shape, team.leader->origin, team.leader->seen)).leader = team.leader->shape;
    Demand& demand = formed[position->second];
    Pod stand_in = *team.parts.front().front();
    stand_in.shape = demand.shape;
    parts_[demand.pods.emplace_back(share(std::move(stand_in))).get()] = std::move(team.parts);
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
    std::size_t kept = demand.pods.size();
    if (demand.awaits_probe.empty()) kept = leads_in_vain(demand, demands) ? 0 : demand.placed;
    placed[demand.leader->digest] += kept;
    if (kept < demand.pods.size()) lacking.insert(demand.leader->digest);
  }
  for (const Digest leader : lacking) caps[leader] = placed[leader];
  return !lacking.empty();
}

}  // namespace nodetide
