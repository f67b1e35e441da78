#include "providers/azure/resources.hpp"

#include <algorithm>

#include "messages/model/text.hpp"
#include "providers/azure/config.hpp"
#include "support/http/url.hpp"

namespace nodetide::azure {
namespace {

Fault fault_of(const std::string& code, const std::string& message) {
  const std::string lower = http::lower_case(code);
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  // Azure refuses many things as "OperationNotAllowed", and only the message tells quota apart.
  const bool quota =
      has("quota") || (has("operationnotallowed") && http::lower_case(message).find("quota") != std::string::npos);
  return {code, code + ": " + message.substr(0, 300),
          quota || has("allocationfailed") || has("overconstrained") || has("skunotavailable")};
}

// Such as "running" for PowerState/running, or empty.
std::string power_of(const Document& view) {
  for (const Document& status : view["statuses"].children) {
    const std::string code = http::lower_case(status["code"].text);
    if (code.starts_with("powerstate/")) return code.substr(code.find('/') + 1);
  }
  return {};
}

std::optional<Fault> first_error(const Document& statuses) {
  for (const Document& status : statuses.children) {
    if (same(status["level"].text, "Error")) return fault_of(status["code"].text, status["message"].text);
  }
  return std::nullopt;
}

// A machine that runs may yet join, unless the script that sets up its kubelet has failed.
std::optional<Fault> failure_of(const Document& view) {
  for (const Document& extension : view["extensions"].children) {
    if (!same(extension["name"].text, "vmssCSE") || !first_error(extension["statuses"])) continue;
    // The script's output may hold anything.
    return fault_of("VMExtensionProvisioningFailed", "the extension vmssCSE failed");
  }
  const std::string power = power_of(view);
  if (!view.present() || power == "running" || power == "starting") return std::nullopt;
  return first_error(view["statuses"]).value_or(fault_of("ProvisioningState/failed", "it could not be provisioned"));
}

// Of a flexible machine's properties, or a scale set's profile.
bool keeps_evicted(const Document& properties) {
  return same(properties["priority"].text, "Spot") && !same(properties["evictionPolicy"].text, "Delete");
}

// A machine that finds no room is deallocated and Failed, whether it is new or was to be started again. Only its age at
// the failure tells which.
bool failed_when_new(const Document& properties, Time now) {
  const std::optional<Time> created = parse_time(properties["timeCreated"].text);
  Time failed = now;
  for (const Document& status : properties["instanceView"]["statuses"].children) {
    if (same(status["level"].text, "Error")) failed = parse_time(status["time"].text).value_or(now);
  }
  return created && failed - 30min < *created;
}

}  // namespace

bool is_at_rest(std::string_view state) {
  return same(state, "Succeeded") || same(state, "Failed") || same(state, "Canceled");
}

const std::string* ScaleSet::tag(std::string_view key) const {
  const auto found = std::ranges::find_if(tags, [&](const Labels::Entry& entry) { return same(entry.first, key); });
  return found != tags.end() ? &found->second : nullptr;
}

ScaleSet read_scale_set(const Document& document) {
  const Document& properties = document.need("properties");
  const Document& profile = properties["virtualMachineProfile"];
  const Document& disk = profile["storageProfile"]["osDisk"];
  const std::string& mode = properties["upgradePolicy"]["mode"].text;
  ScaleSet set{
      .name = document.need_text("name"),
      .id = document.need_text("id"),
      .etag = document["etag"].text,
      .location = http::lower_case(document.need_text("location")),
      .size = document.need("sku").need_text("name"),
      .capacity = document["sku"].need_count("capacity"),
      .state = properties["provisioningState"].text,
      .flexible = same(properties["orchestrationMode"].text, "Flexible"),
      .upgrades_itself = same(mode, "Automatic") || same(mode, "Rolling"),
      .windows = profile["osProfile"]["windowsConfiguration"].present() || same(disk["osType"].text, "Windows"),
      .spot = same(profile["priority"].text, "Spot"),
      .keeps_evicted = keeps_evicted(profile),
      .ephemeral_disk = same(disk["diffDiskSettings"]["option"].text, "Local"),
      .disk_type = disk["managedDisk"]["storageAccountType"].text,
      .disk_gib = parse_size(disk["diskSizeGB"].text).value_or(0)};
  std::erase(set.location, ' ');
  for (const Document& zone : document["zones"].children) set.zones.push_back(zone.text);
  std::ranges::sort(set.zones);
  for (const Document& size : properties["skuProfile"]["vmSizes"].children) set.mix.push_back(size.need_text("name"));
  std::ranges::sort(set.mix);
  for (const Document& tag : document["tags"].children) set.tags[tag.name] = tag.text;
  return set;
}

Fault read_fault(const Document& error) {
  for (const Document& detail : error["details"].children) {
    if (Fault inner = fault_of(detail["code"].text, detail["message"].text); inner.shortage) return inner;
  }
  return fault_of(error["code"].text, error["message"].text);
}

AgentPool read_agent_pool(const Document& document) {
  const Document& properties = document.need("properties");
  AgentPool pool{.state = properties.need_text("provisioningState"),
                 .stopped = same(properties["powerState"]["code"].text, "Stopped"),
                 .deallocates = same(properties["scaleDownMode"].text, "Deallocate"),
                 .max_pods = parse_size(properties["maxPods"].text)};
  for (const Document& label : properties["nodeLabels"].children) pool.labels[label.name] = label.text;
  for (const Document& taint : properties["nodeTaints"].children) pool.taints.push_back(taint.text);
  return pool;
}

Instance read_instance(const Document& document, const ScaleSet& set, Time now) {
  const Document& properties = document["properties"];
  const Document& view = properties["instanceView"];
  const std::string& state = properties["provisioningState"].text;
  const bool failed = same(state, "Failed");
  const std::string power = power_of(view);
  const bool deallocated = power.starts_with("dealloc");
  // A flexible set may mix Spot machines with others.
  const bool evicted = deallocated && (set.flexible ? keeps_evicted(properties) : set.keeps_evicted);
  const bool parked = (deallocated || power.starts_with("stop")) && !evicted && !same(state, "Creating") &&
                      !(failed && failed_when_new(properties, now));
  const std::optional<Fault> fault = failed && !parked ? failure_of(view) : std::nullopt;
  return {.machine = {.id = MachineId(document.need_text(set.flexible ? "name" : "instanceId")),
                      .node_key = node_key(std::string(provider_id_scheme) + document.need_text("id")),
                      .deleting = same(state, "Deleting"),
                      .outdated = properties["latestModelApplied"].text == "false",
                      .created = parse_time(properties["timeCreated"].text),
                      .failure = fault ? Impediment(fault->text) : Impediment(),
                      .upkeep = parked ? Upkeep::Parked : Upkeep::None},
          .size = document["sku"]["name"].text,
          .creating = same(state, "Creating"),
          .updating = same(state, "Updating"),
          .shortage = fault && fault->shortage};
}

std::optional<Shape> read_shape(const Document& sku) {
  if (!same(sku["resourceType"].text, "virtualMachines")) return std::nullopt;
  Labels facts;
  for (const Document& capability : sku["capabilities"].children)
    facts[capability["name"].text] = capability["value"].text;
  // Constrained sizes keep their parent's vCPUs.
  Shape shape{.cpus = parse_size(facts["vCPUsAvailable"]).value_or(0),
              .gpus = parse_size(facts["GPUs"]).value_or(0),
              .arm = same(facts["CpuArchitectureType"], "Arm64")};
  if (shape.cpus == 0) shape.cpus = parse_size(facts["vCPUs"]).value_or(0);
  shape.memory_bytes = Quantity::parse(facts["MemoryGB"] + "Gi").value_or(Quantity()).whole();
  return shape.cpus > 0 && shape.memory_bytes > 0 ? std::optional(shape) : std::nullopt;
}

}  // namespace nodetide::azure
