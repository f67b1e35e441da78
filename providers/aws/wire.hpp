#pragma once

#include "providers/aws/signer.hpp"
#include "providers/cloud/caller.hpp"
#include "support/http/url.hpp"
#include "support/text/document.hpp"

// How AWS's APIs spell requests, replies and errors.
namespace nodetide::aws {

// The root element. Empty if the text is malformed or past a limit of Document.
std::optional<Document> parse_xml_document(std::string_view text);

// A call of the Query protocol, not yet signed.
http::Request query_request(const Endpoint& endpoint, const std::string& action, std::string_view version,
                            http::Query parameters);
// What a 2xx reply to it holds. Throws CallError (Uncertain).
Document query_result(const http::Reply& reply, const std::string& action);

// For a reply other than 2xx. A server may quote a request's `secret`, which is taken out. The failure is Unreachable
// if the keys or the signature were refused.
cloud::ApiError error_of(const http::Reply& reply, std::string_view action, const std::string& secret = "");

// Runs a call that is not essential to describing a group, and returns its failure. Throttling is thrown instead, so
// that the caller backs off.
std::optional<CallError> failure_in(const std::function<void()>& call);

// The text of each child.
std::vector<std::string> texts_of(const Document& list);

}  // namespace nodetide::aws
