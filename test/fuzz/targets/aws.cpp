#include "providers/aws/describe.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

void ini(std::string_view input) {
  for (const cloud::IniDialect dialect : {cloud::IniDialect::Plain, cloud::IniDialect::Quoted}) {
    for (const cloud::IniSection& section : cloud::parse_ini(input, "input", dialect)) {
      require(section.line >= 1 && !section.values.contains(""), "sections have a line, and keys a name");
    }
  }
}

// An Auto Scaling group in XML with its activities, or an EKS node group in JSON.
void aws_reply(std::string_view input) {
  static_cast<void>(aws::error_of({.status = 400, .body = std::string(input)}, "Call", "secret"));
  const std::optional<Document> document =
      input.starts_with('<') ? aws::parse_xml_document(input) : parse_json_document(input);
  if (!document) throw InputError("it is neither XML nor JSON");
  try {
    cloud::Description description;
    if (input.starts_with('<')) description = aws::describe_group(*document, {{"enabled", ""}});
    aws::declare(description, *document, {}, *document, "region");
    aws::read_activities(description, (*document)["Activities"], Time(1'893'456'000s));
    require(description.group.target >= 0 && description.group.declared.resources.pods >= 0, "no amount is negative");
  } catch (const CallError& error) {
    throw InputError(error.what());
  }
}

void aws_discovery(std::string_view input) {
  const Labels tags = aws::parse_discovery({std::string(input)});
  require(!tags.empty() && !tags.contains(""), "discovery never matches every group");
}

}  // namespace nodetide::fuzz
