#include "providers/gce/kube_env.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "messages/model/text.hpp"
#include "support/text/encoding.hpp"
#include "support/text/field.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::gce {
namespace {

constexpr std::string_view resource_label_prefix = "clusterautoscaler-nodetemplate-resources.";

// The lines of the last top-level entry with this key. Generated files repeat keys, which strict YAML refuses.
std::string_view entry_lines(std::string_view text, const std::string& key) {
  const std::size_t found = text.rfind("\n" + key + ":");
  if (found != std::string_view::npos) text.remove_prefix(found + 1);
  if (!text.starts_with(key + ":")) return {};
  std::size_t end = text.find('\n');
  while (end != std::string_view::npos && end + 1 < text.size() && trim(text.substr(end + 1, 1)).empty()) {
    end = text.find('\n', end + 1);
  }
  return text.substr(0, end);
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool quoted = text.size() > 1 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::optional<Quantity> amount_of(std::string_view text) {
  const std::optional<Quantity> amount = Quantity::parse(text);
  return amount && *amount >= Quantity() ? amount : std::nullopt;
}

std::optional<Threshold> threshold_of(std::string_view text) {
  const bool percent = text.ends_with('%');
  const std::optional<Quantity> amount = amount_of(text.substr(0, text.size() - (percent ? 1 : 0)));
  if (!amount || (percent && amount->whole() > 100)) return std::nullopt;
  if (percent) return Threshold{.share = static_cast<double>(amount->milli()) / 100'000};
  return Threshold{.bytes = std::min(amount->whole(), Resources::largest_amount)};
}

class KubeEnvReader {
 public:
  explicit KubeEnvReader(std::string_view text) : text_(decode_text(text)) {
    if (text_.size() > largest_kube_env_bytes) {
      env_.notices.emplace_back("kube-env is longer than 256 KiB and is ignored");
      text_.clear();
    }
    variables_ = pairs("AUTOSCALER_ENV_VARS", entry("AUTOSCALER_ENV_VARS"), ';');
  }

  KubeEnv read(std::string_view kube_labels) && {
    read_resources("extended_resources", variable("extended_resources"), env_.extended);
    read_labels(kube_labels);
    read_taints();
    read_reservations();
    env_.os = variable("os");
    env_.distribution = variable("os_distribution");
    env_.architecture = variable("arch");
    read_disks();
    env_.options = pairs("autoscaling_options", variable("autoscaling_options"), ',');
    return std::move(env_);
  }

 private:
  void skip(std::string_view where, std::string_view part, std::string_view wanted) {
    env_.notices.push_back(
        fmt::format("{} in kube-env holds {}, which is ignored; write {}", where, excerpt(part), wanted));
  }

  std::string entry(const std::string& key) {
    try {
      const std::string_view lines = trim(text_).starts_with('{') ? std::string_view(text_) : entry_lines(text_, key);
      const std::vector<Field> roots = Field::parse(lines, "kube-env");
      if (roots.empty()) return {};
      const Field value = roots.front()[key];
      return value.is_text() ? value.lines() : value.text_or("");
    } catch (const InputError&) {
      env_.notices.push_back(fmt::format("{} in kube-env is ignored; write it as a YAML string", key));
      return {};
    }
  }

  // Of a name that is given twice, the first counts.
  Labels pairs(std::string_view where, std::string_view list, char separator) {
    Labels found;
    for (const std::string_view item : split_list(list, separator)) {
      const std::size_t equals = item.find('=');
      const std::string name(trim(item.substr(0, equals)));
      if (equals == std::string_view::npos) {
        skip(where, item, "name=value");
      } else if (!found.contains(name)) {
        found[name] = unquoted(item.substr(equals + 1));
      }
    }
    return found;
  }

  [[nodiscard]] std::string variable(std::string_view name) const {
    const std::string* value = variables_.find(name);
    return value != nullptr ? *value : "";
  }

  void read_resource(std::string_view where, std::string_view name, std::string_view text, Resources& resources) {
    if (const std::optional<Quantity> amount = amount_of(text); amount && is_qualified_name(name)) {
      resources.set(name, *amount);
    } else {
      skip(where, fmt::format("{}={}", name, text), "a resource and a quantity, such as example.com/foo=4");
    }
  }

  void read_resources(std::string_view where, std::string_view list, Resources& resources) {
    for (const auto& [name, text] : pairs(where, list, ',')) read_resource(where, name, text, resources);
  }

  void read_labels(std::string_view kube_labels) {
    std::string list = variables_.contains("node_labels") ? variable("node_labels") : entry("NODE_LABELS");
    if (trim(list).empty()) list = kube_labels;
    for (const std::string_view item : split_list(list)) {
      const auto label = parse_label(item);
      if (!label) {
        skip("node_labels", item, "key=value");
        continue;
      }
      env_.labels[label->first] = label->second;
      if (!label->first.starts_with(resource_label_prefix)) continue;
      read_resource("node_labels", label->first.substr(resource_label_prefix.size()), label->second, env_.extended);
    }
  }

  void read_taints() {
    const std::string list = variables_.contains("node_taints") ? variable("node_taints") : entry("NODE_TAINTS");
    for (const std::string_view item : split_list(list)) {
      if (const std::optional<Taint> taint = Taint::parse(item)) {
        std::erase_if(env_.taints, [&](const Taint& t) { return t.key == taint->key && t.effect == taint->effect; });
        env_.taints.push_back(*taint);
      } else {
        skip("node_taints", item, "key=value:Effect");
      }
    }
  }

  std::string kubelet_argument(std::string_view prefix) {
    std::string arguments = entry("KUBELET_TEST_ARGS");
    std::ranges::replace(arguments, '\n', ' ');
    for (const std::string_view argument : split_list(arguments, ' ')) {
      if (argument.starts_with(prefix)) return std::string(unquoted(argument.substr(prefix.size())));
    }
    return {};
  }

  void read_reservations() {
    const bool given = variables_.contains("kube_reserved");
    read_resources("kube_reserved", given ? variable("kube_reserved") : kubelet_argument("--kube-reserved="),
                   env_.reserved);
    for (const auto& [signal, text] : pairs("evictionHard", variable("evictionHard"), ',')) {
      const std::optional<Threshold> threshold = threshold_of(text);
      if (!threshold) {
        skip("evictionHard", text, "a quantity or a percentage");
      } else if (signal == "memory.available") {
        env_.memory_eviction = *threshold;
      } else if (signal == "nodefs.available") {
        env_.storage_eviction = *threshold;
      }
    }
  }

  void read_disks() {
    env_.boot_disk_holds_pods = variable("BLOCK_EPH_STORAGE_BOOT_DISK") != "true";
    const std::string text = variable("ephemeral_storage_local_ssd_count");
    if (text.empty()) return;
    if (const std::int64_t count = parse_integer(text).value_or(-1); count >= 0 && count <= 1000) {
      env_.local_ssds = static_cast<int>(count);
    } else {
      skip("ephemeral_storage_local_ssd_count", text, "a number of disks");
    }
  }

  std::string text_;
  KubeEnv env_;
  Labels variables_;
};

}  // namespace

std::int64_t Threshold::of(std::int64_t capacity) const {
  return bytes + static_cast<std::int64_t>(std::ceil(share * static_cast<double>(capacity)));
}

KubeEnv read_kube_env(std::string_view text, std::string_view kube_labels) {
  return KubeEnvReader(text).read(kube_labels);
}

}  // namespace nodetide::gce
