#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/protocol/events.hpp"

namespace nodetide::test {

// Here and below, YAML is the members of a flow mapping, without its braces.
std::string json_of(std::string_view yaml);

// Fails the test unless the JSON has every field that the YAML has. Lists must match element by element.
void expect_fields(std::string_view json, std::string_view expected_yaml);

struct DecodeCase {
  std::string about;
  // The members of a manifest, in YAML. One with no metadata is called "x".
  std::string manifest;
  // Fields of the decoded record's JSON form; for a pod, of its shape too.
  std::string expected;
};

// Decodes each manifest with its keys in ascending and in descending order.
void expect_decoded(Source source, const std::vector<DecodeCase>& cases);

}  // namespace nodetide::test
