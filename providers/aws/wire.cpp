#include "providers/aws/wire.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>

#include "messages/model/text.hpp"

namespace nodetide::aws {
namespace {

using cloud::Tree;

// The last two say that the group is busy and that nothing was done.
constexpr auto throttling_codes = std::to_array<std::string_view>(
    {"Throttling", "ThrottlingException", "ThrottledException", "RequestLimitExceeded", "RequestThrottled",
     "RequestThrottledException", "TooManyRequestsException", "EC2ThrottledException", "PriorRequestNotComplete",
     "ResourceContention", "ScalingActivityInProgress"});
constexpr auto key_codes = std::to_array<std::string_view>(
    {"ExpiredToken", "ExpiredTokenException", "RequestExpired", "InvalidClientTokenId", "AuthFailure",
     "UnrecognizedClientException", "SignatureDoesNotMatch", "InvalidSignatureException", "RequestTimeTooSkewed"});

bool fill(Tree& tree, const pugi::xml_node& element, std::size_t depth, std::size_t& budget) {
  if (depth > cloud::deepest_tree || budget-- == 0) return false;
  tree.name = element.name();
  tree.present = true;
  for (const pugi::xml_node& child : element.children()) {
    if (child.type() != pugi::node_element) {
      tree.text += child.value();
    } else if (!fill(tree.children.emplace_back(), child, depth + 1, budget)) {
      return false;
    }
  }
  return true;
}

CallFailure failure_of(const http::Reply& reply, std::string_view code) {
  if (std::ranges::count(throttling_codes, code) > 0) return CallFailure::Throttled;
  if (std::ranges::count(key_codes, code) > 0 && reply.status < 500) return CallFailure::Unreachable;
  if (code == "RequestTimeout" || reply.status == 408) return CallFailure::Uncertain;
  return reply.failure();
}

// The code and the message, from any of the three envelopes.
std::pair<std::string, std::string> complaint_in(const http::Reply& reply) {
  if (const std::optional<Tree> root = parse_xml_tree(reply.body)) {
    const Tree& error = (*root)["Errors"].present ? (*root)["Errors"]["Error"] : (*root)["Error"];
    return {error["Code"].text, error["Message"].text};
  }
  const Tree body = cloud::parse_json_tree(reply.body).value_or(Tree{});
  std::string_view code = reply.header("x-amzn-errortype");
  if (code.empty()) code = body["__type"].text;
  code = code.substr(0, code.find(':'));
  code.remove_prefix(code.find('#') + 1);
  return {std::string(code), body["message"].text + body["Message"].text};
}

}  // namespace

std::optional<Tree> parse_xml_tree(std::string_view text) {
  pugi::xml_document document;
  if (text.size() > cloud::largest_tree_bytes ||
      static_cast<std::size_t>(std::ranges::count(text, '<')) > 2 * cloud::most_tree_values ||
      document.load_buffer(text.data(), text.size()).status != pugi::status_ok) {
    return std::nullopt;
  }
  Tree root;
  std::size_t budget = cloud::most_tree_values;
  return fill(root, document.document_element(), 1, budget) ? std::optional(std::move(root)) : std::nullopt;
}

http::Request query_request(const Endpoint& endpoint, const std::string& action, std::string_view version,
                            http::Query parameters) {
  parameters.insert(parameters.begin(), {{"Action", action}, {"Version", std::string(version)}});
  return {.method = "POST",
          .url = endpoint.url + "/",
          .headers = {{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}},
          .body = http::format_query(parameters)};
}

Tree query_result(const http::Reply& reply, const std::string& action) {
  std::optional<Tree> root = parse_xml_tree(reply.body);
  if (!root || !root->name.starts_with(action)) {
    throw CallError(CallFailure::Uncertain, fmt::format("the reply to {} cannot be understood", action));
  }
  // EC2 has no such wrapper.
  const auto result = std::ranges::find(root->children, action + "Result", &Tree::name);
  return std::move(result != root->children.end() ? *result : *root);
}

cloud::ApiError error_of(const http::Reply& reply, std::string_view action, const std::string& secret) {
  auto [code, message] = complaint_in(reply);
  // What follows the first line is the request as the server saw it.
  message = message.substr(0, message.find('\n'));
  if (!secret.empty()) message = message.substr(0, message.find(secret));
  const CallFailure failure = failure_of(reply, code);
  const std::string text =
      fmt::format("{}: {}{}{}", action, code.empty() ? fmt::format("status {}", reply.status) : code,
                  message.empty() ? "" : ": ", message);
  return {failure, reply, std::move(code), text};
}

std::optional<CallError> failure_in(const std::function<void()>& call) {
  try {
    call();
  } catch (const cloud::ApiError& error) {
    if (error.failure() == CallFailure::Throttled) throw;
    // Without the server's own words, which may differ each time.
    const std::string_view text = error.what();
    return CallError(error.failure(), std::string(text.substr(0, text.find(':', text.find(':') + 1))));
  } catch (const CallError& error) {
    return CallError(error.failure(),
                     error.failure() == CallFailure::Unreachable ? "AWS is out of reach" : error.what());
  }
  return std::nullopt;
}

std::vector<std::string> texts_of(const Tree& list) {
  std::vector<std::string> texts;
  texts.reserve(list.children.size());
  for (const Tree& item : list.children) texts.push_back(item.text);
  return texts;
}

}  // namespace nodetide::aws
