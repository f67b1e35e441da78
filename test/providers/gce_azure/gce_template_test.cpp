#include "providers/gce/config.hpp"
#include "providers/gce/resources.hpp"
#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

constexpr std::int64_t one_mib = std::int64_t{1} << 20;
constexpr std::int64_t one_gib = std::int64_t{1} << 30;

DeclaredNode gce_node(const std::string& variables, const gce::MachineType& type = {4, 16384}) {
  const gce::InstanceTemplate from{.machine_type = "n2-standard-4",
                                   .env = gce::read_kube_env("AUTOSCALER_ENV_VARS: " + variables + "\n"),
                                   .boot_disk_gib = 100};
  return gce::declare_node(from, type, "us-central1-b");
}

TEST(GceTemplate, TakesReservationsAndEvictionThresholdsFromTheCapacity) {
  const DeclaredNode node = gce_node(
      "kube_reserved=cpu=80m,memory=2Gi,ephemeral-storage=41Gi;"
      "evictionHard=memory.available=200Mi,nodefs.available=5%");
  EXPECT_EQ(node.resources.millicores, 4000 - 80 - 100);
  // The kernel's share is 256 + 16 + 64 + 28.7 MiB.
  EXPECT_EQ(node.resources.memory_bytes / one_mib, 16384 - 365 - 2048 - 200);
  // 100 GiB hold 94.19 GiB, less 5% and 41 GiB.
  EXPECT_EQ(node.resources.storage_bytes * 100 / one_gib, 4848);
  EXPECT_EQ(node.resources.pods, 109);
  EXPECT_EQ(label_of(node.labels, "topology.kubernetes.io/region"), "us-central1");
  EXPECT_EQ(label_of(node.labels, "topology.gke.io/zone"), "us-central1-b");
}

TEST(GceTemplate, KnowsWherePodsKeepTheirFiles) {
  const auto storage = [](const std::string& more) {
    return gce_node("evictionHard=nodefs.available=0%;" + more).resources.storage_bytes;
  };
  EXPECT_EQ(storage("ephemeral_storage_local_ssd_count=2"), 750 * one_gib - std::int64_t{13725224} * 1024);
  EXPECT_EQ(storage("ephemeral_storage_local_ssd_count=12;os_distribution=ubuntu"),
            4500 * one_gib - std::int64_t{52747688} * 1024);
  EXPECT_EQ(storage("BLOCK_EPH_STORAGE_BOOT_DISK=true"), 0);
  EXPECT_EQ(storage("os=windows") * 100 / one_gib, 9987);
}

TEST(GceTemplate, LabelsDeclareExtendedResourcesAndWin) {
  const std::string label = "clusterautoscaler-nodetemplate-resources.example.com/foo";
  const DeclaredNode node =
      gce_node("extended_resources=example.com/foo=1,example.com/bar=2,bad=-1;node_labels=" + label +
               "=42,cloud.google.com/gke-max-pods-per-node=32");
  EXPECT_EQ(node.resources.other,
            (FlatMap<std::string, std::int64_t>{{"example.com/bar", 2}, {"example.com/foo", 42}}));
  EXPECT_EQ(label_of(node.labels, label), "42");
  EXPECT_EQ(node.resources.pods, 31);
}

TEST(GceTemplate, TheMachineTypeGivesArchitectureAndBuiltInAccelerators) {
  const DeclaredNode node =
      gce_node("os=linux", gce::read_machine_type(parsed_reply(R"({"guestCpus": 8, "memoryMb": 32768,
      "architecture": "ARM64", "accelerators": [{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": 2}]})")));
  EXPECT_EQ(label_of(node.labels, "kubernetes.io/arch"), "arm64");
  EXPECT_EQ(node.resources.get("nvidia.com/gpu"), 2);
  EXPECT_EQ(label_of(gce_node("os=linux").default_labels, "kubernetes.io/arch"), "amd64");
}

TEST(GceTemplate, ReadsAcceleratorsAndNeedsNoMetadata) {
  const gce::InstanceTemplate from =
      gce::read_template(parsed_reply(R"({"properties": {"machineType": "zones/z/machineTypes/m",
      "labels": {"goog-k8s-cluster-name": "shop"},
      "guestAccelerators": [{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": 4}, {"acceleratorType": "tpu"}]}})"),
                         "t");
  EXPECT_EQ(from.machine_type, "m");
  EXPECT_EQ(from.cluster.name, "shop");
  EXPECT_EQ(gce::declare_node(from, gce::MachineType{2, 4096}, "z").resources.get("nvidia.com/gpu"), 4);
}

TEST(GceTemplate, CustomMachineTypesSpellTheirShape) {
  for (const auto& [name, cpus, memory] :
       {std::tuple("custom-6-23040", 6, 23040), std::tuple("n2-custom-4-65536-ext", 4, 65536),
        std::tuple("e2-custom-small-2048", 2, 2048), std::tuple("n2-standard-4", 0, 0),
        std::tuple("custom-x-1", 0, 0)}) {
    const gce::MachineType type = gce::MachineType::custom(name).value_or(gce::MachineType{});
    EXPECT_EQ(std::pair(type.cpus, static_cast<int>(type.memory_mib)), std::pair(cpus, memory)) << name;
  }
}

TEST(KubeEnv, SkipsOnlyWhatIsMalformed) {
  const gce::KubeEnv env = gce::read_kube_env(
      "AUTOSCALER_ENV_VARS: stray;;node_labels=a=b,oops;node_taints=k:NoSchedule,k=v:NoExecute,k=v:Never; os = "
      "'windows' ;os=linux;\n");
  EXPECT_EQ(env.labels, (Labels{{"a", "b"}}));
  EXPECT_THAT(env.taints,
              ElementsAre(Taint{"k", "", TaintEffect::NoSchedule}, Taint{"k", "v", TaintEffect::NoExecute}));
  EXPECT_EQ(env.os, "windows");
  EXPECT_THAT(env.notices, ElementsAre(HasSubstr("\"stray\""), HasSubstr("\"oops\""), HasSubstr("k=v:Never")));
}

TEST(KubeEnv, ReadsOlderEntriesAsPeopleSaveThem) {
  const gce::KubeEnv env = gce::read_kube_env(
      "\xEF\xBB\xBFNODE_TAINTS: a=b:NoSchedule # why\r\nNODE_LABELS: old=1\r\n"
      "KUBELET_KEY: [not yaml\r\nNODE_LABELS: 'new=2'\r\n"
      "KUBELET_TEST_ARGS: --v=2\r\n  --kube-reserved=cpu=60m,memory=1Gi\r\n");
  EXPECT_EQ(env.labels, (Labels{{"new", "2"}}));
  EXPECT_THAT(env.taints, SizeIs(1));
  EXPECT_EQ(env.reserved, (Resources{.millicores = 60, .memory_bytes = one_gib}));
  EXPECT_THAT(env.notices, IsEmpty());
  EXPECT_EQ(gce::read_kube_env("", "a=b").labels, (Labels{{"a", "b"}}));
  EXPECT_THAT(gce::read_kube_env(std::string(gce::largest_kube_env_bytes + 1, 'x')).notices,
              ElementsAre(HasSubstr("256 KiB")));
}

TEST(GceFlags, RefuseWhatCannotBeMeant) {
  for (const auto& [spec, fix] :
       {std::pair("asg:tag=a", "write mig:"), std::pair("mig:max=3", "every group"),
        std::pair("mig:namePrefix=a", "give max"), std::pair("mig:namePrefix=a,min=4,max=3", "give max"),
        std::pair("mig:namePrefix=a,max=x", "whole number"), std::pair("mig:namePrefix=(,max=1", "RE2"),
        std::pair("mig:prefix=a,max=1", "use namePrefix"), std::pair("mig:clusterName=,max=1", "no value"),
        std::pair("mig:clusterName=a,clusterName=b,max=1", "one cluster")}) {
    const std::vector<std::string> specs = {spec};
    EXPECT_THAT(complaint_of([&] { const gce::Discovery discovery(specs); }), HasSubstr(fix)) << spec;
  }
  const gce::Discovery discovery({"mig:namePrefix=gke-(a|b)-, max=2,"});
  EXPECT_TRUE(discovery.may_match("gke-b-pool"));
  EXPECT_FALSE(discovery.may_match("gke-b-"));
  EXPECT_FALSE(discovery.may_match("my-gke-b-pool"));
}

TEST(GceFlags, NameGroupsByAnyHostButOnlyZonalOnes) {
  const auto id = [](std::string_view url) { return gce::GroupName::parse(url).value_or(gce::GroupName{}).name; };
  EXPECT_EQ(id("https://content.googleapis.com/compute/v1/projects/a.com:p/zones/z/instanceGroups/g"), "g");
  EXPECT_EQ(id("projects/p/zones/z/instanceGroupManagers/g"), "g");
  EXPECT_EQ(id("projects/p/regions/r/instanceGroups/g"), "");
  EXPECT_EQ(id("projects/p/zones/../instanceGroups/g"), "");
  EXPECT_EQ(id("projects/p/zones/z/instanceGroups/g?x=1"), "");
}

TEST(GceConfig, ReadsUpstreamsFile) {
  const gce::Config config = gce::parse_config(
      "\xEF\xBB\xBF[Global]\r\nproject-id = \"acme\" ; ours\r\nlocal-zone=us-east1-b\r\n"
      "token-url = nil\r\nmultizone = true\r\napi-endpoint = https://compute.example/compute/v1/projects/\r\n",
      "gce.conf");
  EXPECT_EQ(config.project + " " + config.zone + " " + config.token_url, "acme us-east1-b ");
  EXPECT_EQ(config.endpoint, "https://compute.example/compute/v1");
  EXPECT_THAT(complaint_of([] { gce::parse_config("[global]\napi-endpoint = http://compute.example", "gce.conf"); }),
              StartsWith("gce.conf: api-endpoint must be an https URL"));
}

TEST(GceConfig, UsesGkesPublicEndpointOnlyBesideComputeEngines) {
  const auto endpoint = [](const std::string& line) {
    return gce::parse_config("[global]\n" + line, "gce.conf").container_endpoint;
  };
  EXPECT_EQ(endpoint(""), "https://container.googleapis.com");
  EXPECT_EQ(endpoint("api-endpoint = https://compute.example/compute/v1"), "");
  EXPECT_EQ(endpoint("container-api-endpoint = https://gke.example/v1/"), "https://gke.example");
  EXPECT_THAT(complaint_of([&] { endpoint("container-api-endpoint = http://gke.example"); }),
              StartsWith("gce.conf: container-api-endpoint must be an https URL"));
}

}  // namespace
}  // namespace nodetide::test
