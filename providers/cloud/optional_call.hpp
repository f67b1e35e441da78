#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "providers/cloud/caller.hpp"

namespace nodetide::cloud {

// A call beyond the permissions that upstream needs. Where it is denied or unsupported, that is logged once and only
// its own check is off. It is tried again now and then, so that granting the permission needs no restart.
class OptionalCall {
 public:
  // The call's name, such as "autoscaling:DescribeInstanceRefreshes", and a sentence on what is lost without it.
  OptionalCall(std::string name, std::string loss) : name_(std::move(name)), loss_(std::move(loss)) {}

  // False if the call is off for this subject, such as a group; permissions may differ between subjects. A passing
  // failure is thrown, since then the answer is in doubt. A status of 500 or an endpoint out of reach counts as
  // "unsupported" only while the call has never worked.
  bool attempt(const std::string& subject, const std::function<void()>& call);

 private:
  void turn_off(const std::string& subject, Duration length, const CallError& why);

  const std::string name_;
  const std::string loss_;
  std::mutex mutex_;
  std::map<std::string, Duration> off_until_;
  bool worked_ = false;
  bool warned_ = false;
};

}  // namespace nodetide::cloud
