#include "planning/scale_up/team_roster.hpp"

#include <algorithm>

#include "messages/codec/digest.hpp"
#include "planning/fit/filter_affinity.hpp"
#include "planning/fit/fit.hpp"

namespace nodetide {
namespace {

// For each follower. It keeps the search linear when many shapes carry the same label.
constexpr std::size_t most_candidates_tried = 32;

// Pods that fit beside those that already run need no team, which might be given a new node.
bool all_have_places(const Demand& demand, const Cluster& cluster) {
  Cluster trial = cluster;
  Fit fit(trial, demand.shape);
  std::size_t placed = 0;
  for (const auto& [name, node] : cluster.nodes()) {
    while (node->node && node->node->ready && !fit.check(*trial.find(name))) {
      fit.place(name, demand.pods[placed]);
      if (++placed == demand.pods.size()) return true;
    }
  }
  return false;
}

class RosterSearch {
 public:
  RosterSearch(std::vector<Demand>& demands, const Cluster& cluster) : demands_(demands), ties_(demands.size()) {
    for (std::size_t index = 0; index < demands.size(); ++index) {
      everybody_.demands.push_back(index);
      for (const auto& [key, value] : demands[index].shape->labels) {
        by_label_[digest_of(key)].demands.push_back(index);
        by_label_[digest_of(key, value)].demands.push_back(index);
      }
    }
    for (std::size_t index = 0; index < demands.size(); ++index) {
      if (!demands[index].shape->affinity.empty()) attach(index, cluster);
    }
  }

  std::vector<Roster> rosters() {
    std::vector<Roster> found;
    for (std::size_t index = 0; index < demands_.size(); ++index) {
      const Ties& ties = ties_[index];
      const bool loner = ties.followers.empty() && demands_[index].shape->affinity.empty();
      if (ties.follows || !ties.may_lead || loner) continue;
      Roster& roster = found.emplace_back(Roster{&demands_[index]});
      std::vector<std::size_t> members{index};
      for (std::size_t next = 0; next < members.size(); ++next) {
        for (const std::size_t follower : ties_[members[next]].followers) {
          roster.followers.push_back({&demands_[follower], &demands_[members[next]]});
          members.push_back(follower);
        }
      }
    }
    return found;
  }

 private:
  struct Ties {
    bool may_lead = true;
    std::optional<std::size_t> follows;
    std::vector<std::size_t> followers;
  };
  // Tried round-robin, so that followers are spread among them.
  struct Candidates {
    std::vector<std::size_t> demands;
    std::size_t turn = 0;
  };

  // The shortest list that contains every candidate this requirement may match.
  Candidates& candidates_for(const Requirement& wanted) {
    if (wanted.op == Operator::In && wanted.values.size() == 1)
      return by_label_[digest_of(wanted.key, wanted.values.front())];
    return wanted.op == Operator::In || wanted.op == Operator::Exists ? by_label_[digest_of(wanted.key)] : everybody_;
  }

  [[nodiscard]] std::size_t leader_of(std::size_t index) const {
    while (const std::optional<std::size_t> next = ties_[index].follows) index = *next;
    return index;
  }

  void attach(std::size_t index, const Cluster& cluster) {
    const filters::AffinityFilter affinity(cluster, *demands_[index].shape);
    ties_[index].may_lead = affinity.is_first();
    const std::optional<LabelSelector>& selector = demands_[index].shape->affinity.front().selector;
    if (!selector) return;
    Candidates* candidates = &everybody_;
    for (const Requirement& wanted : selector->requirements) {
      Candidates& narrower = candidates_for(wanted);
      if (narrower.demands.size() <= candidates->demands.size()) candidates = &narrower;
    }
    for (std::size_t left = std::min(candidates->demands.size(), most_candidates_tried); left > 0; --left) {
      const std::size_t other = candidates->demands[candidates->turn++ % candidates->demands.size()];
      if (!affinity.attracted_to(*demands_[other].shape) || leader_of(other) == index) continue;
      if (!affinity.is_first() && all_have_places(demands_[index], cluster)) return;
      ties_[index].follows = other;
      ties_[other].followers.push_back(index);
      return;
    }
  }

  std::vector<Demand>& demands_;
  std::vector<Ties> ties_;
  Candidates everybody_;
  std::map<Digest, Candidates> by_label_;
};

}  // namespace

std::vector<Roster> find_rosters(std::vector<Demand>& demands, const Cluster& cluster) {
  if (std::ranges::all_of(demands, [](const Demand& demand) { return demand.shape->affinity.empty(); })) return {};
  return RosterSearch(demands, cluster).rosters();
}

}  // namespace nodetide
