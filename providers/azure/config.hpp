#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/model/flat_map.hpp"
#include "support/text/document.hpp"

namespace nodetide::azure {

// Azure ignores case in names, ids, tags' names and the keys of azure.json.
bool same(std::string_view left, std::string_view right);

enum class Login : std::uint8_t { WorkloadIdentity, ManagedIdentity, Secret, Certificate };

struct Config {
  // URLs, without a final slash.
  std::string endpoint;
  std::string authority;
  std::string metadata;
  // Whom tokens are for.
  std::string audience;

  // If empty, the metadata service is asked.
  std::string subscription;
  std::string resource_group;
  // The AKS cluster, if it is given.
  std::string cluster_name;
  std::string cluster_resource_group;
  bool force_delete = false;
  bool predict_labels = true;

  Login login = Login::Secret;
  std::string tenant;
  std::string client;
  std::string secret;
  std::string certificate_file;
  std::string certificate_password;
  std::string token_file;
  // A client id or a resource id; empty for the machine's own identity.
  std::string identity;
};

// `file` is azure.json, which the environment overrides. Throws InputError.
Config make_config(const Document& file);

// Every --node-group-auto-discovery together: a scale set must have all of their tags.
struct Discovery {
  Labels tags;
  // For a scale set that lacks the tag of that name.
  std::optional<int> min;
  std::optional<int> max;

  // Throws InputError.
  static Discovery parse(const std::vector<std::string>& specs);
};

// A size from 0 to a million.
std::optional<int> parse_size(std::string_view text);

}  // namespace nodetide::azure
