#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/codec/json.hpp"
#include "providers/kubernetes/client.hpp"
#include "test/support/control_plane/process.hpp"

// Begins a test or SetUp that needs a control plane. Without its programs the test is skipped, but in CI it fails.
#define NODETIDE_REQUIRE_CONTROL_PLANE()                                                    \
  if (const std::string missing = ::nodetide::test::missing_programs(); !missing.empty()) { \
    if (::nodetide::test::running_in_ci()) FAIL() << missing;                               \
    GTEST_SKIP() << missing;                                                                \
  }                                                                                         \
  static_assert(true)

namespace nodetide::test {

// Says which programs are missing and how to get them. Empty if all are there.
std::string missing_programs();
bool running_in_ci();

// clang-format off
NODETIDE_ENUM(User,
  Admin,
  Autoscaler,      // Has the role of upstream's Helm chart, and no more.
  TemplateReader,  // That, and may read infrastructure templates.
  WorkloadOnly,    // The part of the role that is not about Cluster API.
  ManagementOnly); // The part that is.
// clang-format on

// etcd and kube-apiserver on loopback, until it is destroyed. No controller runs and no kubelet: nodes get no taints
// for their conditions, pods need no service account, and nothing is collected as garbage.
class ControlPlane {
 public:
  // Returns once the API server is ready. Throws with the end of its log if it does not start.
  explicit ControlPlane(std::vector<std::string> api_server_arguments = {});
  ~ControlPlane();

  // Kills the API server, and returns once another is ready on the same port and the same data.
  void restart_api_server();
  void start_scheduler(const std::vector<std::string>& more_arguments = {});

  // A scratch folder that goes with this object.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path; }
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string kubeconfig(User user) const;
  // As it is mounted in a pod: token, ca.crt and namespace.
  [[nodiscard]] std::string service_account_dir(User user) const;

  // Calls as the administrator, from any thread. A path may end in a query. Each throws CallError.
  Json get(const std::string& path);
  // Empty if it does not exist.
  std::optional<Json> find(const std::string& path);
  Json items(const std::string& path) { return get(path).at("items"); }
  Json create(const std::string& collection, const Json& object);
  Json merge(const std::string& path, const Json& patch);
  // Deletes an object or a whole collection with no grace period, if it exists.
  void remove(const std::string& path);

  // The writes that this user has sent, accepted or not, each as "VERB PATH STATUS".
  [[nodiscard]] std::vector<std::string> writes_by(User user) const;

 private:
  struct Folder {
    Folder();
    ~Folder();
    std::filesystem::path path;
  };

  void write_credentials();
  void start_servers();
  void start_api_server();
  bool is_ready();
  Json call(std::string method, const std::string& path, const Json& body);

  Folder folder_;
  std::vector<std::string> api_server_arguments_;
  int port_ = 0;
  std::string secret_;
  std::string etcd_url_;
  std::unique_ptr<Process> etcd_;
  std::unique_ptr<Process> api_server_;
  std::unique_ptr<Process> scheduler_;
  std::unique_ptr<kubernetes::Client> admin_;
};

}  // namespace nodetide::test
