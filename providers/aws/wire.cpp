#include "providers/aws/wire.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>

#include "messages/model/text.hpp"

namespace nodetide::aws {
namespace {

// The last two say that the group is busy and that nothing was done.
constexpr auto throttling_codes = std::to_array<std::string_view>(
    {"Throttling", "ThrottlingException", "ThrottledException", "RequestLimitExceeded", "RequestThrottled",
     "RequestThrottledException", "TooManyRequestsException", "EC2ThrottledException", "PriorRequestNotComplete",
     "ResourceContention", "ScalingActivityInProgress"});
constexpr auto key_codes = std::to_array<std::string_view>(
    {"ExpiredToken", "ExpiredTokenException", "RequestExpired", "InvalidClientTokenId", "AuthFailure",
     "UnrecognizedClientException", "SignatureDoesNotMatch", "InvalidSignatureException", "RequestTimeTooSkewed"});

bool fill(Document& document, const pugi::xml_node& element, std::size_t depth, std::size_t& budget) {
  if (depth > deepest_document || budget-- == 0) return false;
  document.name = element.name();
  for (const pugi::xml_node& child : element.children()) {
    if (child.type() != pugi::node_element) {
      document.text += child.value();
    } else if (!fill(document.children.emplace_back(), child, depth + 1, budget)) {
      return false;
    }
  }
  document.kind = document.children.empty() ? Document::Kind::Text : Document::Kind::Map;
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
  if (const std::optional<Document> root = parse_xml_document(reply.body)) {
    const Document& error = (*root)["Errors"].present() ? (*root)["Errors"]["Error"] : (*root)["Error"];
    return {error["Code"].text, error["Message"].text};
  }
  const Document body = parse_json_document(reply.body).value_or(Document{});
  std::string_view code = reply.header("x-amzn-errortype");
  if (code.empty()) code = body["__type"].text;
  code = code.substr(0, code.find(':'));
  code.remove_prefix(code.find('#') + 1);
  return {std::string(code), body["message"].text + body["Message"].text};
}

}  // namespace

std::optional<Document> parse_xml_document(std::string_view text) {
  pugi::xml_document xml;
  if (text.size() > largest_document_bytes ||
      static_cast<std::size_t>(std::ranges::count(text, '<')) > 2 * most_document_values ||
      xml.load_buffer(text.data(), text.size()).status != pugi::status_ok) {
    return std::nullopt;
  }
  Document root;
  std::size_t budget = most_document_values;
  return fill(root, xml.document_element(), 1, budget) ? std::optional(std::move(root)) : std::nullopt;
}

http::Request query_request(const Endpoint& endpoint, const std::string& action, std::string_view version,
                            http::Query parameters) {
  parameters.insert(parameters.begin(), {{"Action", action}, {"Version", std::string(version)}});
  return {.method = "POST",
          .url = endpoint.url + "/",
          .headers = {{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8"}},
          .body = http::format_query(parameters)};
}

Document query_result(const http::Reply& reply, const std::string& action) {
  std::optional<Document> root = parse_xml_document(reply.body);
  if (!root || !root->name.starts_with(action)) {
    throw CallError(CallFailure::Uncertain, fmt::format("the reply to {} cannot be understood", action));
  }
  // EC2 has no such wrapper.
  const auto result = std::ranges::find(root->children, action + "Result", &Document::name);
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
    // Leaves out the server's message, which may differ each time.
    const std::string_view text = error.what();
    return CallError(error.failure(), std::string(text.substr(0, text.find(':', text.find(':') + 1))));
  } catch (const CallError& error) {
    return CallError(error.failure(),
                     error.failure() == CallFailure::Unreachable ? "AWS is out of reach" : error.what());
  }
  return std::nullopt;
}

std::vector<std::string> texts_of(const Document& list) {
  std::vector<std::string> texts;
  texts.reserve(list.children.size());
  for (const Document& item : list.children) texts.push_back(item.text);
  return texts;
}

}  // namespace nodetide::aws
