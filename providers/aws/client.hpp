#pragma once

#include "providers/aws/credentials.hpp"
#include "providers/aws/wire.hpp"

namespace nodetide::aws {

// Signed calls. Safe from any thread. Each throws CallError, and is sent again only if its keys were refused.
class Client {
 public:
  // Contacts nothing. Throws InputError.
  explicit Client(const std::string& config_file) : account_(config_file), keys_(choose_key_source(account_)) {}

  [[nodiscard]] const std::string& region() const { return account_.region; }

  Document autoscaling(const std::string& action, http::Query parameters, const cloud::Caller& caller);
  Document ec2(const std::string& action, http::Query parameters, const cloud::Caller& caller);
  Document describe_node_group(const std::string& cluster, const std::string& name, const cloud::Caller& caller);

  // The items of `list` on every page of an Auto Scaling or EC2 call.
  using Service = Document (Client::*)(const std::string&, http::Query, const cloud::Caller&);
  std::vector<Document> all(Service service, const std::string& action, const http::Query& parameters,
                            std::string_view list, const cloud::Caller& caller);

 private:
  http::Reply send(const Endpoint& endpoint, const http::Request& request, std::string_view action,
                   const cloud::Caller& caller);

  const Account account_;
  cloud::Renewing<Keys> keys_;
};

}  // namespace nodetide::aws
