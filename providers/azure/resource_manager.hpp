#pragma once

#include <functional>
#include <optional>
#include <string>

#include "providers/azure/resources.hpp"
#include "providers/cloud/oauth/bearer.hpp"

namespace nodetide::azure {

// A long-running operation.
struct Operation {
  // Below the endpoint, with its query. Empty if it cannot be followed.
  std::string address;
  // It answers 202 until it is over, where otherwise it has a status.
  bool by_location = false;
  // On `uptime`.
  Duration next_look{};
  bool over = false;
  std::optional<Fault> fault;
};

// The conventions of Azure Resource Manager. An address is a path with a query. Each call throws CallError.
class ResourceManager {
 public:
  ResourceManager(const std::string& endpoint, oauth::TokenSource tokens);

  Document get(const std::string& address, const cloud::Caller& caller);
  // Empty if Azure says that there is no such resource.
  std::optional<Document> find(const std::string& address, const cloud::Caller& caller);
  void each(const std::string& address, const cloud::Caller& caller, const std::function<void(const Document&)>& take);

  // `request.url` is an address. Also throws Refusal, for want of stock or quota.
  Operation start(http::Request request, const cloud::Caller& caller);
  // Looks at one that has an address.
  void follow(Operation& operation, const cloud::Caller& caller);

 private:
  http::Reply send(http::Request request, const cloud::Caller& caller);
  // Empty unless the URL is on the endpoint: our token goes nowhere else.
  [[nodiscard]] std::string address_of(std::string_view url) const;

  http::Url endpoint_;
  oauth::Bearer bearer_;
};

}  // namespace nodetide::azure
