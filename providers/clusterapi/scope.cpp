#include "providers/clusterapi/scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::clusterapi {
namespace {

constexpr std::string_view namespace_term = "namespace";
constexpr std::string_view cluster_term = "clusterName";

Labels parse_spec(std::string_view spec) {
  const auto refuse = [&](const std::string& why) {
    return InputError(fmt::format(
        "--node-group-auto-discovery={}: {}; write it as clusterapi:namespace=NAME,clusterName=NAME,LABEL=VALUE",
        excerpt(spec), why));
  };
  const auto colon = spec.find(':');
  if (colon == std::string_view::npos || trim(spec.substr(0, colon)) != "clusterapi") {
    throw refuse("it does not begin with \"clusterapi:\"");
  }
  Labels terms;
  for (const std::string_view item : split_list(spec.substr(colon + 1))) {
    const auto term = parse_label(item);
    if (!term) throw refuse(excerpt(item) + " is not a key=value pair");
    const auto& [key, value] = *term;
    if (terms.contains(key) && terms[key] != value) throw refuse(key + " has two values, which need a flag each");
    // An empty name, as a templating slip leaves it, must not widen the scope to everything.
    if ((key == namespace_term || key == cluster_term) && !is_dns_name(value, key == cluster_term)) {
      throw refuse(fmt::format("{} is not a valid {}", excerpt(value), key));
    }
    terms[key] = value;
  }
  return terms;
}

bool term_holds(const Labels::Entry& term, const Scalable& group) {
  if (term.first == namespace_term) return group.ref.name.namespace_name == term.second;
  if (term.first == cluster_term) return group.cluster_name == term.second;
  const std::string* value = group.labels.find(term.first);
  return value != nullptr && *value == term.second;
}

}  // namespace

Scope::Scope(const std::vector<std::string>& specs) {
  for (const std::string& spec : specs) specs_.push_back(parse_spec(spec));
  if (specs_.empty()) specs_.emplace_back();
  for (const Labels& terms : specs_) {
    const std::string* namespace_name = terms.find(namespace_term);
    namespaces_.insert(namespace_name != nullptr ? *namespace_name : "");
  }
  if (namespaces_.contains("")) namespaces_ = {""};
}

bool Scope::includes(const Scalable& group) const {
  return std::ranges::any_of(specs_, [&](const Labels& terms) {
    return std::ranges::all_of(terms, [&](const Labels::Entry& term) { return term_holds(term, group); });
  });
}

std::string Scope::watched_as(const std::string& namespace_name) const {
  return namespaces_.contains("") ? "" : namespace_name;
}

}  // namespace nodetide::clusterapi
