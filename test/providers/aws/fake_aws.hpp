#pragma once

#include <forward_list>
#include <mutex>
#include <set>

#include "providers/cloud/api.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::test {

// A request's form, in which "Action" is also set for calls that have none: the last part of their path.
using Form = std::map<std::string, std::string>;

struct FakeInstance {
  std::string state = "InService";
  std::string zone;
  // XML: what it was launched from.
  std::string origin;
  bool stopped = false;
  bool healthy = true;
};

struct FakeGroup {
  int min = 0;
  int max = 5;
  int desired = 0;
  Labels tags = {{"enabled", "true"}};
  std::map<std::string, FakeInstance> instances;
  // XML: what it launches.
  std::string launches = "<LaunchTemplate><LaunchTemplateName>m9.xlarge</LaunchTemplateName></LaunchTemplate>";
  std::vector<std::string> zones = {"us-west-2-lax-1a"};
  std::set<std::string> suspended;
  std::string activities;
  std::string refresh = "Successful";
  bool sold_out = false;
  // Its instances come out of a warm pool, which it then fills again.
  bool warm_pool = false;
};

// Auto Scaling, EC2, EKS, STS and both local credential services, on one loopback port. For as long as it lives, every
// AWS variable of this process points at it or at nothing. A launch template or configuration is named after its type.
class FakeAws {
 public:
  struct State {
    std::map<std::string, FakeGroup> groups;
    std::string node_group;
    // Of every launch template. An alias, "resolve:ssm:...", stands for an arm64 image.
    std::string image = "ami-x86_64";
    std::set<std::string> valid_keys = {"GIVEN"};
    Duration key_lifetime = 1h;
    int issued = 0;
    int launched = 0;
    // May answer in the place of the server.
    std::function<std::optional<Answer>(Form&)> intercept;
    bool lose_next_reply = false;
    bool blank = false;
  };

  FakeAws();

  void edit(const std::function<void(State&)>& change);
  void edit(const std::string& group, const std::function<void(FakeGroup&)>& change);
  void set_variable(const char* name, const std::string& value) { variables_.emplace_front(name, value); }

  // It discovers the tag "enabled", unless the options name groups or other tags.
  [[nodiscard]] static std::unique_ptr<Provider> connect(cloud::Options options = {.scan_interval = 100ms});
  [[nodiscard]] std::string url() const { return server_.url(); }
  [[nodiscard]] std::vector<Received> calls(const std::string& action) const;

 private:
  Answer serve(const Received& request);

  std::mutex mutex_;
  State state_;
  std::forward_list<ScopedVariable> variables_;
  Server server_{[this](const Received& request) { return serve(request); }};
};

Form form_of(const Received& request);
std::string element(std::string_view name, std::string_view content);
Answer aws_error(int status, const std::string& code, const std::string& message = "");
std::string activity(std::string_view status, Time began, std::string_view what = "Launching a new EC2 instance.");

}  // namespace nodetide::test
