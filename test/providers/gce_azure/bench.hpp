#pragma once

#include <gmock/gmock.h>

#include <map>

#include "messages/model/text.hpp"
#include "providers/refusal.hpp"
#include "support/text/document.hpp"
#include "test/support/loopback_clouds/loopback_cloud.hpp"

namespace nodetide::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

// The message of the InputError that the call throws.
inline std::string complaint_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no complaint";
}

inline std::string refusal_of(const std::function<void()>& call) {
  try {
    return failure_of(call);
  } catch (const Refusal& refusal) {
    return std::string(name_of(refusal.result().reason.cause)) + ": " + refusal.what();
  }
}

inline Document parsed_reply(std::string_view json) { return json_reply(json, "the test's JSON"); }

inline std::string label_of(const Labels& labels, std::string_view key) {
  const std::string* value = labels.find(key);
  return value != nullptr ? *value : "(none)";
}

// One cloud's calls, against its loopback server.
struct Bench {
  explicit Bench(Vendor vendor) : sky(vendor) {}

  cloud::Api& api() {
    if (!made) made = sky.make_api(options, variables);
    return *made;
  }
  cloud::Description read(const std::string& pool = "pool") {
    std::optional<cloud::Description> found = api().read(sky.id_of(sky.pool(pool)), caller);
    if (!found) throw std::runtime_error("there is no " + pool);
    return std::move(*found);
  }
  GroupReading reading(const std::string& pool = "pool") {
    cloud::Description description = read(pool);
    return {.group = std::move(description.group), .revision = description.revision};
  }
  void resize(int target) { api().resize(reading(), target, caller); }
  // The groups that a listing leads to.
  std::map<GroupId, Group> managed() {
    std::map<GroupId, Group> groups;
    for (const cloud::Listed& listed : api().list(caller)) {
      cloud::Description description = listed.describe(caller);
      if (description.matches) groups[listed.id] = std::move(description.group);
    }
    return groups;
  }
  // Answers for the cloud where the request's target holds the text.
  void override_answer(const std::string& text, const Answer& answer) {
    sky.meddle([=](const Received& request, const std::function<Answer()>& serve) {
      return request.target.find(text) != std::string::npos ? answer : serve();
    });
  }
  // Operations wait until `finish_jobs`.
  void hold_jobs() {
    sky.change([](CloudState& state) { state.latency = for_ever; });
  }
  void finish_jobs() {
    sky.change([](CloudState& state) {
      state.latency = 0s;
      for (Job& job : state.jobs) job.due = {};
    });
  }

  LoopbackCloud sky;
  cloud::Options options = sky.options();
  Labels variables;
  cloud::Line line;
  cloud::Caller caller{line, {}};
  std::unique_ptr<cloud::Api> made;
};

}  // namespace nodetide::test
