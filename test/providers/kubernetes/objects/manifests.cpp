#include "test/providers/kubernetes/objects/manifests.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "messages/codec/document.hpp"
#include "providers/kubernetes/decode.hpp"
#include "support/text/yaml.hpp"

namespace nodetide::test {
namespace {

Json members_of(std::string_view yaml) { return json_of(parse_yaml("{" + std::string(yaml) + "}", "test").at(0)); }

std::string dump_descending(const Json& json) {
  if (!json.is_structured()) return dump_json(json);
  std::vector<std::string> pieces;
  for (const auto& [key, value] : json.items()) {
    pieces.push_back((json.is_object() ? dump_json(key) + " : " : "") + dump_descending(value));
  }
  if (json.is_array()) return "[" + join(pieces, ", ") + "]";
  std::ranges::reverse(pieces);
  return "{ " + join(pieces, ",\n") + " }";
}

void expect_subset(const Json& actual, const Json& expected, const std::string& path) {
  if (actual.is_object() && expected.is_object()) {
    for (const auto& [key, value] : expected.items()) {
      expect_subset(actual.value(key, Json("absent")), value, join({path, key}, "."));
    }
  } else if (actual.is_array() && expected.is_array() && actual.size() == expected.size()) {
    for (std::size_t index = 0; index < actual.size(); ++index) expect_subset(actual[index], expected[index], path);
  } else {
    EXPECT_EQ(dump_json(actual), dump_json(expected)) << "at " << path;
  }
}

}  // namespace

std::string json_of(std::string_view yaml) { return dump_json(members_of(yaml)); }

void expect_fields(std::string_view json, std::string_view expected_yaml) {
  expect_subset(parse_json(json), members_of(expected_yaml), "");
}

void expect_decoded(Source source, const std::vector<DecodeCase>& cases) {
  for (const DecodeCase& entry : cases) {
    SCOPED_TRACE(entry.about);
    Json manifest = members_of(entry.manifest);
    manifest["metadata"].emplace("name", "x");
    const std::optional<Observed> observed = kubernetes::decode_object(source, dump_json(manifest));
    EXPECT_TRUE(observed == kubernetes::decode_object(source, dump_descending(manifest))) << "key order matters";
    Json record = observed ? parse_json(document_of(observed->object)).front() : Json{{"ignored", true}};
    if (observed && source == Source::Pods) record.update(Json(record["shape"]));
    expect_subset(record, members_of(entry.expected), "");
  }
}

}  // namespace nodetide::test
