#include <fmt/core.h>

#include "support/http/url.hpp"
#include "test/support/loopback_clouds/replies.hpp"

// Follows the Microsoft.Compute schema of 2024-11-01.
namespace nodetide::test {
namespace {

constexpr const char* arm_group = "/subscriptions/sub/resourceGroups/MC_Shop";
constexpr const char* arm_cluster =
    "/subscriptions/sub/resourceGroups/main/providers/Microsoft.ContainerService/managedClusters/shop";

std::string arm_compute() { return std::string(arm_group) + "/providers/Microsoft.Compute/"; }
std::string arm_id(const Pool& pool) { return arm_compute() + "virtualMachineScaleSets/" + pool.name; }
std::string arm_id(const Pool& pool, const Box& box) {
  return (pool.flexible ? arm_compute() : arm_id(pool) + "/") + "virtualMachines/" + box.id;
}
std::string arm_etag(const Pool& pool) { return fmt::format("\"{}\"", pool.revision); }

Answer arm_error(int status, const std::string& code, const std::string& message = "it cannot be done") {
  return json_answer({{"error", {{"code", code}, {"message", message}}}}, status);
}

Json arm_tags(const Pool& pool) {
  Json tags = {
      {"cluster-autoscaler-name", pool.cluster}, {"min", std::to_string(pool.min)}, {"max", std::to_string(pool.max)}};
  if (pool.hosted) tags["aks-managed-poolName"] = pool.name;
  const auto add = [&](const char* kind, std::string key, const std::string& value) {
    std::ranges::replace(key, '/', '_');
    tags[fmt::format("k8s.io_cluster-autoscaler_node-template_{}_{}", kind, key)] = value;
  };
  for (const auto& [key, value] : pool.labels) add("label", key, value);
  for (const auto& [name, amount] : pool.resources) add("resources", name, amount);
  for (const std::string& taint : pool.taints)
    add("taint", taint.substr(0, taint.find('=')), taint.substr(taint.find('=') + 1));
  return tags;
}

Json arm_scale_set(const CloudState& state, const Pool& pool) {
  const Json disk = {
      {"osType", "Linux"}, {"diskSizeGB", 128}, {"managedDisk", {{"storageAccountType", "Premium_LRS"}}}};
  const bool updating =
      std::ranges::any_of(state.jobs, [&](const Job& job) { return job.pool == pool.name && !job.done; });
  Json set = {{"id", arm_id(pool)},
              {"name", pool.name},
              {"location", "westeurope"},
              {"zones", Json::array({std::to_string(pool.zone)})},
              {"etag", arm_etag(pool)},
              {"tags", arm_tags(pool)},
              {"sku", {{"name", pool.mix.empty() ? "Standard_Z4s_v9" : "Mix"}, {"capacity", pool.size}}},
              {"properties",
               {{"provisioningState", updating ? "Updating" : "Succeeded"},
                {"orchestrationMode", pool.flexible ? "Flexible" : "Uniform"},
                {"upgradePolicy", {{"mode", "Manual"}}},
                {"virtualMachineProfile", {{"storageProfile", {{"osDisk", disk}}}}}}}};
  Json& properties = set["properties"];
  for (const std::string& size : pool.mix) properties["skuProfile"]["vmSizes"].push_back(Json{{"name", size}});
  if (!pool.eviction_policy.empty()) {
    properties["virtualMachineProfile"].update(Json{{"priority", "Spot"}, {"evictionPolicy", pool.eviction_policy}});
  }
  return set;
}

const char* arm_state(const Box& box) {
  if (box.state == BoxState::OutOfStock) return "Failed";
  if (box.state == BoxState::Repairing) return "Updating";
  return box.state == BoxState::Deleting ? "Deleting" : "Succeeded";
}

// A machine that found no room is deallocated, whether it is new or was to be started again.
Json arm_machine(const Pool& pool, const Box& box) {
  const bool off = box.state == BoxState::Stopped || box.state == BoxState::OutOfStock;
  Json statuses = Json::array();
  if (box.state == BoxState::OutOfStock) {
    statuses.push_back(Json{{"code", "ProvisioningState/failed/ZonalAllocationFailed"},
                            {"level", "Error"},
                            {"message", "no room"},
                            {"time", format_time(std::chrono::system_clock::now())}});
  }
  statuses.push_back(Json{{"code", off ? "PowerState/deallocated" : "PowerState/running"}, {"level", "Info"}});
  Json machine = {{"id", arm_id(pool, box)},
                  {"name", pool.flexible ? box.id : pool.name + "_" + box.id},
                  {"properties",
                   {{"provisioningState", arm_state(box)},
                    {"timeCreated", format_time(box.created)},
                    {"instanceView", {{"statuses", statuses}}}}}};
  if (pool.flexible) {
    machine["properties"]["virtualMachineScaleSet"]["id"] = arm_id(pool);
    if (!pool.eviction_policy.empty()) {
      machine["properties"].update(Json{{"priority", "Spot"}, {"evictionPolicy", pool.eviction_policy}});
    }
  } else {
    machine["instanceId"] = box.id;
    machine["properties"]["latestModelApplied"] = box.version == pool.version;
  }
  return machine;
}

Answer arm_page(const CloudState& state, const Received& request, const Json& all) {
  const Page page = page_of(all, request.parameter("$skiptoken"), state.page_size);
  Json body = {{"value", page.items}, {"nextLink", nullptr}};
  if (page.next.empty()) return json_answer(body);
  std::map<std::string, std::string> query = request.query;
  query["$skiptoken"] = page.next;
  body["nextLink"] = state.link_url + request.path + "?" + http::format_query({query.begin(), query.end()});
  return json_answer(body);
}

Answer arm_machines(const CloudState& state, const Received& request, const Pool& pool) {
  Json all = Json::array();
  for (const Box& box : pool.boxes) {
    if (all.size() < pool.most_listed) all.push_back(arm_machine(pool, box));
  }
  return arm_page(state, request, all);
}

std::string arm_operation_url(const CloudState& state, std::size_t job, bool monitor) {
  return fmt::format(
      "{}/subscriptions/sub/providers/Microsoft.Compute/locations/westeurope/operations/{}?{}api-version=2024-11-01",
      state.link_url, job, monitor ? "monitor=true&" : "");
}

Answer arm_operation(const Job& job, const Received& request) {
  if (!request.parameter("monitor").empty()) {
    return job.error.empty() ? Answer{.status = job.done ? 200 : 202} : arm_error(409, job.error);
  }
  if (job.error.empty()) return json_answer({{"status", job.done ? "Succeeded" : "InProgress"}});
  return json_answer({{"status", job.error == "OperationPreempted" ? "Canceled" : "Failed"},
                      {"error", {{"code", job.error}, {"message", "no room"}}}});
}

// A write supersedes the one that is running. At worst, as here, the machines that were being deleted then stay.
void arm_preempt(CloudState& state, Pool& pool) {
  for (Job& job : state.jobs) {
    if (job.done || job.pool != pool.name) continue;
    job.done = true;
    job.error = "OperationPreempted";
    for (const std::string& id : job.victims) {
      if (Box* box = find_box(pool, id)) box->state = BoxState::Running;
    }
  }
}

Answer arm_resize(CloudState& state, const Received& request, Pool& pool) {
  const std::string expected = request.header("If-Match");
  if (!expected.empty() && expected != arm_etag(pool)) return arm_error(412, "PreconditionFailed");
  const int size = Json::parse(request.body).at("sku").at("capacity").get<int>();
  if (size > pool.size && !pool.in_quota)
    return arm_error(409, "OperationNotAllowed", "that would pass the Cores quota");
  arm_preempt(state, pool);
  state.resize(pool, size);
  const std::size_t job =
      state.start([stocked = pool.in_stock] { return std::string(stocked ? "" : "ZonalAllocationFailed"); });
  state.jobs[job].pool = pool.name;
  Answer answer = json_answer(arm_scale_set(state, pool));
  answer.headers["Azure-AsyncOperation"] = arm_operation_url(state, job, false);
  return answer;
}

// The capacity counts the machines until they are gone.
Answer arm_delete(CloudState& state, const Received& request, Pool& pool) {
  const auto ids = Json::parse(request.body).at("instanceIds").get<std::vector<std::string>>();
  if (std::ranges::any_of(ids, [&](const std::string& id) { return find_box(pool, id) == nullptr; })) {
    return arm_error(400, "InvalidParameter");
  }
  arm_preempt(state, pool);
  const auto named = [ids](const Box& box) { return std::ranges::find(ids, box.id) != ids.end(); };
  for (Box& box : pool.boxes) {
    if (named(box)) box.state = BoxState::Deleting;
  }
  const std::size_t job = state.start([&pool, named] {
    pool.size -= static_cast<int>(std::erase_if(pool.boxes, named));
    ++pool.revision;
    return std::string();
  });
  state.jobs[job].pool = pool.name;
  state.jobs[job].victims = ids;
  return {.status = 202, .headers = {{"Location", arm_operation_url(state, job, true)}}};
}

Answer arm_scale_set_call(CloudState& state, const Received& request, Pool& pool, const std::string& last) {
  if (request.method == "PATCH") return arm_resize(state, request, pool);
  if (request.method == "POST" && last == "delete") return arm_delete(state, request, pool);
  if (last == pool.name) return json_answer(arm_scale_set(state, pool));
  if (last == "latest") {
    if (!pool.rolling) return arm_error(404, "NotFound");
    return json_answer({{"properties", {{"runningStatus", {{"code", "RollingForward"}}}}}});
  }
  if (pool.flexible) return arm_error(400, "OperationNotAllowed");
  if (last == "virtualMachines") return arm_machines(state, request, pool);
  const Json summary = {{"code", "ProvisioningState/succeeded"}, {"count", pool.boxes.size()}};
  return json_answer({{"virtualMachine", {{"statusesSummary", Json::array({summary})}}}});
}

Answer arm_compute_call(CloudState& state, const Received& request, const std::vector<std::string>& path) {
  Json sets = Json::array();
  for (auto& [name, pool] : state.pools) {
    const std::string filter = fmt::format("'virtualMachineScaleSet/id' eq '{}'", arm_id(pool));
    if (path[0] == "virtualMachines" && request.parameter("$filter") == filter)
      return arm_machines(state, request, pool);
    if (path.size() == 1) {
      sets.push_back(arm_scale_set(state, pool));
    } else if (http::lower_case(path[1]) == name) {
      return arm_scale_set_call(state, request, pool, path.size() == 2 ? name : path.back());
    }
  }
  return path == std::vector<std::string>{"virtualMachineScaleSets"} ? arm_page(state, request, sets)
                                                                     : arm_error(404, "ResourceNotFound");
}

Json arm_skus() {
  const auto size = [](const char* name, const char* cpus, const char* memory) {
    const Json facts = Json::array({{{"name", "vCPUs"}, {"value", cpus}}, {{"name", "MemoryGB"}, {"value", memory}}});
    return Json{{"resourceType", "virtualMachines"}, {"name", name}, {"capabilities", facts}};
  };
  const Json disk = {{"resourceType", "disks"}, {"name", "Premium_LRS"}};
  return Json::array(
      {disk, size("Standard_D1", "1", "3.5"), size("Standard_Z2m_v9", "2", "32"), size("Standard_Z4s_v9", "4", "16")});
}

Json arm_agent_pool(const Pool& pool) {
  Json properties = {{"provisioningState", pool.rolling ? "Upgrading" : "Succeeded"},
                     {"powerState", {{"code", pool.aks.stopped ? "Stopped" : "Running"}}},
                     {"scaleDownMode", pool.aks.scale_down_mode},
                     {"maxPods", pool.aks.max_pods},
                     {"nodeTaints", pool.aks.taints}};
  for (const auto& [key, value] : pool.aks.labels) properties["nodeLabels"][key] = value;
  return {{"name", pool.name}, {"properties", properties}};
}

Answer arm_token(CloudState& state, const Received& request) {
  if (request.parameter("client_secret") != "not-a-secret") return json_answer({{"error", "invalid_client"}}, 401);
  ++state.token;
  return json_answer(
      {{"access_token", state.token_text()}, {"expires_in", state.token_seconds}, {"token_type", "Bearer"}});
}

}  // namespace

std::string azure_provider_id(const Pool& pool, const Box& box) {
  std::string id = "azure://" + arm_id(pool, box);
  return id.replace(id.find("MC_Shop"), 7, "mc_shop");
}

Answer answer_as_azure(CloudState& state, const Received& request) {
  if (request.path == "/tenant/oauth2/v2.0/token") return arm_token(state, request);
  if (request.path == "/metadata/instance/compute") return json_answer({{"subscriptionId", "sub"}});
  if (request.header("Authorization") != "Bearer " + state.token_text())
    return arm_error(401, "ExpiredAuthenticationToken");
  if (request.parameter("api-version").empty()) return arm_error(400, "MissingApiVersionParameter");
  if (const std::optional<Answer> refusal = throttle_as_azure(state, request)) return *refusal;
  if (const auto path = segments_after(request.path, arm_compute()); !path.empty())
    return arm_compute_call(state, request, path);
  const auto shared = segments_after(request.path, "/subscriptions/sub/providers/Microsoft.Compute/");
  if (shared.size() == 1) return arm_page(state, request, arm_skus());
  if (shared.size() == 4) return arm_operation(state.jobs.at(std::stoul(shared[3])), request);
  if (request.path == arm_group) return json_answer({{"name", "MC_Shop"}, {"managedBy", arm_cluster}});
  const auto pool = segments_after(request.path, std::string(arm_cluster) + "/agentPools/");
  if (pool.size() != 1 || !state.pools.contains(pool[0])) return arm_error(404, "NotFound");
  return json_answer(arm_agent_pool(state.pools.at(pool[0])));
}

}  // namespace nodetide::test
