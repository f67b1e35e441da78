#include "providers/azure/tags.hpp"
#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

std::string template_tag(const std::string& rest) { return "k8s.io_cluster-autoscaler_node-template_" + rest; }

cloud::Description azure_group(const azure::ScaleSet& set,
                               const std::optional<azure::Shape>& shape = azure::Shape{4, 1024, 1}) {
  cloud::Description description;
  azure::read_template(set, shape, {}, true, description);
  return description;
}

TEST(AzureTemplate, UnescapesTheNamesOfTags) {
  const cloud::Description description =
      azure_group({.tags = {{template_tag("label_example.com_my~2Team"), "a_b"},
                            {template_tag("taint_example.com_only~2us"), "yes:NoSchedule"},
                            {template_tag("taint_broken"), "yes"},
                            {template_tag("resources_example.com~2foo"), "42"},
                            {template_tag("resources_example.com_bar"), "1k"},
                            {"K8S.IO_Cluster-Autoscaler_Node-Template_Resources_cpu", "3800m"},
                            {template_tag("autoscaling-options_ScaleDownUnneededTime"), "5M"},
                            {template_tag(""), "x"}}});
  const DeclaredNode& node = description.group.declared;
  EXPECT_EQ(label_of(node.labels, "example.com/my_Team"), "a_b");
  EXPECT_THAT(node.taints, ElementsAre(Taint{"example.com/only_us", "yes", TaintEffect::NoSchedule}));
  EXPECT_EQ(node.resources.get("example.com/foo"), 42);
  EXPECT_EQ(node.resources.get("example.com/bar"), 1000);
  EXPECT_EQ(node.resources.millicores, 3800);
  EXPECT_EQ(description.group.options.unneeded_time, 5min);
  EXPECT_THAT(description.notices, ElementsAre(HasSubstr("after node-template_"), HasSubstr("taint_broken")));
}

TEST(AzureTemplate, PredictsTheLabelsOfAnAksPool) {
  const DeclaredNode node =
      azure_group(
          {.location = "westeurope",
           .zones = {"2"},
           .tags = {{"aks-managed-poolName", "gpu"}, {"aks-managed-operationID", "1"}, {"team", "ml"}, {"max", "3"}},
           .size = "Standard_NC99_v9",
           .spot = true,
           .ephemeral_disk = true,
           .disk_gib = 30})
          .group.declared;
  EXPECT_EQ(label_of(node.labels, "topology.kubernetes.io/zone"), "westeurope-2");
  EXPECT_EQ(node.default_labels, (Labels{{"accelerator", "nvidia"},
                                         {"kubernetes.azure.com/accelerator", "nvidia"},
                                         {"agentpool", "gpu"},
                                         {"kubernetes.azure.com/agentpool", "gpu"},
                                         {"storageprofile", "ephemeral"},
                                         {"kubernetes.azure.com/storageprofile", "ephemeral"},
                                         {"kubernetes.azure.com/scalesetpriority", "spot"},
                                         {"team", "ml"}}));
  EXPECT_THAT(node.taints, SizeIs(1));
  EXPECT_EQ(node.resources.get("nvidia.com/gpu"), 1);
  EXPECT_EQ(node.resources.storage_bytes, std::int64_t{30} << 30);
  EXPECT_EQ(azure_group({.size = "Standard_NV4as_v4"}).group.declared.resources.get("nvidia.com/gpu"), 0);
  EXPECT_THAT(azure_group({.size = "Standard_New"}, std::nullopt).notices, ElementsAre(HasSubstr("resources_cpu")));
}

TEST(AzureTemplate, KeepsFractionsOfMemoryAndConstrainedCores) {
  const azure::Shape shape = azure::read_shape(parsed_reply(R"({"resourceType": "virtualMachines", "capabilities": [
      {"name": "vCPUs", "value": "8"}, {"name": "vCPUsAvailable", "value": "2"}, {"name": "MemoryGB", "value": "3.5"},
      {"name": "CpuArchitectureType", "value": "Arm64"}]})"))
                                 .value_or(azure::Shape{});
  EXPECT_EQ(shape.cpus, 2);
  EXPECT_EQ(shape.memory_bytes, std::int64_t{3584} << 20);
  EXPECT_TRUE(shape.arm);
}

TEST(AzureMachine, HasFailedOnlyIfItCannotJoin) {
  const auto failure = [](const std::string& view) {
    const Document machine =
        parsed_reply(R"({"id": "/a/1", "instanceId": "1", "properties": {"provisioningState": "Failed",
        "timeCreated": "2026-01-01T00:00:00.1234567+00:00", "instanceView": )" +
                     view + "}}");
    return azure::read_instance(machine, {}, parse_time("2026-01-01T00:05:00Z").value_or(Time{})).machine.failure.why();
  };
  EXPECT_EQ(failure(R"({"statuses": [{"code": "PowerState/running"}]})"), "");
  EXPECT_THAT(failure(R"({"statuses": [{"code": "PowerState/stopped"}]})"), HasSubstr("could not be provisioned"));
  EXPECT_EQ(failure(R"({"statuses": [{"code": "PowerState/stopped"},
      {"code": "ProvisioningState/failed/AllocationFailed", "level": "Error", "time": "2026-01-02T00:00:00Z"}]})"),
            "");
  EXPECT_THAT(failure(R"({"statuses": [{"code": "PowerState/running"}],
      "extensions": [{"name": "vmssCSE", "statuses": [{"level": "Error"}]}]})"),
              HasSubstr("vmssCSE"));
}

TEST(AzureDiscovery, NeedsEveryTagAndTakesBoundsFromTagsFirst) {
  const azure::Discovery discovery = azure::Discovery::parse({"label:on=true,max=9", "label: cluster = shop "});
  const auto bounds = [&](const Labels& tags) {
    cloud::Description description;
    azure::read_bounds({.tags = tags}, discovery, description);
    const Group& group = description.group;
    if (!description.matches) return std::string("no match");
    return !group.problem ? std::to_string(group.min_size) + " to " + std::to_string(group.max_size)
                          : group.problem.why();
  };
  EXPECT_EQ(bounds({{"ON", "true"}, {"cluster", "shop"}, {"Min", "1"}}), "1 to 9");
  EXPECT_EQ(bounds({{"on", "true"}, {"cluster", "shop"}, {"min", "0"}, {"max", "2"}}), "0 to 2");
  EXPECT_EQ(bounds({{"on", "true"}, {"cluster", "Shop"}}), "no match");
  EXPECT_THAT(bounds({{"on", "true"}, {"cluster", "shop"}, {"min", "few"}}), HasSubstr("no usable bounds"));
  for (const auto& [spec, fix] : {std::pair("mig:a=b", "write label:"), std::pair("label:a", "TAG=VALUE"),
                                  std::pair("label:max=3", "every scale set"), std::pair("label:a=b,a=c", "two values"),
                                  std::pair("label:a=b,min=2,max=1", "at least min")}) {
    const std::vector<std::string> specs = {spec};
    EXPECT_THAT(complaint_of([&] { azure::Discovery::parse(specs); }), HasSubstr(fix)) << spec;
  }
}

TEST(AzureConfig, KnowsACloudByEachOfItsNames) {
  const ScopedVariable group("ARM_RESOURCE_GROUP", "group");
  for (const auto& [name, endpoint] : {std::pair("AzureCloud", "https://management.azure.com"),
                                       std::pair("AzureUSGovernment", "https://management.usgovcloudapi.net"),
                                       std::pair("AzureUSGovernmentCloud", "https://management.usgovcloudapi.net")}) {
    const ScopedVariable cloud("ARM_CLOUD", name);
    EXPECT_EQ(azure::make_config(parsed_reply(R"({"useManagedIdentityExtension": true})")).endpoint, endpoint);
  }
}

TEST(AzureConfig, IgnoresTheCaseOfKeysAndLetsTheEnvironmentWin) {
  const ScopedVariable group("ARM_RESOURCE_GROUP", "from-variable");
  const ScopedVariable blank("ARM_SUBSCRIPTION_ID", " ");
  const azure::Config config = azure::make_config(parsed_reply(R"({"CLOUD": "azurechinacloud", "SubscriptionID": "s",
      "resourceGroup": "from-file", "useManagedIdentityExtension": true, "unknown": [1]})"));
  EXPECT_EQ(config.endpoint + " " + config.subscription + " " + config.resource_group,
            "https://management.chinacloudapi.cn s from-variable");
  for (const auto& [file, fix] :
       {std::pair("{}", "has no credentials"), std::pair(R"({"vmType": "standard"})", "write vmss"),
        std::pair(R"({"cloud": "Mars"})", "cloud in --cloud-config is \"Mars\""),
        std::pair(R"({"aadClientSecret": "x"})", "AZURE_TENANT_ID"),
        std::pair(R"({"enableForceDelete": "yes"})", "true or false"),
        std::pair(R"({"useManagedIdentityExtension": true, "useWorkloadIdentityExtension": true})", "choose one")}) {
    const Document document = parsed_reply(file);
    EXPECT_THAT(complaint_of([&] { azure::make_config(document); }), HasSubstr(fix)) << file;
  }
}

}  // namespace
}  // namespace nodetide::test
