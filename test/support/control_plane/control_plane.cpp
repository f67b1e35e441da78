#include "test/support/control_plane/control_plane.hpp"

#include <fmt/core.h>
#include <openssl/ec.h>
#include <openssl/pem.h>

#include <array>
#include <cstdlib>
#include <random>
#include <thread>

#include "support/text/file.hpp"

namespace nodetide::test {
namespace {

constexpr std::array<std::pair<User, std::string_view>, 5> user_groups = {{
    {User::Admin, "system:masters"},
    {User::Autoscaler, "workload,management"},
    {User::TemplateReader, "workload,management,templates"},
    {User::WorkloadOnly, "workload"},
    {User::ManagementOnly, "management"},
}};

// By the group that each is bound to. "workload" and "management" add up to the role of upstream's Helm chart.
constexpr std::string_view role_rules = R"({
  "workload": [
    {"apiGroups": [""], "verbs": ["get", "list", "watch"], "resources": ["configmaps", "namespaces", "nodes",
     "persistentvolumeclaims", "persistentvolumes", "pods", "replicationcontrollers", "services"]},
    {"apiGroups": [""], "verbs": ["create"], "resources": ["configmaps", "events", "pods/eviction"]},
    {"apiGroups": [""], "verbs": ["update"], "resources": ["nodes", "pods/status"]},
    {"apiGroups": [""], "verbs": ["patch"], "resources": ["events"]},
    {"apiGroups": [""], "verbs": ["delete", "update"], "resources": ["configmaps"],
     "resourceNames": ["cluster-autoscaler-status"]},
    {"apiGroups": ["apps", "batch"], "verbs": ["get", "list", "watch"],
     "resources": ["cronjobs", "daemonsets", "jobs", "replicasets", "statefulsets"]},
    {"apiGroups": ["policy"], "verbs": ["list", "watch"], "resources": ["poddisruptionbudgets"]},
    {"apiGroups": ["resource.k8s.io", "storage.k8s.io"], "verbs": ["get", "list", "watch"],
     "resources": ["csidrivers", "csinodes", "csistoragecapacities", "deviceclasses", "resourceclaims",
                   "resourceslices", "storageclasses", "volumeattachments"]},
    {"apiGroups": ["coordination.k8s.io"], "verbs": ["create"], "resources": ["leases"]},
    {"apiGroups": ["coordination.k8s.io"], "verbs": ["get", "update"], "resources": ["leases"],
     "resourceNames": ["cluster-autoscaler"]}],
  "management": [
    {"apiGroups": ["cluster.x-k8s.io"], "verbs": ["get", "list", "update", "watch"],
     "resources": ["machinedeployments", "machinepools", "machines", "machinesets"]},
    {"apiGroups": ["cluster.x-k8s.io"], "verbs": ["get", "patch", "update"],
     "resources": ["machinedeployments/scale", "machinepools/scale"]}],
  "templates": [
    {"apiGroups": ["infrastructure.cluster.x-k8s.io"], "verbs": ["get", "list", "watch"], "resources": ["*"]}]
})";

constexpr std::string_view audit_policy = R"({
  "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
  "rules": [{"level": "Metadata", "userGroups": ["workload", "management"],
             "verbs": ["create", "delete", "patch", "update"]}]
})";

std::filesystem::path require_program(std::string_view name) {
  if (std::optional<std::filesystem::path> found = find_program(name)) return *found;
  throw std::runtime_error(missing_programs());
}

void write_signing_key(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                                EVP_PKEY_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path.c_str(), "w"), BIO_free);
  if (!key || !file ||
      PEM_write_bio_PrivateKey_traditional(file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    throw std::runtime_error("cannot write " + path.string());
  }
}

std::string ending_of(const Process& process) {
  const std::string output = process.output();
  return output.substr(output.size() - std::min<std::size_t>(output.size(), 2000));
}

}  // namespace

std::string missing_programs() {
  std::vector<std::string> missing;
  for (const char* name : {"etcd", "kube-apiserver", "kube-scheduler"}) {
    if (!find_program(name)) missing.emplace_back(name);
  }
  if (missing.empty()) return "";
  return "not on PATH or in KUBEBUILDER_ASSETS: " + join(missing, ", ") +
         ". Debian's package etcd-server has etcd, and conda-forge's kubernetes-server the others; tools/check "
         "installs both.";
}

bool running_in_ci() {
  const char* value = std::getenv("CI");
  return value != nullptr && *value != '\0';
}

ControlPlane::Folder::Folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "nodetide-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make the folder " + pattern);
  path = pattern;
}

ControlPlane::Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

ControlPlane::ControlPlane(std::vector<std::string> api_server_arguments)
    : api_server_arguments_(std::move(api_server_arguments)) {
  // Another process can take a port between its choice and its use.
  for (int attempts_left = 2;; --attempts_left) {
    port_ = free_port();
    write_credentials();
    start_servers();
    const auto died = [&] { return etcd_->exit_code() || api_server_->exit_code(); };
    const bool settled = eventually([&] { return died() || is_ready(); }, 4min);
    if (settled && !died()) break;
    if (!settled || attempts_left == 0) {
      throw std::runtime_error(
          fmt::format("the control plane did not start\n{}\n{}", ending_of(*etcd_), ending_of(*api_server_)));
    }
  }
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
  const Json roles = parse_json(role_rules);
  for (const auto& [group, rules] : roles.items()) {
    create(rbac + "clusterroles", {{"metadata", {{"name", group}}}, {"rules", rules}});
    create(rbac + "clusterrolebindings", {{"metadata", {{"name", group}}},
                                          {"roleRef", {{"kind", "ClusterRole"}, {"name", group}}},
                                          {"subjects", Json::array({{{"kind", "Group"}, {"name", group}}})}});
  }
}

ControlPlane::~ControlPlane() = default;

void ControlPlane::write_credentials() {
  std::random_device entropy;
  secret_ = fmt::format("{:08x}{:08x}{:08x}", entropy(), entropy(), entropy());
  std::string tokens;
  for (const auto& [user, groups] : user_groups) {
    const std::string token = fmt::format("{}-{}", name_of(user), secret_);
    tokens += fmt::format("{0},{1},{1},\"{2}\"\n", token, name_of(user), groups);
    const Json cluster = {{"server", fmt::format("https://127.0.0.1:{}", port_)},
                          {"certificate-authority", (folder() / "apiserver.crt").string()}};
    const auto named = [](const char* key, const Json& value) {
      return Json::array({{{"name", "test"}, {key, value}}});
    };
    write_text(kubeconfig(user), dump_json({{"apiVersion", "v1"},
                                            {"kind", "Config"},
                                            {"current-context", "test"},
                                            {"clusters", named("cluster", cluster)},
                                            {"users", named("user", {{"token", token}})},
                                            {"contexts", named("context", {{"cluster", "test"}, {"user", "test"}})}}));
  }
  write_text(folder() / "tokens.csv", tokens);
  write_text(folder() / "audit-policy.json", audit_policy);
  write_signing_key(folder() / "signing.key");
}

void ControlPlane::start_servers() {
  admin_.reset();
  api_server_.reset();
  etcd_.reset();
  const auto file = [&](const char* name) { return (folder() / name).string(); };
  const auto loopback = [] { return fmt::format("http://127.0.0.1:{}", free_port()); };
  const std::string clients = loopback();
  const std::string peers = loopback();
  std::filesystem::remove_all(file("etcd"));
  etcd_ = std::make_unique<Process>(
      require_program("etcd"),
      std::vector<std::string>{"--name=test", "--unsafe-no-fsync", "--data-dir=" + file("etcd"),
                               "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
                               "--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
                               "--initial-cluster=test=" + peers},
      file("etcd.log"));
  etcd_url_ = clients;
  start_api_server();
}

void ControlPlane::restart_api_server() {
  api_server_.reset();
  start_api_server();
  // Other threads use the administrator's client, so it is not made anew as `is_ready` would.
  const auto ready = [&] {
    try {
      admin_->call({.path = "/readyz", .timeout = 5s});
      return true;
    } catch (const CallError&) {
      return false;
    }
  };
  if (!eventually(ready, 4min)) throw std::runtime_error("the API server did not start again");
}

void ControlPlane::start_api_server() {
  const auto file = [&](const char* name) { return (folder() / name).string(); };
  std::vector<std::string> arguments{
      "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt::format("--secure-port={}", port_),
      "--etcd-servers=" + etcd_url_, "--cert-dir=" + folder().string(), "--authorization-mode=RBAC",
      "--token-auth-file=" + file("tokens.csv"), "--audit-policy-file=" + file("audit-policy.json"),
      "--audit-log-path=" + file("audit.log"), "--service-account-issuer=https://127.0.0.1",
      "--service-account-key-file=" + file("signing.key"), "--service-account-signing-key-file=" + file("signing.key"),
      "--service-cluster-ip-range=10.0.0.0/24",
      // The default refuses to advertise a loopback address.
      "--endpoint-reconciler-type=none",
      // These rely on controllers that do not run here.
      "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition"};
  arguments.insert(arguments.end(), api_server_arguments_.begin(), api_server_arguments_.end());
  api_server_ = std::make_unique<Process>(require_program("kube-apiserver"), arguments, file("kube-apiserver.log"));
}

bool ControlPlane::is_ready() {
  try {
    if (!admin_) {
      admin_ = std::make_unique<kubernetes::Client>(kubernetes::ClientOptions{.kubeconfig = kubeconfig(User::Admin)});
    }
    admin_->call({.path = "/readyz", .timeout = 5s});
    return find("/api/v1/namespaces/default") && find("/api/v1/namespaces/kube-system");
  } catch (const std::runtime_error&) {
    // The server writes its certificate as it starts, so the client may have read half of it.
    admin_.reset();
    return false;
  }
}

void ControlPlane::start_scheduler(const std::vector<std::string>& more_arguments) {
  std::vector<std::string> arguments = {"--kubeconfig=" + kubeconfig(User::Admin), "--secure-port=0",
                                        "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000"};
  arguments.insert(arguments.end(), more_arguments.begin(), more_arguments.end());
  scheduler_ = std::make_unique<Process>(require_program("kube-scheduler"), arguments, folder() / "kube-scheduler.log");
}

std::string ControlPlane::kubeconfig(User user) const { return folder() / fmt::format("{}.kubeconfig", name_of(user)); }

std::string ControlPlane::service_account_dir(User user) const {
  const std::filesystem::path mount = folder() / name_of(user);
  write_text(mount / "token", fmt::format("{}-{}", name_of(user), secret_));
  write_text(mount / "ca.crt", read_file(folder() / "apiserver.crt"));
  write_text(mount / "namespace", "kube-system");
  return mount;
}

Json ControlPlane::call(std::string method, const std::string& path, const Json& body) {
  const auto question = path.find('?');
  kubernetes::Request request{.method = std::move(method), .path = path.substr(0, question)};
  const std::string query = question == std::string::npos ? "" : path.substr(question + 1);
  for (const std::string_view pair : split_list(query, '&')) {
    const auto equals = pair.find('=');
    request.query.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
  if (!body.is_null()) request.body = dump_json(body);
  if (request.method == "PATCH") request.content_type = "application/merge-patch+json";
  const CallGuard own_lane{.lane = fmt::format("test/{}", std::hash<std::thread::id>()(std::this_thread::get_id()))};
  return parse_json(admin_->call(request, own_lane));
}

Json ControlPlane::get(const std::string& path) { return call("GET", path, {}); }

std::optional<Json> ControlPlane::find(const std::string& path) {
  try {
    return get(path);
  } catch (const CallError& error) {
    if (error.failure() != CallFailure::NotFound) throw;
    return std::nullopt;
  }
}

Json ControlPlane::create(const std::string& collection, const Json& object) {
  return call("POST", collection, object);
}

Json ControlPlane::merge(const std::string& path, const Json& patch) { return call("PATCH", path, patch); }

void ControlPlane::remove(const std::string& path) {
  try {
    call("DELETE", path, {{"gracePeriodSeconds", 0}, {"propagationPolicy", "Background"}});
  } catch (const CallError& error) {
    if (error.failure() != CallFailure::NotFound) throw;
  }
}

std::vector<std::string> ControlPlane::writes_by(User user) const {
  std::string log = read_file(folder() / "audit.log", largest_file_bytes * 16);
  // The last line may be half written.
  log.erase(log.rfind('\n') + 1);
  std::vector<std::string> writes;
  for (const std::string_view line : split_list(log, '\n')) {
    const Json entry = parse_json(line);
    if (entry.at("user").at("username").get<std::string>() != name_of(user)) continue;
    const auto uri = entry.at("requestURI").get<std::string>();
    writes.push_back(fmt::format("{} {} {}", entry.at("verb").get<std::string>(), uri.substr(0, uri.find('?')),
                                 entry.at("responseStatus").at("code").get<int>()));
  }
  return writes;
}

}  // namespace nodetide::test
