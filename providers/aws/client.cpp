#include "providers/aws/client.hpp"

#include <fmt/core.h>

namespace nodetide::aws {

http::Reply Client::send(const Endpoint& endpoint, const http::Request& request, std::string_view action,
                         const cloud::Caller& caller) {
  for (bool again = false;; again = true) {
    const Keys keys = keys_.get(caller);
    http::Request signed_request = request;
    sign(signed_request, keys, endpoint, caller.now());
    http::Reply reply = caller.send(std::move(signed_request), account_.route);
    if (reply.ok()) return reply;
    if (again || error_of(reply, action).failure() != CallFailure::Unreachable)
      throw error_of(reply, action, keys.token);
    // The next try has fresh keys, and the clock corrected by this reply's Date header.
    keys_.refused(keys);
  }
}

Document Client::autoscaling(const std::string& action, http::Query parameters, const cloud::Caller& caller) {
  const http::Request request = query_request(account_.autoscaling, action, "2011-01-01", std::move(parameters));
  return query_result(send(account_.autoscaling, request, action, caller), action);
}

Document Client::ec2(const std::string& action, http::Query parameters, const cloud::Caller& caller) {
  const http::Request request = query_request(account_.ec2, action, "2016-11-15", std::move(parameters));
  return query_result(send(account_.ec2, request, action, caller), action);
}

Document Client::describe_node_group(const std::string& cluster, const std::string& name, const cloud::Caller& caller) {
  const http::Request request{
      .url = fmt::format("{}/clusters/{}/node-groups/{}", account_.eks.url, http::escape(cluster), http::escape(name))};
  const std::string_view action = "DescribeNodegroup";
  return json_reply(send(account_.eks, request, action, caller).body, action).need("nodegroup");
}

std::vector<Document> Client::all(Service service, const std::string& action, const http::Query& parameters,
                                  std::string_view list, const cloud::Caller& caller) {
  std::vector<Document> items;
  cloud::each_page([&](const std::string& token) {
    http::Query paged = parameters;
    if (!token.empty()) paged.emplace_back("NextToken", token);
    const Document page = (this->*service)(action, std::move(paged), caller);
    const std::vector<Document>& more = page.need(list).children;
    items.insert(items.end(), more.begin(), more.end());
    return page["NextToken"].text + page["nextToken"].text;
  });
  return items;
}

}  // namespace nodetide::aws
