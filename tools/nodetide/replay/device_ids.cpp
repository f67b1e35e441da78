#include "tools/nodetide/replay/device_ids.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "planning/devices/cel/lexer.hpp"

namespace nodetide::replaying {
namespace {

bool identifies_a_device(std::string_view attribute) {
  std::string name(attribute.substr(attribute.find('/') + 1));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  constexpr auto endings = std::to_array<std::string_view>({"uid", "serial", "serialnumber", "macaddress"});
  return name == "mac" || name == "ipv4" || name == "ipv6" ||
         std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// What may stand between an attribute and the strings that it is compared with.
bool continues_comparison(const cel::Token& token) {
  constexpr auto links = std::to_array<std::string_view>({"]", "==", "!=", "in", "[", ","});
  return token.kind == cel::TokenKind::String || std::ranges::count(links, token.text) > 0;
}

}  // namespace

std::string DeviceIds::alias_of(const std::string& value, bool identifies) {
  // A template has stand-ins of this form.
  if (identifies && !value.starts_with('~')) known_.insert(value);
  return known_.contains(value) && (identifies || aliases_.settled()) ? aliases_.label_value(value) : value;
}

void DeviceIds::rename(Device& device) {
  for (const auto& [name, attribute] : device.attributes) {
    if (attribute.kind == AttributeKind::String)
      device.attributes[name].text = alias_of(attribute.text, identifies_a_device(name));
  }
}

std::string DeviceIds::selector(const std::string& expression) {
  std::vector<cel::Token> tokens;
  try {
    tokens = cel::tokenize(expression);
  } catch (const cel::Refusal&) {
    // This is not understood either.
    return "#";
  }
  std::string result;
  std::size_t end = 0;
  bool compared = false;
  for (const cel::Token& token : tokens) {
    result.append(token.offset - end, ' ');
    end = token.offset + token.text.size();
    const bool is_string = token.kind == cel::TokenKind::String;
    const std::string alias = is_string ? alias_of(token.content, compared) : token.content;
    result += alias != token.content ? "'" + alias + "'" : std::string(token.text);
    compared = compared ? continues_comparison(token) : identifies_a_device(is_string ? token.content : token.text);
  }
  return result;
}

}  // namespace nodetide::replaying
