#include "providers/azure/resource_manager.hpp"

#include <fmt/core.h>

#include "providers/azure/config.hpp"
#include "providers/refusal.hpp"

namespace nodetide::azure {
namespace {

std::string port_of(const http::Url& url) {
  if (!url.port.empty()) return url.port;
  return url.scheme == "https" ? "443" : "80";
}

Fault fault_in(const http::Reply& reply) {
  return read_fault(parse_json_document(reply.body).value_or(Document{})["error"]);
}

void require_ok(const http::Reply& reply) {
  if (reply.ok()) return;
  const Fault fault = fault_in(reply);
  CallFailure failure = reply.failure();
  // Azure's 409 is a refusal, not a stale read: reading the group again would not help.
  if (failure == CallFailure::Conflict) failure = CallFailure::Rejected;
  if (reply.status == 412) failure = CallFailure::Conflict;
  if (reply.status == 408) failure = CallFailure::Uncertain;
  throw cloud::ApiError(failure, reply, fault.code, fmt::format("Azure answered {} {}", reply.status, fault.text));
}

Duration next_look(const http::Reply& reply) { return uptime() + reply.retry_after().value_or(0s); }

}  // namespace

ResourceManager::ResourceManager(const std::string& endpoint, oauth::TokenSource tokens)
    : endpoint_(http::parse_url(endpoint).value_or(http::Url{})), bearer_(std::move(tokens)) {}

std::string ResourceManager::address_of(std::string_view url) const {
  // Links to further pages repeat a filter with its spaces.
  std::string text;
  for (const char c : url) text += c == ' ' ? "%20" : std::string(1, c);
  const std::optional<http::Url> parts = http::parse_url(text);
  if (!parts || parts->scheme != endpoint_.scheme || parts->host != endpoint_.host ||
      port_of(*parts) != port_of(endpoint_)) {
    return {};
  }
  return parts->path + "?" + parts->query;
}

http::Reply ResourceManager::send(http::Request request, const cloud::Caller& caller) {
  request.url = endpoint_.origin() + request.url;
  return bearer_.send(caller, std::move(request));
}

Document ResourceManager::get(const std::string& address, const cloud::Caller& caller) {
  const http::Reply reply = send({.url = address}, caller);
  require_ok(reply);
  return json_reply(reply.body, "Azure's reply");
}

std::optional<Document> ResourceManager::find(const std::string& address, const cloud::Caller& caller) {
  try {
    return get(address, caller);
  } catch (const cloud::ApiError& error) {
    // A bare 404 may be a proxy's.
    if (error.status() != 404 || error.code().empty()) throw;
    return std::nullopt;
  }
}

void ResourceManager::each(const std::string& address, const cloud::Caller& caller,
                           const std::function<void(const Document&)>& take) {
  cloud::each_page([&](const std::string& token) {
    const Document page = get(token.empty() ? address : token, caller);
    for (const Document& item : page.need("value").children) take(item);
    const std::string& link = page["nextLink"].text;
    std::string next = address_of(link);
    if (next.empty() && !link.empty()) throw CallError(CallFailure::Uncertain, "a list goes on at another host");
    return next;
  });
}

Operation ResourceManager::start(http::Request request, const cloud::Caller& caller) {
  const http::Reply reply = send(std::move(request), caller);
  if (reply.status >= 400 && reply.status < 500 && reply.status != 429) {
    if (const Fault fault = fault_in(reply); fault.shortage)
      throw Refusal(Cause::OutOfCapacity, fault.text, Outcome::Failed);
  }
  require_ok(reply);
  const bool by_location = reply.header("azure-asyncoperation").empty();
  const std::string_view url = reply.header(by_location ? "location" : "azure-asyncoperation");
  return {.address = address_of(url),
          .by_location = by_location,
          .next_look = next_look(reply),
          .over = url.empty() && reply.status != 202};
}

void ResourceManager::follow(Operation& operation, const cloud::Caller& caller) {
  const http::Reply reply = send({.url = operation.address}, caller);
  operation.next_look = next_look(reply);
  if (operation.by_location && (reply.status == 400 || reply.status == 409)) {
    operation.over = true;
    operation.fault = fault_in(reply);
    return;
  }
  require_ok(reply);
  if (operation.by_location) {
    operation.over = reply.status != 202;
    return;
  }
  const Document body = json_reply(reply.body, "an operation");
  const std::string& status = body.need_text("status");
  if (same(status, "Failed") || same(status, "Canceled")) operation.fault = read_fault(body["error"]);
  operation.over = operation.fault || same(status, "Succeeded");
}

}  // namespace nodetide::azure
