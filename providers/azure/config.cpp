#include "providers/azure/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "providers/cloud/oauth/bearer.hpp"
#include "support/environment.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::azure {
namespace {

struct AzureCloud {
  std::string_view name;
  std::string_view other_name;
  std::string_view endpoint;
  std::string_view authority;
};

constexpr auto realms = std::to_array<AzureCloud>({
    {"AzurePublicCloud", "AzureCloud", "https://management.azure.com", "https://login.microsoftonline.com"},
    {"AzureUSGovernment", "AzureUSGovernmentCloud", "https://management.usgovcloudapi.net",
     "https://login.microsoftonline.us"},
    {"AzureChinaCloud", "", "https://management.chinacloudapi.cn", "https://login.chinacloudapi.cn"},
});

// One value: its key in the file, and the variables that override it, of which the last wins.
class Setting {
 public:
  Setting(const Document& file, const char* key, std::initializer_list<const char*> variables)
      : origin_(fmt::format("{} in --cloud-config", key)), ways_(origin_) {
    for (const Document& member : file.children) {
      if (same(member.name, key)) text_ = trim(member.text);
    }
    for (const char* variable : variables) {
      ways_ += fmt::format(" or {}", variable);
      if (std::string value = environment_variable(variable); !value.empty()) {
        text_ = std::move(value);
        origin_ = variable;
      }
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::string required() const {
    if (text_.empty()) throw InputError(fmt::format("--cloud-provider=azure needs {}", ways_));
    return text_;
  }
  [[nodiscard]] bool on(bool otherwise = false) const {
    if (text_.empty()) return otherwise;
    if (same(text_, "true") || same(text_, "t") || text_ == "1") return true;
    if (same(text_, "false") || same(text_, "f") || text_ == "0") return false;
    throw refuse("write true or false");
  }
  [[nodiscard]] std::string url(std::string_view otherwise) const {
    return oauth::secure_url(text_.empty() ? otherwise : text_, origin_);
  }
  [[nodiscard]] InputError refuse(std::string_view fix) const {
    return InputError{fmt::format("{} is {}; {}", origin_, excerpt(text_), fix)};
  }

 private:
  std::string text_;
  std::string origin_;
  std::string ways_;
};

void read_realm(const Document& file, Config& config) {
  const Setting name(file, "cloud", {"ARM_CLOUD"});
  const auto* realm = std::ranges::find_if(realms, [&](const AzureCloud& each) {
    return name.text().empty() || same(each.name, name.text()) || same(each.other_name, name.text());
  });
  if (realm == realms.end()) throw name.refuse("write AzurePublicCloud, AzureUSGovernment or AzureChinaCloud");
  config.audience = std::string(realm->endpoint) + "/";
  config.endpoint = Setting(file, "resourceManagerEndpoint", {}).url(realm->endpoint);
  config.authority = oauth::secure_url(environment_variable("AZURE_AUTHORITY_HOST", std::string(realm->authority)),
                                       "AZURE_AUTHORITY_HOST");
  config.metadata = environment_variable("AZURE_POD_IDENTITY_AUTHORITY_HOST", "http://169.254.169.254");
  while (config.metadata.ends_with('/')) config.metadata.pop_back();
}

void read_login(const Document& file, Config& config) {
  const bool managed = Setting(file, "useManagedIdentityExtension", {"ARM_USE_MANAGED_IDENTITY_EXTENSION"}).on();
  const bool workload =
      Setting(file, "useFederatedWorkloadIdentityExtension", {"ARM_USE_FEDERATED_WORKLOAD_IDENTITY_EXTENSION"}).on() ||
      Setting(file, "useWorkloadIdentityExtension", {"ARM_USE_WORKLOAD_IDENTITY_EXTENSION"}).on();
  if (managed && workload) throw InputError("both managed identity and workload identity are turned on; choose one");
  const Setting token_file(file, "aadFederatedTokenFile", {"AZURE_FEDERATED_TOKEN_FILE"});
  const Setting secret(file, "aadClientSecret", {"ARM_CLIENT_SECRET"});
  config.certificate_file = Setting(file, "aadClientCertPath", {"ARM_CLIENT_CERT_PATH"}).text();
  if (workload || !token_file.text().empty()) {
    config.login = Login::WorkloadIdentity;
    config.token_file = token_file.required();
  } else if (managed) {
    config.login = Login::ManagedIdentity;
    config.identity = Setting(file, "userAssignedIdentityID", {"ARM_USER_ASSIGNED_IDENTITY_ID"}).text();
    return;
  } else if (!secret.text().empty()) {
    config.secret = secret.text();
  } else if (!config.certificate_file.empty()) {
    config.login = Login::Certificate;
    config.certificate_password = Setting(file, "aadClientCertPassword", {"ARM_CLIENT_CERT_PASSWORD"}).text();
  } else {
    throw InputError(
        "--cloud-provider=azure has no credentials; set AZURE_FEDERATED_TOKEN_FILE, "
        "ARM_USE_MANAGED_IDENTITY_EXTENSION, ARM_CLIENT_SECRET or ARM_CLIENT_CERT_PATH");
  }
  config.tenant = Setting(file, "tenantId", {"ARM_TENANT_ID", "AZURE_TENANT_ID"}).required();
  config.client = Setting(file, "aadClientId", {"ARM_CLIENT_ID", "AZURE_CLIENT_ID"}).required();
}

void add_spec(std::string_view spec, Discovery& discovery) {
  if (!spec.starts_with("label:")) throw InputError("for Azure, write label:TAG=VALUE");
  for (const std::string_view item : split_list(spec.substr(6))) {
    const std::size_t equals = item.find('=');
    const std::string key(trim(item.substr(0, equals)));
    const std::string value(equals == std::string_view::npos ? "" : trim(item.substr(equals + 1)));
    if (key.empty() || value.empty()) throw InputError(fmt::format("write {} as TAG=VALUE", excerpt(item)));
    if (key == "min" || key == "max") {
      const std::optional<int> size = parse_size(value);
      if (!size) throw InputError(fmt::format("{} must be a whole number from 0 to 1000000", key));
      (key == "min" ? discovery.min : discovery.max) = size;
    } else if (const std::string* known = discovery.tags.find(key); known != nullptr && *known != value) {
      throw InputError(fmt::format("tag {} cannot have two values, and all rules apply together; remove one", key));
    } else {
      discovery.tags[key] = value;
    }
  }
  if (discovery.min && discovery.max && *discovery.min > *discovery.max) throw InputError("max must be at least min");
}

}  // namespace

bool same(std::string_view left, std::string_view right) {
  return left.size() == right.size() && http::lower_case(left) == http::lower_case(right);
}

std::optional<int> parse_size(std::string_view text) {
  const std::int64_t size = parse_integer(trim(text)).value_or(-1);
  return size >= 0 && size <= 1'000'000 ? std::optional(static_cast<int>(size)) : std::nullopt;
}

Config make_config(const Document& file) {
  if (const Setting type(file, "vmType", {"ARM_VM_TYPE"}); !type.text().empty() && !same(type.text(), "vmss")) {
    throw type.refuse("only scale sets are supported, so write vmss");
  }
  Config config{
      .subscription = Setting(file, "subscriptionId", {"ARM_SUBSCRIPTION_ID"}).text(),
      .resource_group = Setting(file, "resourceGroup", {"ARM_RESOURCE_GROUP"}).required(),
      .cluster_name = Setting(file, "clusterName", {"CLUSTER_NAME"}).text(),
      .cluster_resource_group = Setting(file, "clusterResourceGroup", {"ARM_CLUSTER_RESOURCE_GROUP"}).text(),
      .force_delete = Setting(file, "enableForceDelete", {"AZURE_ENABLE_FORCE_DELETE"}).on(),
      .predict_labels =
          Setting(file, "enableLabelPredictionsOnTemplate", {"AZURE_ENABLE_LABEL_PREDICTIONS_ON_TEMPLATE"}).on(true)};
  read_realm(file, config);
  read_login(file, config);
  return config;
}

Discovery Discovery::parse(const std::vector<std::string>& specs) {
  Discovery discovery;
  for (const std::string& spec : specs) {
    try {
      add_spec(trim(spec), discovery);
    } catch (const InputError& error) {
      throw InputError(fmt::format("--node-group-auto-discovery={}: {}", excerpt(spec), error.what()));
    }
  }
  if (!specs.empty() && discovery.tags.empty()) {
    throw InputError("--node-group-auto-discovery would match every scale set; write label:TAG=VALUE");
  }
  return discovery;
}

}  // namespace nodetide::azure
