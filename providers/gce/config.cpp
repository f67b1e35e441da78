#include "providers/gce/config.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "providers/cloud/ini.hpp"
#include "providers/cloud/oauth/bearer.hpp"
#include "providers/gce/names.hpp"
#include "support/text/file.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::gce {
namespace {

std::string checked_name(std::string_view text, std::string_view origin) {
  if (text.empty() || is_name(text)) return std::string(text);
  throw InputError(
      fmt::format("{} is {}; write a name of lower-case letters, digits and dashes", origin, excerpt(text)));
}

int size_of(std::string_view key, std::string_view text) {
  const std::int64_t size = parse_integer(text).value_or(-1);
  if (size < 0 || size > 1'000'000) throw InputError(fmt::format("{} must be a whole number from 0 to 1000000", key));
  return static_cast<int>(size);
}

void agree(std::string& known, std::string_view key, std::string_view text) {
  if (!known.empty() && known != text)
    throw InputError(fmt::format("{} is {} in another rule; name one cluster", key, known));
  known = checked_name(text, key);
}

RE2 pattern_of(const Rule& rule) { return {"(?:" + rule.name_prefix + ").+", RE2::Quiet}; }

bool has_prefix(const Rule& rule, const std::string& name) {
  if (is_name(rule.name_prefix + "a") && rule.name_prefix.find('.') == std::string::npos) {
    return name.size() > rule.name_prefix.size() && name.starts_with(rule.name_prefix);
  }
  return RE2::FullMatch(name, pattern_of(rule));
}

bool has_labels(const Rule& rule, const InstanceTemplate& from) {
  return std::ranges::all_of(rule.labels, [&](const Labels::Entry& wanted) {
    const std::string* value = from.env.labels.find(wanted.first);
    if (value == nullptr) value = from.labels.find(wanted.first);
    return value != nullptr && *value == wanted.second;
  });
}

}  // namespace

Config parse_config(std::string_view text, const std::string& origin) {
  Labels values;
  for (const cloud::IniSection& section : cloud::parse_ini(text, origin, cloud::IniDialect::Quoted)) {
    if (section.name != "global") continue;
    for (const auto& [key, value] : section.values) values[key] = value;
  }
  Config config{.project = checked_name(values["project-id"], origin + ": project-id"),
                .zone = checked_name(values["local-zone"], origin + ": local-zone"),
                .token_body = values["token-body"]};
  // Installers write "nil" for none.
  if (const std::string url = values["token-url"]; !url.empty() && url != "nil") {
    config.token_url = oauth::secure_url(url, origin + ": token-url");
  }
  if (const std::string url = values["api-endpoint"]; !url.empty()) {
    config.endpoint = oauth::secure_url(url, origin + ": api-endpoint");
    if (config.endpoint.ends_with("/projects")) config.endpoint.erase(config.endpoint.rfind('/'));
  }
  if (const std::string url = values["container-api-endpoint"]; !url.empty()) {
    config.container_endpoint = oauth::secure_url(url, origin + ": container-api-endpoint");
    if (config.container_endpoint.ends_with("/v1"))
      config.container_endpoint.erase(config.container_endpoint.rfind('/'));
  } else if (config.endpoint != Config().endpoint) {
    // Tokens that are meant for another endpoint must not go to the public one.
    config.container_endpoint.clear();
  }
  return config;
}

Config read_config(const std::string& path) {
  return path.empty() ? Config{} : parse_config(read_file(path, cloud::largest_ini_bytes), path);
}

Discovery::Discovery(const std::vector<std::string>& specs) {
  for (const std::string& spec : specs) {
    try {
      add(trim(spec));
    } catch (const InputError& error) {
      throw InputError(fmt::format("--node-group-auto-discovery={}: {}", excerpt(spec), error.what()));
    }
  }
}

void Discovery::add(std::string_view spec) {
  if (!spec.starts_with("mig:")) throw InputError("for GCE, write mig:clusterName=NAME,min=0,max=10");
  Rule rule;
  bool names_cluster = false;
  for (const std::string_view item : split_list(spec.substr(4))) {
    const std::size_t equals = item.find('=');
    const std::string_view key = trim(item.substr(0, equals));
    const std::string_view value = equals == std::string_view::npos ? "" : trim(item.substr(equals + 1));
    const auto label = key.starts_with("label.") ? parse_label(item.substr(6)) : std::nullopt;
    if (label) {
      rule.labels[label->first] = label->second;
    } else if (value.empty()) {
      throw InputError(fmt::format("{} has no value; write key=value", excerpt(key)));
    } else if (key == "namePrefix") {
      rule.name_prefix = value;
    } else if (key == "clusterName") {
      agree(cluster_.name, key, value);
      names_cluster = true;
    } else if (key == "clusterLocation") {
      agree(cluster_.location, key, value);
    } else if (key == "min" || key == "max") {
      (key == "min" ? rule.min : rule.max) = size_of(key, value);
    } else {
      throw InputError(
          fmt::format("{} is not understood; use namePrefix, clusterName, clusterLocation, "
                      "label.KEY=VALUE, min and max",
                      excerpt(item)));
    }
  }
  if (rule.name_prefix.empty() && rule.labels.empty() && !names_cluster) {
    throw InputError("this would match every group; add namePrefix, clusterName or label.KEY=VALUE");
  }
  if (!pattern_of(rule).ok()) throw InputError("namePrefix is no RE2 pattern; write the start of the groups' names");
  if (rule.max < std::max(rule.min, 1)) throw InputError("give max, of at least 1 and no less than min");
  rules_.push_back(std::move(rule));
}

bool Discovery::may_match(const std::string& name) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) { return has_prefix(rule, name); });
}

const Rule* Discovery::match(const std::string& name, const InstanceTemplate& from) const {
  if (differ(cluster_, from.cluster) || (!cluster_.name.empty() && from.cluster.name.empty())) return nullptr;
  const auto found =
      std::ranges::find_if(rules_, [&](const Rule& rule) { return has_prefix(rule, name) && has_labels(rule, from); });
  return found != rules_.end() ? &*found : nullptr;
}

bool differ(const ClusterName& left, const ClusterName& right) {
  const auto clash = [](const std::string& a, const std::string& b) { return !a.empty() && !b.empty() && a != b; };
  return clash(left.name, right.name) || clash(left.location, right.location);
}

}  // namespace nodetide::gce
