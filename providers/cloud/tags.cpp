#include "providers/cloud/tags.hpp"

#include <fmt/core.h>

#include "messages/model/text.hpp"
#include "providers/group_options.hpp"
#include "support/http/url.hpp"
#include "support/text/syntax.hpp"

namespace nodetide::cloud {
namespace {

std::string ignored_tag(const Tag& tag, std::string_view wanted) {
  return fmt::format("{} holds {} and is ignored; write {}", tag.origin, excerpt(tag.value), wanted);
}

}  // namespace

void take_option(const Tag& tag, GroupOptions& options, std::vector<std::string>& notices) {
  const std::string_view wanted =
      take_named_option(http::lower_case(trim(tag.key)), http::lower_case(trim(tag.value)), options);
  if (!wanted.empty()) notices.push_back(ignored_tag(tag, wanted));
}

void take_label(const Tag& tag, Labels& labels, std::vector<std::string>& notices) {
  if (const auto label = parse_label(tag.key + "=" + tag.value)) {
    labels[label->first] = label->second;
  } else {
    notices.push_back(ignored_tag(tag, "a key and a value that a node's label may have"));
  }
}

void take_taint(const Tag& tag, std::vector<Taint>& taints, std::vector<std::string>& notices) {
  const std::optional<Taint> taint = Taint::parse(tag.key + "=" + tag.value);
  if (!taint) {
    notices.push_back(ignored_tag(tag, "value:Effect, with NoSchedule, PreferNoSchedule or NoExecute"));
    return;
  }
  std::erase_if(taints, [&](const Taint& old) { return old.key == taint->key && old.effect == taint->effect; });
  taints.push_back(*taint);
}

void take_resource(const Tag& tag, Resources& resources, std::vector<std::string>& notices) {
  const std::optional<Quantity> amount = Quantity::parse(tag.value);
  if (amount && *amount >= Quantity() && is_qualified_name(trim(tag.key))) {
    resources.set(trim(tag.key), *amount);
  } else {
    notices.push_back(ignored_tag(tag, "a resource's name in its key, and a quantity such as 4, 500m or 16Gi"));
  }
}

}  // namespace nodetide::cloud
