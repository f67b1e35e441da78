#include "tools/nodetide/flags/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/model/text.hpp"
#include "tools/nodetide/flags/table.hpp"

namespace nodetide::flags {
namespace {

constexpr std::string_view markdown_preface = R"(# Flags

<!-- Generated from tools/nodetide/flags/table.cpp. The test flags.Help.TheManualIsCurrent says how to refresh it. -->

nodetide takes the flags of the Cluster Autoscaler ("upstream") in upstream's syntax. An unknown flag or a bad value
exits with status 2 and names the flag. Add `--validate` to check a command line without starting.

| Type | How to write it |
|---|---|
| any | `--name=value` or `--name value`. `_` in a name equals `-`. If a flag comes twice, the last wins. |
| bool | `--name`, `--name=true` or `--name=false`. `--name false` switches the flag on, with a warning. |
| int | Decimal, or with `0x`, `0o` or `0b`. A leading `0` means octal. |
| duration | `90s`, `1h30m`, `1.5h`, with the units `ns`, `us`, `ms`, `s`, `m` and `h`. At most 100 years. |
| repeated | Each use adds one value. |
| list | Each use adds comma-separated values. |
)";

std::string_view type_name(Type type) {
  constexpr std::array<std::string_view, 7> names{"bool", "int", "float", "duration", "string", "repeated", "list"};
  return names.at(static_cast<std::size_t>(type));
}

std::string meaning(const Flag& flag) {
  return flag.tier == Tier::Later ? fmt::format("Not supported yet: {}", flag.about) : std::string(flag.about);
}

// The words of the text, in indented lines that fit a terminal.
std::string wrapped(std::string_view text, std::size_t indent) {
  constexpr std::size_t width = 100;
  std::string lines;
  std::string line;
  for (const std::string_view word : split_list(text, ' ')) {
    if (!line.empty() && line.size() + 1 + word.size() > width) {
      lines += line + "\n";
      line.clear();
    }
    line.append(line.empty() ? indent : 1, ' ').append(word);
  }
  return lines + line + "\n";
}

std::string help_entry(const Flag& flag) {
  std::string head = fmt::format("  --{}", flag.name);
  if (flag.type != Type::Bool) head += fmt::format(" {}", type_name(flag.type));
  if (!flag.default_text.empty()) head += fmt::format(" (default {})", flag.default_text);
  std::string body = meaning(flag) + ".";
  if (!flag.difference.empty()) body += fmt::format(" Unlike upstream: {}.", flag.difference);
  return head + "\n" + wrapped(body, 6);
}

// Flags that do nothing need only be recognisable.
std::string help_names(const Section& section) {
  std::string names;
  for (const Flag& flag : section.flags) names += fmt::format("--{} ", flag.name);
  return wrapped(names, 2);
}

std::string markdown_row(const Flag& flag) {
  const std::string fallback = flag.default_text.empty() ? "" : "`" + flag.default_text + "`";
  const std::string difference =
      flag.difference.empty() ? "" : fmt::format(" **Unlike upstream:** {}.", flag.difference);
  return fmt::format("| `--{}` | {} | {} | {}.{} |\n", flag.name, type_name(flag.type), fallback, meaning(flag),
                     difference);
}

std::string titled(std::string_view title, std::string_view lines) {
  return lines.empty() ? "" : fmt::format("{}:\n{}\n", title, lines);
}

}  // namespace

std::string flags_help() {
  Options defaults;
  std::string help;
  for (const Section& section : flag_table(defaults)) {
    help += fmt::format("\n{}:\n", section.title);
    if (section.flags.front().tier != Tier::Core) {
      help += help_names(section);
      continue;
    }
    for (const Flag& flag : section.flags) help += help_entry(flag);
  }
  return help;
}

std::string flags_markdown() {
  Options defaults;
  std::string page{markdown_preface};
  for (const Section& section : flag_table(defaults)) {
    page += fmt::format("\n## {}\n\n| Flag | Type | Default | Meaning |\n|---|---|---|---|\n", section.title);
    for (const Flag& flag : section.flags) page += markdown_row(flag);
  }
  return page;
}

std::string flags_review(const Options& options) {
  std::string warnings;
  for (const std::string& warning : options.warnings) warnings += fmt::format("  {}\n", warning);

  Options defaults;
  std::string in_vain;
  std::string differences;
  for (const Section& section : flag_table(defaults)) {
    for (const Flag& flag : section.flags) {
      if (std::ranges::find(options.inert, flag.name) != options.inert.end()) {
        in_vain += fmt::format("  --{}\n{}", flag.name, wrapped(meaning(flag) + ".", 6));
      }
      if (flag.difference.empty()) continue;
      differences += fmt::format("  --{}\n{}", flag.name, wrapped(std::string(flag.difference) + ".", 6));
    }
  }
  return titled("Warnings", warnings) + titled("Given, but inert (accepted without effect)", in_vain) +
         titled("Where nodetide differs from upstream", differences);
}

}  // namespace nodetide::flags
