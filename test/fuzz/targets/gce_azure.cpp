#include "providers/azure/tags.hpp"
#include "providers/gce/credentials.hpp"
#include "providers/gce/resources.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {
namespace {

// The input is an object with a member for each kind of text that the provider reads.
void with_cloud_texts(std::string_view input, const std::function<void(const Document&)>& read) {
  try {
    read(json_reply(input, "input"));
  } catch (const CallError& error) {
    throw InputError(error.what());
  }
}

void require_no_debt(const Resources& resources) {
  resources.for_each([](std::string_view, std::int64_t amount) { require(amount > 0, "no resource is negative"); });
}

}  // namespace

void kube_env(std::string_view input) {
  const gce::InstanceTemplate from{.env = gce::read_kube_env(input), .boot_disk_gib = 100};
  require_no_debt(gce::declare_node(from, gce::MachineType{4, 16384}, "zone").resources);
}

void gce_texts(std::string_view input) {
  with_cloud_texts(input, [](const Document& all) {
    gce::parse_config(all["config"].text, "input");
    const gce::Discovery discovery({all["discovery"].text});
    const gce::Manager manager = gce::read_manager(all["manager"], {"project", "zone"});
    require(manager.template_path.find("/../") == std::string::npos, "a template stays below the endpoint");
    const gce::InstanceTemplate from = gce::read_template(all["template"], manager.template_path);
    gce::describe_instances(manager, from, {gce::read_instance(all["instance"])}, false);
    std::ignore = discovery.match(manager.name.name, from);
    const gce::MachineType type =
        gce::MachineType::custom(from.machine_type).value_or(gce::read_machine_type(all["type"]));
    require_no_debt(gce::declare_node(from, type, "zone").resources);
    gce::key_file_source(all["key"], "input");
    const oauth::Token token = oauth::read_token(all["token"].text, Time(1000h));
    require(token.secret.find_first_of("\r\n") == std::string::npos, "a token stays in its header");
  });
}

void azure_texts(std::string_view input) {
  with_cloud_texts(input, [](const Document& all) {
    azure::make_config(all["config"]);
    const azure::ScaleSet set = azure::read_scale_set(all["set"]);
    azure::read_instance(all["machine"], set, Time(1000h));
    azure::read_fault(all["error"]);
    cloud::Description description;
    azure::read_bounds(set, azure::Discovery::parse({all["discovery"].text}), description);
    azure::read_template(set, azure::read_shape(all["sku"]), azure::read_agent_pool(all["pool"]), true, description);
    require(description.group.min_size <= description.group.max_size, "bounds are in order");
    require_no_debt(description.group.declared.resources);
  });
}

}  // namespace nodetide::fuzz
