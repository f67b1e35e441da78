#include "test/bus/quota/fleet_model.hpp"

#include <algorithm>

namespace nodetide::quota::model {
namespace {

constexpr Duration tick_length = 1s;

std::int64_t amount_in(const Cluster& cluster, const std::string& resource) {
  return resource == "nodes" ? 1 : cluster.gpus;
}

}  // namespace

Fleet::Fleet(Seed seed, const std::string& limits, int hubs)
    : random{seed.value}, hubs_(static_cast<std::size_t>(hubs)) {
  policy_ = read_policy("version: 1\n" + limits, "limits");
  for (int hub = 0; hub < hubs; ++hub) restart_hub(hub);
}

Cluster& Fleet::add(const std::string& name, int hub, Labels labels, std::int64_t gpus) {
  Cluster& cluster =
      clusters.emplace_back(Cluster{.name = name, .labels = std::move(labels), .gpus = gpus, .hub = hub});
  restart_agent(cluster);
  return cluster;
}

void Fleet::set_limits(const std::string& limits) {
  policy_ = read_policy("version: 1\n" + limits, "limits");
  for (Hub& hub : hubs_) hub.ledger_client->set_policy(policy_);
}

void Fleet::move(Cluster& cluster, int hub) {
  cluster.hub = hub;
  cluster.holder->new_core(hub < 0 ? Core::Fallback : Core::OnHub, now_);
  cluster.limits = cluster.holder->limits();
  cluster.asked = 0;
  ++cluster.cores;
}

void Fleet::restart_agent(Cluster& cluster) {
  cluster.holder = std::make_unique<ShareTracker>(Limits{}, cluster.labels, Seed(random.next()));
  move(cluster, cluster.hub);
  cluster.holder->see(Observed{Source::SavedState, {}, share(SavedState{.data = cluster.status})}, now_);
  cluster.holder->see(SourceChanged{Source::SavedState, SourceState::Live}, now_);
}

void Fleet::restart_hub(int hub) {
  Store& store = *this;
  const auto ledger_client = std::make_shared<LedgerClient>(store, Seed(random.next()));
  ledger_client->set_policy(policy_);
  // A paused hub lives on in its call, and has only been replaced.
  hubs_.at(static_cast<std::size_t>(hub)) = {ledger_client};
}

std::int64_t Fleet::total(const Limit& limit) const {
  std::int64_t sum = 0;
  for (const Cluster& cluster : clusters) {
    if (limit.clusters.matches(cluster.labels))
      sum += (cluster.machines + cluster.bought) * amount_in(cluster, limit.resource);
  }
  return sum;
}

void Fleet::run_for(Duration duration) {
  for (const Time end = now_ + duration; now_ < end;) tick();
}

void Fleet::tick() {
  now_ += tick_length;
  each_second();
  while (!virtual_clock_.empty() && virtual_clock_.begin()->first <= now_)
    virtual_clock_.extract(virtual_clock_.begin()).mapped()();
  for (Cluster& cluster : clusters) {
    if (cluster.running) tend(cluster);
  }
  for (Hub& hub : hubs_) {
    if (!hub.paused) turn(hub);
  }
}

void Fleet::post(const std::function<void()>& delivery) {
  if (one_in(8)) after(1s * static_cast<int>(random.below(40)), delivery);
  if (!one_in(8)) delivery();
}

void Fleet::tend(Cluster& cluster) {
  // The core may plan once more on the old grant.
  if (one_in(2)) plan(cluster);
  pass_on_news(cluster);
  plan(cluster);
  pass_on_news(cluster);

  Command status{.action = WriteStatus{}};
  cluster.holder->see(status, now_);
  cluster.status = std::get<WriteStatus>(status.action).data;
}

void Fleet::pass_on_news(Cluster& cluster) {
  const ShareTracker::News news = cluster.holder->news(now_);
  if (news.limits) cluster.limits = *news.limits;
  if (!news.report || cluster.hub < 0) return;
  post([this, hub = static_cast<std::size_t>(cluster.hub), name = cluster.name, report = *news.report] {
    if (!hubs_[hub].paused) hubs_[hub].ledger_client->take_report(name, report, now_);
  });
}

void Fleet::plan(Cluster& cluster) {
  const Limits& limits = cluster.limits;
  // A removal waits for a steady group.
  if (cluster.bought == 0 && cluster.hub >= 0) cluster.machines = std::min(cluster.machines, cluster.demand);
  std::int64_t size = cluster.demand;
  for (const FleetShare& share : limits.shares)
    size = std::min(size, share.granted / amount_in(cluster, share.resource));
  if (const std::int64_t more = size - cluster.machines - cluster.asked; more > 0) buy(cluster, more);

  const std::int64_t counted = cluster.machines + cluster.asked;
  ClaimShares claim{.grant = limits.grant};
  for (const FleetShare& share : limits.shares) {
    const std::int64_t each = amount_in(cluster, share.resource);
    claim.uses.push_back({share.name, counted * each, std::max<std::int64_t>(cluster.demand - counted, 0) * each});
  }
  Command command{.action = std::move(claim)};
  if (!one_in(8)) cluster.holder->see(command, now_);
}

// Writes add up, as those to different groups would, and a new core knows only of its own.
void Fleet::buy(Cluster& cluster, std::int64_t machines) {
  cluster.asked += machines;
  cluster.bought += machines;
  const GroupId group("write-" + std::to_string(++commands_));
  Command command{.id = {.serial = commands_}, .deadline = now_, .action = Resize{group, 0, 1}};
  cluster.holder->see(command, now_);
  const Duration delay = one_in(3) ? 1s * static_cast<int>(random.below(60)) : 1s;
  after(delay, [this, &cluster, machines, group, core = cluster.cores] {
    cluster.machines += machines;
    cluster.bought -= machines;
    if (core == cluster.cores) cluster.asked -= machines;
    cluster.holder->see(Observed{Source::Groups, {"", group.value}, share(Group{.id = group, .target = 1})}, now_);
  });
  bought(cluster);
}

void Fleet::turn(Hub& hub) {
  const std::shared_ptr<LedgerClient> ledger_client = hub.ledger_client;
  hub.paused = true;
  try {
    for (const LedgerClient::OutgoingGrant& letter : ledger_client->turn(now_)) {
      Cluster& cluster = *std::ranges::find(clusters, letter.cluster, &Cluster::name);
      // Worse than NATS: an agent listens to any hub, deposed or not.
      post([&cluster, grant = letter.grant] {
        if (cluster.hub >= 0) cluster.holder->take_grant(grant);
      });
    }
  } catch (const StoreError&) {
    ++failures;
  }
  if (hub.ledger_client == ledger_client) hub.paused = false;
}

std::optional<Stored> Fleet::read(const std::string& key) {
  if (one_in(30)) throw StoreError("no answer");
  if (one_in(15)) return stale_;
  std::optional<Stored> stored = store_.read(key);
  if (one_in(10)) stale_ = stored;
  return stored;
}

bool Fleet::write(const std::string& key, const std::string& value, std::uint64_t revision) {
  ++writes_;
  if (one_in(20)) {
    after(1s * static_cast<int>(random.below(20)), [=, this] { store_.write(key, value, revision); });
    throw StoreError("no answer");
  }
  if (!pausing_ && one_in(25)) {
    pausing_ = true;
    run_for(1s * static_cast<int>(random.below(30)));
    pausing_ = false;
  }
  return store_.write(key, value, revision);
}

}  // namespace nodetide::quota::model
