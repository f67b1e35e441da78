#include "test/differential/dice.hpp"

#include "messages/model/text.hpp"

namespace nodetide::test::generated {

Text quote(const std::string& word) { return '"' + word + '"'; }

Text object(std::initializer_list<std::pair<std::string, Text>> members) {
  std::vector<Text> present;
  for (const auto& [key, value] : members) {
    if (!value.empty()) present.push_back(quote(key) + ":" + value);
  }
  return "{" + join(present, ",") + "}";
}

Text array(const std::vector<Text>& elements) {
  std::vector<Text> present = elements;
  std::erase(present, Text());
  return present.empty() ? Text() : "[" + join(present, ",") + "]";
}

}  // namespace nodetide::test::generated
