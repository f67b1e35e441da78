#include "providers/kubernetes/lease.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "messages/codec/json.hpp"
#include "support/clock.hpp"
#include "support/environment.hpp"
#include "support/log.hpp"

namespace nodetide::kubernetes {
namespace {

// Two processes on one host, or a pod and its restarted self, must not mistake each other's Lease for their own.
std::string unique_lease_identity() {
  std::random_device entropy;
  return fmt::format("{}_{:08x}{:08x}", host_name(), entropy(), entropy());
}

LeaseTrouble trouble_from(const std::exception& error, const std::string& namespace_name) {
  const auto* call = dynamic_cast<const CallError*>(&error);
  const CallFailure failure = call != nullptr ? call->failure() : CallFailure::Uncertain;
  if (failure == CallFailure::Denied)
    return {fmt::format("{}; allow get, create and update on leases in {}", error.what(), namespace_name), true};
  if (failure == CallFailure::NotFound)
    return {fmt::format("{}; create the namespace {} if it is missing, or change --namespace", error.what(),
                        namespace_name)};
  return {error.what()};
}

}  // namespace

// A Lease as the server sent it. Writes keep the fields that they do not set.
struct LeaseRecord {
  Json json;

  [[nodiscard]] Json spec(const char* key) const {
    return json.contains("spec") && json["spec"].contains(key) ? json["spec"][key] : Json();
  }
  [[nodiscard]] std::string holder() const {
    const Json value = spec("holderIdentity");
    return value.is_string() ? value.get<std::string>() : "";
  }
  [[nodiscard]] std::int64_t number(const char* key) const {
    const Json value = spec(key);
    return value.is_number_integer() ? std::clamp<std::int64_t>(value.get<std::int64_t>(), 0, INT32_MAX) : 0;
  }
  void stamp(const char* key) { json["spec"][key] = format_time(std::chrono::system_clock::now(), 6); }
};

// All times are by `uptime`. The times in the record are never compared with this machine's clock.
struct Election::State {
  Client& client;
  const LeaseOptions options;
  const std::function<void(Epoch)> won;
  const std::function<void(const std::string&)> lost;
  const std::function<void(const std::optional<LeaseTrouble>&)> tried;
  const std::string identity = unique_lease_identity();
  const std::string collection =
      "/apis/coordination.k8s.io/v1/namespaces/" + path_segment(options.lease.namespace_name) + "/leases";

  std::atomic<std::uint64_t> epoch{0};
  std::atomic<Duration> valid_until = Duration::zero();

  // The last record seen, and until when its holder may still be acting.
  LeaseRecord seen;
  Duration taken_until{};
  bool wrote = false;
  std::string problem;
  Duration warned_at{};
  std::jthread thread;

  LeaseRecord call(Request request) {
    request.path = request.method == "POST" ? collection : collection + "/" + path_segment(options.lease.name);
    request.unmetered = true;
    LeaseRecord record{parse_json(client.call(request, {.lane = "lease"}))};
    if (!record.json.is_object() || !record.json.contains("metadata")) throw InputError("the reply is not a Lease");
    return record;
  }

  std::optional<LeaseRecord> read(Duration timeout, const std::stop_token& stop) {
    try {
      return call({.timeout = timeout, .stop = stop});
    } catch (const CallError& error) {
      if (error.failure() == CallFailure::NotFound) return std::nullopt;
      throw;
    }
  }

  // What to create in place of a Lease that does not exist. One that was deleted keeps its count.
  [[nodiscard]] LeaseRecord blank() const {
    return {{{"apiVersion", "coordination.k8s.io/v1"},
             {"kind", "Lease"},
             {"metadata", {{"namespace", options.lease.namespace_name}, {"name", options.lease.name}}},
             {"spec", seen.json.contains("spec") ? seen.json["spec"] : Json::object()}}};
  }

  // Returns when the write began, which is before anyone else can have seen it.
  Duration hold(LeaseRecord record, Duration timeout, const std::stop_token& stop) {
    if (record.holder() != identity) {
      record.json["spec"]["leaseTransitions"] = seen.json.is_null() ? 0 : record.number("leaseTransitions") + 1;
      record.json["spec"]["holderIdentity"] = identity;
      record.stamp("acquireTime");
    }
    record.json["spec"]["leaseDurationSeconds"] = std::chrono::ceil<std::chrono::seconds>(options.duration).count();
    record.stamp("renewTime");
    const bool exists = record.json["metadata"].contains("resourceVersion");
    const Duration began = uptime();
    wrote = true;
    seen = call({.method = exists ? "PUT" : "POST", .body = dump_json(record.json), .timeout = timeout, .stop = stop});
    return began;
  }

  void observe(const LeaseRecord& record) {
    const bool other = !record.holder().empty() && record.holder() != identity;
    if (other && record.holder() != seen.holder()) {
      log::info("standing by while another holds the Lease",
                {{"lease", options.lease.text()}, {"holder", record.holder()}});
    }
    if (!other) {
      taken_until = {};
    } else if (seen.json.is_null() || record.json["spec"] != seen.json["spec"]) {
      taken_until = uptime() + std::chrono::seconds(record.number("leaseDurationSeconds"));
    }
    seen = record;
  }

  bool try_to_acquire(const std::stop_token& stop) {
    const std::optional<LeaseRecord> record = read(options.renew_deadline, stop);
    if (record) observe(*record);
    // Deleting the Lease does not stop its holder, so even then wait for it to expire.
    if (uptime() < taken_until) return false;
    const Duration until = hold(record ? *record : blank(), options.renew_deadline / 2, stop) + options.renew_deadline;
    if (uptime() >= until) return false;
    valid_until = until;
    epoch = static_cast<std::uint64_t>(seen.number("leaseTransitions")) + 1;
    return true;
  }

  // False if the Lease has passed to someone else.
  bool try_to_renew(bool read_first, const std::stop_token& stop) {
    // Short enough to leave time for another try on a new connection.
    const auto timeout = [&] { return std::min(options.renew_deadline / 2, valid_until.load() - uptime()); };
    const LeaseRecord record = read_first ? read(timeout(), stop).value_or(blank()) : seen;
    if (record.holder() != identity) return false;
    const Duration began = hold(record, timeout(), stop);
    // An epoch that has been seen to end stays ended.
    if (uptime() < valid_until.load()) valid_until = began + options.renew_deadline;
    return true;
  }

  // False if the step threw.
  bool attempt(const std::stop_token& stop, const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) note_trouble(trouble_from(error, options.lease.namespace_name));
      return false;
    }
    problem.clear();
    tried(std::nullopt);
    return true;
  }

  // Repeats the warning, since a process that cannot get the Lease logs nothing else.
  void note_trouble(const LeaseTrouble& trouble) {
    if (problem.empty() || uptime() - warned_at >= 1min) {
      warned_at = uptime();
      log::warn("a call for the Lease failed", {{"lease", options.lease.text()}, {"error", trouble.detail}});
    }
    problem = trouble.detail;
    tried(trouble);
  }

  bool compete(const std::stop_token& stop) {
    for (bool acquired = false;;) {
      attempt(stop, [&] { acquired = try_to_acquire(stop); });
      if (acquired) return true;
      const Duration pause = random_between(options.retry_period, options.retry_period * 11 / 5);
      const Duration remaining = taken_until - uptime();
      if (!pause_for(remaining > 0s ? std::min(pause, remaining) : pause, stop)) return false;
    }
  }

  // Why the Lease was lost; empty after a stop.
  std::string lead(const std::stop_token& stop) {
    bool renewed = true;
    while (pause_for(std::min(options.retry_period / (renewed ? 1 : 4), valid_until.load() - uptime()), stop)) {
      if (uptime() >= valid_until.load()) {
        return fmt::format("it was not renewed within {}{}{}", format_duration(options.renew_deadline),
                           problem.empty() ? "" : ": ", problem);
      }
      bool ours = true;
      renewed = attempt(stop, [&] { ours = try_to_renew(!renewed, stop); });
      if (!ours) return "it has passed to another holder";
    }
    return {};
  }

  void run(const std::stop_token& stop) {
    if (!compete(stop)) return;
    won(Epoch(epoch));
    const std::string why = lead(stop);
    epoch = 0;
    if (!why.empty()) lost(why);
  }

  void vacate() {
    constexpr Duration timeout = 1500ms;
    std::optional<LeaseRecord> record = read(timeout, {});
    if (!record || record->holder() != identity) return;
    record->json["spec"]["holderIdentity"] = "";
    record->json["spec"]["leaseDurationSeconds"] = 1;
    record->stamp("renewTime");
    call({.method = "PUT", .body = dump_json(record->json), .timeout = timeout});
    log::info("released the Lease", {{"lease", options.lease.text()}});
  }
};

Election::Election(Client& client, LeaseOptions options, std::function<void(Epoch)> won,
                   std::function<void(const std::string& why)> lost,
                   std::function<void(const std::optional<LeaseTrouble>&)> tried)
    : state_(new State{client, std::move(options), std::move(won), std::move(lost), std::move(tried)}) {
  state_->thread = std::jthread([state = state_.get()](const std::stop_token& stop) { state->run(stop); });
}

Election::~Election() = default;

Epoch Election::epoch() const {
  const Epoch epoch(state_->epoch);
  return uptime() < state_->valid_until.load() ? epoch : Epoch();
}

void Election::release() {
  state_->thread = {};
  if (std::exchange(state_->wrote, false)) state_->attempt({}, [&] { state_->vacate(); });
}

}  // namespace nodetide::kubernetes
