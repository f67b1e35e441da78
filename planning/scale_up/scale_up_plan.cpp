#include "planning/scale_up/scale_up_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "messages/model/text.hpp"
#include "planning/cluster/domain_openings.hpp"
#include "planning/fit/filter_node.hpp"
#include "planning/scale_up/exemptions.hpp"
#include "planning/scale_up/group_selector.hpp"
#include "planning/scale_up/pod_verdicts.hpp"
#include "planning/scale_up/teams.hpp"
#include "planning/templates/node_template.hpp"
#include "planning/templates/probes.hpp"

namespace nodetide {
namespace {

constexpr std::size_t most_pods_named = 100;
// In one step. Each takes memory, and an absurd minimum must not exhaust it.
constexpr int most_added_for_minimum = 10'000;

// For one plan. The last forms no teams, so it needs no other.
constexpr int most_passes = 5;

// What earlier passes of the same plan have found out.
struct Hindsight {
  // Groups whose first new node opens a domain of some spread.
  std::set<GroupId> openers;
  Teams::Caps team_caps;
  bool forms_teams = true;
  // Nodes that are being removed unused. A pass without the team that they were bought for would not blame them.
  std::vector<FailedPurchase> wasted;
};

// What a pass has bought from one group, and for what.
struct Purchases {
  GroupScaleUp growth;
  std::size_t pods = 0;
  std::set<Digest> shapes;
};

class GrowthPass {
 public:
  GrowthPass(const Snapshot& snapshot, const UnansweredByGroup& unanswered, const Settings& settings, Random& random,
             Time now)
      : snapshot_(snapshot),
        settings_(settings),
        now_(now),
        projected_(snapshot, unanswered, settings, now),
        allowance_{Totals(snapshot, settings), ShareTotals(snapshot, unanswered)},
        shares_before_(allowance_.shares),
        shopping_(projected_, candidates_, allowance_, settings, random,
                  [this](Host& host, Pods pods) { note_place(host, pods); }) {}

  void shop(const Hindsight& hindsight) {
    hold_ = snapshot_.growth_hold;
    if (!hold_ && !settings_.growth.from_zero && snapshot_.counts.ready == 0) {
      hold_ = Reason{Cause::NoReadyNode, "the cluster has no ready node, and --scale-up-from-zero is false"};
    }
    collect_demand();
    count_arriving();
    if (!hold_) find_suppliers();
    if (hindsight.forms_teams) form_teams(hindsight.team_caps);
    if (settings_.growth.enforce_min_size) enforce_minimums();
    projected_.absorb(demands_, [this](Host& host, Pods pods) { note_place(host, pods); });
    plan_.failures = hindsight.wasted;
    if (!hold_) review_purchases();
    for (CandidateGroup& candidate : candidates_) find_matches(candidate);
    rank_suppliers();
    open_domains(hindsight.openers);
    shopping_.run(demands_);
  }

  // True if the pass has to be made again.
  bool look_back(Hindsight& hindsight) {
    hindsight.wasted = plan_.failures;
    std::erase_if(hindsight.wasted, [&](const FailedPurchase& f) { return !snapshot_.member(f.node)->tainted; });
    const bool disbanded = Teams::disband_unplaced(demands_, hindsight.team_caps);
    return openings_.find_openers(projected_.cluster, projected_.hosts, hindsight.openers) || disbanded;
  }

  ScaleUpPlan finish() {
    drop_unused_openers();
    for (const Demand& demand : demands_) explain_rest(demand);
    for (const CandidateGroup& candidate : candidates_) propose(candidate);
    keep_earliest(plan_.deadline, projected_.deadline);
    plan_.verdicts = verdicts_.take();
    // A dry run buys nothing, so it must keep nothing from other clusters.
    plan_.shares = settings_.dry_run ? shares_before_.uses(shares_before_) : claim_shares();
    return std::move(plan_);
  }

 private:
  void collect_demand() {
    DemandCollector gathering;
    Exemptions exemptions(snapshot_, settings_, now_);
    for (const auto& [id, unbound] : snapshot_.unbound) {
      const Pod& pod = *unbound.pod;
      if (!is_pending(pod, settings_)) continue;
      if (projected_.is_nominated(pod)) {
        verdicts_.add_nominated(pod);
      } else if (std::optional<Reason> reason = exemptions.of(unbound)) {
        keep_earliest(plan_.deadline, reason->until);
        verdicts_.add_exempt(pod, std::move(*reason));
      } else {
        gathering.add(unbound);
      }
    }
    demands_ = gathering.take();
  }

  void count_arriving() {
    for (const auto& [id, view] : snapshot_.groups) {
      if (view->home == Home::Elsewhere) continue;
      const int size = std::max(projected_.size_of(id), snapshot_.status(id).possible);
      const NodeCounts& counts = view->counts;
      allowance_.totals.add(
          view->node_template ? &view->node_template->node : nullptr,
          unlisted_machines(*view, size) + counts.booting + counts.overdue + counts.failed + counts.missing);
      count_absent_gpus(*view);
    }
  }

  // GPUs that have yet to appear count towards a maximum, even on a new node that seems to have lost something.
  void count_absent_gpus(const GroupView& view) {
    for (const Member& member : view.members) {
      if (!member.young) continue;
      const Node& node = *snapshot_.cluster.find(member.node)->node;
      const Node* expected = member.promised.get();
      if (member.relapsed && view.node_template &&
          gpu_count(node.capacity) < gpu_count(view.node_template->node.capacity))
        expected = &view.node_template->node;
      if (expected == nullptr) continue;
      allowance_.totals.add(&node, -1);
      allowance_.totals.add(expected, 1);
    }
  }

  [[nodiscard]] std::optional<Reason> group_hold(const GroupView& view) const {
    if (std::optional<Reason> hold = growth_hold(view, snapshot_.status(view.group->id), now_)) return hold;
    if (view.node_template) return std::nullopt;
    return Reason{Cause::NoTemplate, "it has no node to learn from, and its provider gives no cpu and memory"};
  }

  void find_suppliers() {
    for (const auto& [id, view] : snapshot_.groups) {
      if (const std::optional<Reason> hold = group_hold(*view)) {
        if (hold->until > now_) keep_earliest(plan_.deadline, hold->until);
        continue;
      }
      candidates_.push_back({.view = view.get(),
                             .memory = &snapshot_.status(id).memory,
                             .empty = instantiate(*projected_.node_template(*view), NodeName("~new")),
                             .size = projected_.size_of(id)});
    }
  }

  // New nodes that the scheduler has yet to put a pod on.
  [[nodiscard]] std::int64_t count_unused(const GroupView& view) const {
    return std::ranges::count_if(view.members, [&](const Member& member) {
      if (!member.young || member.promised || member.standing != MachineState::Running) return false;
      const NodeState& node = *snapshot_.cluster.find(member.node);
      return !node.node->marks.cordoned &&
             std::ranges::all_of(node.pods, [](const Shared<Pod>& pod) { return is_resident(*pod); });
    });
  }

  void form_teams(const Teams::Caps& caps) {
    std::vector<TeamSite> sites;
    for (const CandidateGroup& candidate : candidates_) {
      const Group& group = *candidate.view->group;
      const std::int64_t bought = projected_.arriving(group.id) + count_unused(*candidate.view);
      const std::int64_t nodes = std::max(0, group.max_size - candidate.size) + bought;
      if (nodes > 0) sites.push_back({&candidate.empty, nodes, bought});
    }
    teams_.form(demands_, sites, projected_.cluster, caps);
  }

  void open_domains(const std::set<GroupId>& openers) {
    for (CandidateGroup& candidate : candidates_) {
      if (!openers.contains(candidate.view->group->id) || candidate.added > 0 ||
          shopping_.no_room(candidate, allowance_))
        continue;
      openers_.emplace_back(&candidate, &projected_.add_machine(*candidate.view, Host::Kind::Planned));
      allowance_.add(*candidate.view);
      ++candidate.size;
      ++candidate.added;
    }
  }

  void drop_unused_openers() {
    for (const auto& [candidate, host] : openers_) {
      if (host->state->pods.size() > candidate->empty.pods.size()) continue;
      --candidate->size;
      --candidate->added;
    }
  }

  void enforce_minimums() {
    for (CandidateGroup& candidate : candidates_) {
      const Group& group = *candidate.view->group;
      for (; candidate.size < group.min_size && candidate.added < most_added_for_minimum &&
             !shopping_.no_room(candidate, allowance_);
           ++candidate.size, ++candidate.added) {
        projected_.add_machine(*candidate.view, Host::Kind::Planned);
        allowance_.add(*candidate.view);
        purchases_[group.id].growth.reason = {Cause::BelowMinimum,
                                              fmt::format("it is below its minimum size of {}", group.min_size)};
      }
    }
  }

  // What the group's earlier purchases for this shape have taught, this pass's findings included.
  [[nodiscard]] std::optional<Reason> distrust(const GroupId& group, const GroupMemory& memory, Digest shape) const {
    for (const FailedPurchase& failure : plan_.failures) {
      if (failure.group == group && failure.shape == shape) return failure.reason;
    }
    const ShapeBackoff* lesson = memory.lesson(shape);
    if (lesson == nullptr || lesson->backoff.reason.cause == Cause::NeverScheduled) return std::nullopt;
    if (lesson->backoff.active(now_)) return lesson->backoff.reason;
    if (!is_on_trial(group, shape)) return std::nullopt;
    return Reason{Cause::PurchaseDidNotHelp, lesson->backoff.reason.detail + "; another try is under way"};
  }

  // Machines of a new purchase for the shape are still starting, and none has taken such a pod yet.
  [[nodiscard]] bool is_on_trial(const GroupId& group, Digest shape) const {
    const Purchase* purchase = snapshot_.status(group).memory.purchase(shape);
    if (purchase == nullptr) return false;
    const auto is_like = [&](const Shared<Pod>& pod) { return pod->shape->digest == shape; };
    bool starting = false;
    for (const Member& member : snapshot_.view(group)->members) {
      if (member.since < purchase->first) continue;
      const NodeState* node = snapshot_.cluster.find(member.node);
      if (node != nullptr && std::ranges::any_of(node->pods, is_like)) return false;
      starting = starting || member.is_arriving();
    }
    return starting;
  }

  void review_purchases() {
    std::vector<std::pair<const GroupView*, const GroupMemory*>> buyers;
    for (const auto& [id, view] : snapshot_.groups) {
      const GroupMemory& memory = snapshot_.status(id).memory;
      if (!memory.purchases.empty()) buyers.emplace_back(view.get(), &memory);
    }
    for (const Demand& demand : demands_) {
      if (demand.waiting().empty()) continue;
      for (const auto& [view, memory] : buyers) {
        const Purchase* purchase = memory->purchase(demand.real_shape()->digest);
        if (purchase == nullptr) continue;
        if (auto failure = review_scale_up(projected_, *view, *purchase, demand))
          plan_.failures.push_back(std::move(*failure));
      }
    }
  }

  void find_matches(CandidateGroup& candidate) {
    const GroupMemory& memory = *candidate.memory;
    const bool probe_failed = std::ranges::any_of(plan_.failures, [&](const FailedPurchase& failure) {
      return failure.group == candidate.view->group->id && !failure.storage.empty();
    });
    for (Demand& demand : demands_) {
      if (demand.waiting().empty() || check_locally(*demand.shape, candidate.empty)) continue;
      const Digest shape = demand.real_shape()->digest;
      if (const std::optional<Reason> reason = distrust(candidate.view->group->id, memory, shape)) {
        keep_earliest(plan_.deadline, reason->until);
        continue;
      }
      CandidateGroup::Match match{.demand = &demand,
                                  .needs_probe = projected_.needs_probe(*candidate.view, *demand.shape)};
      match.guesses_volume = match.needs_probe && guesses_local_volume(projected_, *candidate.view, *demand.shape);
      // The group has yet to hear that its last probe has failed.
      if (match.needs_probe && probe_failed) {
        demand.awaits_probe = candidate.view->group->id;
        continue;
      }
      if (const ShapeBackoff* lesson = memory.lesson(shape)) match.failed = lesson->backoff.failed;
      if (memory.backoff && memory.backoff->failed >= std::min(demand.seen, demand.waiting().front()->created)) {
        match.failed = std::max<std::optional<Time>>(match.failed, memory.backoff->failed);
      }
      candidate.matches.push_back(match);
    }
  }

  void rank_suppliers() {
    const auto has_matches = [](const CandidateGroup& candidate) { return !candidate.matches.empty(); };
    if (!snapshot_.priorities || std::ranges::count_if(candidates_, has_matches) < 2) return;
    std::vector<GroupId> ids;
    ids.reserve(candidates_.size());
    for (const CandidateGroup& candidate : candidates_) ids.push_back(candidate.view->group->id);
    const auto priorities = match_priorities(*snapshot_.priorities, ids);
    for (std::size_t index = 0; index < candidates_.size(); ++index) candidates_[index].priority = priorities[index];
  }

  void note_place(const Host& host, Pods pods) {
    if (host.kind == Host::Kind::Planned)
      openings_.note_place(projected_.cluster, pods.front()->shape, *host.state->node);
    teams_.for_each_part(pods, [&](Pods part) { note_real_place(host, part); });
  }

  void note_real_place(const Host& host, Pods pods) {
    verdicts_.add_placed(pods, host, snapshot_);
    if (host.kind != Host::Kind::Planned) return;
    Purchases& purchases = purchases_[host.group];
    GroupScaleUp& growth = purchases.growth;
    purchases.pods += pods.size();
    for (const Shared<Pod>& pod : pods.first(std::min(pods.size(), most_pods_named - growth.pods.size()))) {
      growth.pods.push_back({pod->id(), pod->uid});
    }
    const Pod& first = *pods.front();
    if (!purchases.shapes.insert(first.shape->digest).second) return;
    growth.shapes.push_back(first.shape->digest);
    keep_earliest(growth.demanded, snapshot_.unbound.find(first.id())->seen);
  }

  // `candidate` is null for a group that may not grow.
  [[nodiscard]] std::optional<Rejection> misfit(const GroupView& view, const CandidateGroup* candidate,
                                                const Demand& demand) const {
    // Most groups fail on the node alone, which needs no copy of the cluster.
    if (const auto rule = candidate != nullptr ? check_locally(*demand.shape, candidate->empty) : std::nullopt) {
      return filters::explain_locally(*rule, *demand.shape, candidate->empty);
    }
    return view.node_template ? try_template(projected_.cluster, *projected_.node_template(view), demand.shape)
                              : std::nullopt;
  }

  GroupRefusal refusal_of(const GroupView& view, const Demand& demand) {
    const GroupId& id = view.group->id;
    if (std::optional<Reason> reason = distrust(id, snapshot_.status(id).memory, demand.shape->digest))
      return refusal(id, std::move(*reason));
    const auto found =
        std::ranges::partition_point(candidates_, [&](const CandidateGroup& s) { return s.view->group->id < id; });
    const CandidateGroup* candidate = found != candidates_.end() && found->view == &view ? &*found : nullptr;
    if (std::optional<Rejection> rejection = misfit(view, candidate, demand)) {
      return {id, {Cause::DoesNotFit, std::move(rejection->detail)}, std::move(rejection->summary)};
    }
    std::optional<Reason> bar = candidate != nullptr ? shopping_.no_room(*candidate, allowance_) : group_hold(view);
    if (!bar && demand.awaits_probation) {
      bar =
          Reason{Cause::AwaitingMachine, "the spread allows more there only once a group that failed delivers a node"};
    }
    return refusal(id, std::move(bar).value_or(Reason{Cause::WorkBudgetSpent, "it is planned next"}));
  }

  void explain_rest(const Demand& demand) {
    if (demand.waiting().empty()) return;
    if (!demand.awaits_probe.empty()) {
      teams_.for_each_part(demand.waiting(),
                           [&](Pods part) { verdicts_.add_awaiting_probe(part, demand.awaits_probe); });
      return;
    }
    if (hold_) {
      verdicts_.add_refused(demand.waiting(), *hold_, {});
      return;
    }
    if (const std::optional<Rejection> hopeless = Fit(projected_.cluster, demand.shape).hopeless()) {
      verdicts_.add_refused(demand.waiting(), {Cause::NoNodeCanHelp, hopeless->detail}, {});
      return;
    }
    std::vector<GroupRefusal> refusals;
    if (!shopping_.ran_out_of_work(demand)) {
      for (const auto& [id, view] : snapshot_.groups) refusals.push_back(refusal_of(*view, demand));
    }
    const auto deferred = [](const GroupRefusal& r) { return r.reason.cause == Cause::WorkBudgetSpent; };
    if (shopping_.ran_out_of_work(demand) || std::ranges::any_of(refusals, deferred)) {
      keep_earliest(plan_.deadline, now_ + 1s);
      verdicts_.add_refused(demand.waiting(), {Cause::WorkBudgetSpent, "it is planned in the next step"}, {});
      return;
    }
    Reason reason{Cause::NoGroupHelps, summarize(refusals)};
    verdicts_.add_refused(demand.waiting(), std::move(reason), std::move(refusals));
  }

  void propose(const CandidateGroup& candidate) {
    if (candidate.added == 0) return;
    const GroupId& id = candidate.view->group->id;
    GroupScaleUp growth = std::move(purchases_[id].growth);
    growth.group = id;
    growth.from = candidate.size - candidate.added;
    growth.to = candidate.size;
    if (growth.reason.cause == Cause::None && !growth.pods.empty()) {
      const std::size_t pods = purchases_[id].pods;
      const std::string first = growth.pods.front().id.text();
      growth.reason = {Cause::PendingPods, pods == 1 ? "for pending pod " + first
                                                     : fmt::format("for {} pending pods, such as {}", pods, first)};
    }
    plan_.growth.push_back(std::move(growth));
  }

  // Comes last, because it plans on as if the shares were no bar.
  std::vector<ShareUse> claim_shares() {
    const ShareTotals used = allowance_.shares;
    const auto is_barred = [&](const CandidateGroup& s) { return used.exceeded_by(s.view->group->id).has_value(); };
    if (std::ranges::none_of(candidates_, is_barred)) return used.uses(used);
    allowance_.shares.lift();
    if (settings_.growth.enforce_min_size) enforce_minimums();
    return used.uses(shopping_.wish(demands_));
  }

  const Snapshot& snapshot_;
  const Settings& settings_;
  Time now_;
  ProjectedCluster projected_;
  LimitUsage allowance_;
  ShareTotals shares_before_;
  std::optional<Reason> hold_;
  std::vector<Demand> demands_;
  std::vector<CandidateGroup> candidates_;
  GroupSelector shopping_;
  Teams teams_;
  DomainOpenings openings_;
  // Each with the node that it was made to buy.
  std::vector<std::pair<CandidateGroup*, const Host*>> openers_;
  std::map<GroupId, Purchases> purchases_;
  PodVerdicts verdicts_;
  ScaleUpPlan plan_;
};

}  // namespace

ScaleUpPlan plan_scale_up(const Snapshot& snapshot, const UnansweredByGroup& unanswered, const Settings& settings,
                          Random& random, Time now) {
  const bool any_pending =
      std::ranges::any_of(snapshot.unbound, [&](const auto& entry) { return is_pending(*entry.second.pod, settings); });
  if (!any_pending && !settings.growth.enforce_min_size) {
    const ShareTotals used(snapshot, unanswered);
    return {.shares = used.uses(used)};
  }
  Hindsight hindsight;
  for (int passes = 1;; ++passes) {
    hindsight.forms_teams = passes < most_passes;
    GrowthPass pass(snapshot, unanswered, settings, random, now);
    pass.shop(hindsight);
    if (passes == most_passes || !pass.look_back(hindsight)) return pass.finish();
  }
}

}  // namespace nodetide
