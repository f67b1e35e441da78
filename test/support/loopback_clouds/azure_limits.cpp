#include <algorithm>

#include "support/clock.hpp"
#include "test/support/loopback_clouds/replies.hpp"

// The rate limits that Microsoft publishes for Compute and AKS.
namespace nodetide::test {
namespace {

struct RatePolicy {
  std::string bucket;
  int capacity = 0;
  int refill = 0;
  Duration period = 1min;
};

std::optional<RatePolicy> rate_policy_of(const Received& request) {
  const std::vector<std::string> path = segments_after(request.path, "/subscriptions/");
  const auto has = [&](std::string_view segment) { return std::ranges::find(path, segment) != path.end(); };
  if (has("agentPools")) return RatePolicy{"Aks", 60, 1, 1s};
  if (has("operations")) return RatePolicy{"GetOperation/" + path.back(), 45, 15};
  const auto sets = std::ranges::find(path, "virtualMachineScaleSets");
  if (sets == path.end()) return has("virtualMachines") ? std::optional(RatePolicy{"ListVms", 900, 300}) : std::nullopt;
  if (sets + 1 == path.end()) return RatePolicy{"ListScaleSets", 1080, 360};
  const std::string& name = sets[1];
  if (request.method == "PATCH") return RatePolicy{"Update/" + name, 12, 4};
  if (has("instanceView")) return RatePolicy{"HighCostGet/" + name, 30, 10};
  if (sets + 2 == path.end() || has("rollingUpgrades")) return RatePolicy{"LowCostGet/" + name, 36, 12};
  return std::nullopt;
}

}  // namespace

std::optional<Answer> throttle_as_azure(CloudState& state, const Received& request) {
  const std::optional<RatePolicy> policy = rate_policy_of(request);
  if (!policy) return std::nullopt;
  const Duration now = uptime();
  RateBucket& bucket = state.buckets[policy->bucket];
  if (bucket.refilled == Duration{}) bucket.refilled = now;
  const auto periods = static_cast<int>((now - bucket.refilled) / policy->period);
  bucket.refilled += periods * policy->period;
  bucket.spent = std::max(0, std::min(bucket.spent, policy->capacity) - periods * policy->refill);
  if (bucket.spent < policy->capacity) {
    ++bucket.spent;
    return std::nullopt;
  }
  ++state.throttled_calls;
  Answer answer = json_answer({{"error", {{"code", "OperationNotAllowed"}, {"message", "too many requests"}}}}, 429);
  const auto wait = std::chrono::ceil<std::chrono::seconds>(bucket.refilled + policy->period - now);
  answer.headers["Retry-After"] = std::to_string(wait.count());
  return answer;
}

}  // namespace nodetide::test
