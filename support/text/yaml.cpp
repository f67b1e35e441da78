#include "support/text/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "support/text/json_text.hpp"

namespace nodetide {
namespace {

constexpr std::size_t bytes_per_value = 64;
// Every value's JSON pointer repeats its parents' keys, so long keys could multiply the input.
constexpr std::size_t most_pointer_bytes = std::size_t{64} << 20U;

[[noreturn]] void refuse_yaml(const YAML::Mark& mark, const std::string& cause) {
  throw YAML::ParserException(mark, cause);
}

std::string too_deep() { return fmt::format("nested more than {} levels deep", deepest_yaml_nesting); }

std::optional<std::int64_t> yaml_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int base = text.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, radix] : {std::pair{"0x", 16}, std::pair{"0o", 8}, std::pair{"0b", 2}}) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(2);
    base = radix;
    break;
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end() || text.starts_with('-')) return std::nullopt;
  return negative ? -value : value;
}

// YAML 1.1, which kubectl reads.
Json plain_scalar(const std::string& text) {
  const auto among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, text) != words.end();
  };
  if (among({"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"})) return true;
  if (among({"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"})) return false;
  if (text.find_first_of("+-.0123456789") != 0) return text;
  std::string digits = text;
  std::erase(digits, '_');
  if (const auto integer = yaml_integer(digits)) return *integer;
  if (digits.starts_with("+-")) return text;
  const std::string_view decimal = std::string_view(digits).substr(digits.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(decimal.begin(), decimal.end(), number);
  if (error == std::errc{} && end == decimal.end() && std::isfinite(number)) return number;
  return text;
}

std::string pointer_step(std::string_view key) {
  std::string step = "/";
  for (const char c : key) {
    if (c == '~' || c == '/') {
      step += c == '~' ? "~0" : "~1";
    } else {
      step += c;
    }
  }
  return step;
}

// Builds documents from parser events, so that limits apply before anything is expanded.
class DocumentBuilder final : public YAML::EventHandler {
 public:
  explicit DocumentBuilder(Scalars scalars) : scalars_(scalars) {}

  std::vector<YamlDocument> take() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp yields empty documents without end.
    if (mark.pos == document_start_) refuse_yaml(mark, "unexpected character");
    document_start_ = mark.pos;
    documents_.emplace_back();
    anchors_.clear();
  }
  void OnDocumentEnd() override {
    if (documents_.back().value.is_null()) documents_.pop_back();
  }
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    locate(mark);
    finish({}, anchor, mark);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool plain = tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    const bool typed = plain && !wants_key() && scalars_ == Scalars::Typed;
    Subtree scalar{typed ? plain_scalar(text) : Json(text), 1 + (text.size() / bytes_per_value)};
    if (wants_key()) open_.back().merging = plain && text == "<<";
    locate(mark);
    finish(std::move(scalar), anchor, mark);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse_yaml(mark, "an alias is used inside its own anchor");
    if (open_.size() + found->second.depth > deepest_yaml_nesting) refuse_yaml(mark, too_deep());
    charge_copy(found->second, mark);
    locate(mark);
    finish(found->second, YAML::NullAnchor, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Json::array(), anchor, mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Json::object(), anchor, mark);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Subtree {
    Json value;
    std::size_t weight = 1;
    std::size_t depth = 0;
  };
  struct Collection {
    Subtree tree;
    YAML::anchor_t anchor = YAML::NullAnchor;
    YAML::Mark mark;
    std::string pointer;
    std::optional<std::string> key;
    int key_line = 0;
    bool merging = false;
    std::vector<Json> merged;
  };

  [[nodiscard]] bool wants_key() const {
    return !open_.empty() && open_.back().tree.value.is_object() && !open_.back().key;
  }

  // Notes the line of the value that begins here, and returns its pointer. A member has its key's line.
  std::string locate(const YAML::Mark& mark) {
    if (wants_key()) return {};
    std::string pointer;
    int line = mark.line;
    if (!open_.empty()) {
      const Collection& parent = open_.back();
      pointer = parent.pointer + pointer_step(parent.key.value_or(std::to_string(parent.tree.value.size())));
      if (parent.key) line = parent.key_line;
    }
    pointer_bytes_ += pointer.size() + bytes_per_value;
    if (pointer_bytes_ > most_pointer_bytes) refuse_yaml(mark, "too many values, or keys that are too long");
    documents_.back().lines[pointer] = line + 1;
    return pointer;
  }

  void charge_copy(const Subtree& tree, const YAML::Mark& mark) {
    copied_ += tree.weight;
    if (copied_ > most_yaml_alias_values) {
      refuse_yaml(mark, fmt::format("aliases expand to more than {} values", most_yaml_alias_values));
    }
  }

  void open(Json empty, YAML::anchor_t anchor, const YAML::Mark& mark) {
    if (open_.size() == deepest_yaml_nesting) refuse_yaml(mark, too_deep());
    std::string pointer = locate(mark);
    open_.push_back({.tree = {std::move(empty), 1, 1}, .anchor = anchor, .mark = mark, .pointer = std::move(pointer)});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (Json& source : done.merged) {
      if (!source.is_object()) refuse_yaml(done.mark, "only mappings can be merged with <<");
      for (auto& [key, value] : source.get_ref<Json::object_t&>()) done.tree.value.emplace(key, std::move(value));
    }
    finish(std::move(done.tree), done.anchor, done.mark);
  }

  void finish(Subtree tree, YAML::anchor_t anchor, const YAML::Mark& mark) {
    if (anchor != YAML::NullAnchor) {
      charge_copy(tree, mark);
      anchors_[anchor] = tree;
    }
    if (open_.empty()) {
      documents_.back().value = std::move(tree.value);
      return;
    }
    Collection& parent = open_.back();
    parent.tree.weight += tree.weight;
    parent.tree.depth = std::max(parent.tree.depth, tree.depth + 1);
    if (parent.tree.value.is_array()) {
      parent.tree.value.push_back(std::move(tree.value));
    } else if (auto key = std::exchange(parent.key, std::nullopt)) {
      add_member(parent, *key, std::move(tree.value));
    } else {
      set_key(parent, tree.value, mark);
    }
  }

  static void set_key(Collection& mapping, const Json& key, const YAML::Mark& mark) {
    if (key.is_structured() || key.is_null()) refuse_yaml(mark, "a key must be a word or a number; try quoting it");
    std::string name = key.is_string() ? key.get<std::string>() : key.dump();
    if (mapping.tree.value.contains(name)) {
      refuse_yaml(mark, fmt::format("the key {} appears twice; remove one", json_quote(name)));
    }
    mapping.key = std::move(name);
    mapping.key_line = mark.line;
  }

  static void add_member(Collection& mapping, const std::string& key, Json value) {
    if (!std::exchange(mapping.merging, false)) {
      mapping.tree.value[key] = std::move(value);
    } else if (value.is_array()) {
      for (Json& source : value) mapping.merged.push_back(std::move(source));
    } else {
      mapping.merged.push_back(std::move(value));
    }
  }

  Scalars scalars_;
  std::vector<YamlDocument> documents_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  std::size_t copied_ = 0;
  std::size_t pointer_bytes_ = 0;
  int document_start_ = -1;
};

// yaml-cpp scans a run of open brackets to its end before it reports the first. The margin allows for quoted ones.
void refuse_bracket_runs(std::string_view text) {
  constexpr std::size_t most_open = deepest_yaml_nesting * 64;
  YAML::Mark mark;
  std::size_t open = 0;
  for (const char c : text) {
    if (c == '\n') ++mark.line;
    if ((c == ']' || c == '}') && open > 0) --open;
    if ((c == '[' || c == '{') && ++open > most_open) refuse_yaml(mark, too_deep());
  }
}

// If the last line is blank, yaml-cpp lets a quote that is never closed swallow the rest. A final comment exposes it.
std::string with_final_comment(std::string_view text) {
  using namespace std::string_view_literals;
  const std::string_view unindented = text.substr(0, text.find_last_not_of(" \t") + 1);
  if (text.ends_with("\0\n"sv)) return std::string(text).append("\0#"sv);
  if (text.ends_with("\n\0"sv)) return std::string(text).append("#\0"sv);
  return unindented.ends_with('\n') ? std::string(unindented) + "#" : std::string(text);
}

// YAML lets a lone CR end a line, but yaml-cpp would let a comment run on past it. UTF-16 is left as it is.
std::string with_line_feeds(std::string_view text) {
  std::string mended(text);
  if (text.find('\0') != std::string_view::npos) return mended;
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (!text.substr(at).starts_with("\r\n")) mended[at] = '\n';
  }
  return mended;
}

// The parser's own words do not name these causes, two of which cannot be seen. It may notice them a line late.
std::string likely_cause(std::string_view text, int error_line) {
  for (int line = 0; line <= error_line && !text.empty(); ++line) {
    const std::string_view content = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), content.size() + 1));
    if (line + 1 < error_line) continue;
    if (content.substr(0, content.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      return fmt::format("; line {} is indented with a tab, so use spaces", line + 1);
    }
    if (content.find("\xC2\xA0") != std::string_view::npos) {
      return fmt::format("; line {} has a no-break space, so type a plain one", line + 1);
    }
    if (content.starts_with("```")) return "; remove the Markdown fence";
  }
  return {};
}

}  // namespace

int YamlDocument::line_of(std::string pointer) const {
  while (true) {
    if (const auto found = lines.find(pointer); found != lines.end()) return found->second;
    const std::size_t last_step = pointer.rfind('/');
    if (last_step == std::string::npos) return 1;
    pointer.resize(last_step);
  }
}

std::vector<YamlDocument> parse_yaml(std::string_view text, std::string_view origin, Scalars scalars) {
  if (text.size() > largest_yaml_bytes) {
    throw InputError(fmt::format("{} is larger than the limit of {} MiB", origin, largest_yaml_bytes >> 20U));
  }
  const std::string lines = with_line_feeds(text);
  try {
    refuse_bracket_runs(lines);
    std::istringstream stream(with_final_comment(lines));
    YAML::Parser parser(stream);
    DocumentBuilder builder(scalars);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.take();
  } catch (const YAML::Exception& error) {
    // JSON may escape a character as two surrogates, which yaml-cpp refuses.
    if (error.msg.starts_with("invalid unicode") && Json::accept(text)) return {YamlDocument{parse_json(text)}};
    throw InputError(fmt::format("{}, line {}: {}{}", origin, std::max(error.mark.line, 0) + 1, error.msg,
                                 likely_cause(lines, error.mark.line)));
  }
}

}  // namespace nodetide
