#pragma once

#include <algorithm>
#include <string>

#include "messages/codec/document.hpp"
#include "messages/codec/json.hpp"

// What the two kinds of answer have in common.
namespace nodetide::plan {

inline constexpr int report_version = 1;

// Text from the cluster must not inject terminal escapes or line breaks.
inline void add_line(std::string& report, std::string line) {
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, ' ');
  report += line + "\n";
}

template <class Answer>
std::string versioned_json(const Answer& answer) {
  Json report = parse_json(document_of(answer));
  report["version"] = report_version;
  return dump_json(report) + "\n";
}

}  // namespace nodetide::plan
