#pragma once

#include <map>

#include "providers/aws/signer.hpp"
#include "providers/cloud/ini.hpp"

namespace nodetide::aws {

// The shared config and credentials files.
class Profiles {
 public:
  // Reads those that exist. Throws InputError.
  Profiles();

  // Null if there is none of this name.
  [[nodiscard]] const cloud::IniSection* find(const std::string& name) const;
  // The one that AWS_PROFILE names, or else the default one, which may be empty. Throws InputError.
  [[nodiscard]] cloud::IniSection chosen() const;

 private:
  std::map<std::string, cloud::IniSection> profiles_;
};

// Where the calls go.
struct Account {
  // From the environment, the shared files and --cloud-config, whose path may be empty. Throws InputError.
  explicit Account(const std::string& config_file);

  std::string region;
  Endpoint autoscaling;
  Endpoint ec2;
  Endpoint eks;
  Endpoint sts;
  http::Route route;
};

// Without any slash at its end. Throws InputError, naming `origin`, unless it is an http or https URL.
std::string checked_url(std::string url, std::string_view origin);

}  // namespace nodetide::aws
