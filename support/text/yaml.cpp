#include "support/text/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

#include "messages/model/sorting.hpp"
#include "support/text/encoding.hpp"
#include "support/text/json_text.hpp"

namespace nodetide {
namespace {

constexpr std::size_t bytes_per_value = 64;

[[noreturn]] void refuse_yaml(const YAML::Mark& mark, const std::string& cause) {
  throw YAML::ParserException(mark, cause);
}

std::string too_deep() { return fmt::format("nested more than {} levels deep", deepest_document); }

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

// The boolean or number that the text stands for in YAML 1.1, which kubectl reads.
std::optional<Json> plain_scalar(const std::string& text) {
  const auto among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, text) != words.end();
  };
  if (among({"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"})) return Json(true);
  if (among({"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"})) return Json(false);
  if (text.find_first_of("+-.0123456789") != 0) return std::nullopt;
  std::string digits = text;
  std::erase(digits, '_');
  if (const auto integer = yaml_integer(digits)) return Json(*integer);
  if (digits.starts_with("+-")) return std::nullopt;
  const std::string_view decimal = std::string_view(digits).substr(digits.starts_with('+') ? 1 : 0);
  double number = 0;
  const auto [end, error] = std::from_chars(decimal.begin(), decimal.end(), number);
  if (error == std::errc{} && end == decimal.end() && std::isfinite(number)) return Json(number);
  return std::nullopt;
}

void set_lines(Document& document, int line) {
  document.line = line;
  for (Document& child : document.children) set_lines(child, line);
}

// Builds documents from parser events, so that limits apply before anything is expanded.
class DocumentBuilder final : public YAML::EventHandler {
 public:
  std::vector<Document> take() { return std::move(documents_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp yields empty documents without end.
    if (mark.pos == document_start_) refuse_yaml(mark, "unexpected character");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { finish({}, anchor, mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool plain = tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    const bool literal = plain && !wants_key() && plain_scalar(text).has_value();
    if (wants_key()) open_.back().merging = plain && text == "<<";
    finish({{.text = text, .kind = literal ? Kind::Literal : Kind::Text}, 1 + (text.size() / bytes_per_value)}, anchor,
           mark);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse_yaml(mark, "an alias is used inside its own anchor");
    if (open_.size() + found->second.depth > deepest_document) refuse_yaml(mark, too_deep());
    charge_copy(found->second, mark);
    set_lines(found->second.value, mark.line + 1);
    finish(found->second, YAML::NullAnchor, mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::List, anchor, mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::Map, anchor, mark);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  using Kind = Document::Kind;

  struct Subtree {
    Document value;
    // What a copy counts against the limit on aliases.
    std::size_t weight = 1;
    std::size_t depth = 0;
  };
  struct Collection {
    Subtree tree;
    YAML::anchor_t anchor = YAML::NullAnchor;
    YAML::Mark mark;
    // The key whose value comes next.
    std::optional<Document> key;
    bool merging = false;
    std::vector<Document> merged;
  };

  [[nodiscard]] bool wants_key() const {
    return !open_.empty() && open_.back().tree.value.kind == Kind::Map && !open_.back().key;
  }

  void charge_copy(const Subtree& tree, const YAML::Mark& mark) {
    copied_ += tree.weight;
    if (copied_ > most_yaml_alias_values) {
      refuse_yaml(mark, fmt::format("aliases expand to more than {} values", most_yaml_alias_values));
    }
  }

  void open(Kind kind, YAML::anchor_t anchor, const YAML::Mark& mark) {
    if (open_.size() == deepest_document) refuse_yaml(mark, too_deep());
    open_.push_back({.tree = {{.kind = kind}, 1, 1}, .anchor = anchor, .mark = mark});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    if (done.tree.value.kind == Kind::Map) sort_and_merge(done);
    finish(std::move(done.tree), done.anchor, done.mark);
  }

  // The map's own members win over merged ones, and earlier merged ones over later.
  static void sort_and_merge(Collection& map) {
    std::vector<Document>& members = map.tree.value.children;
    stable_sort_by(members, &Document::name);
    if (const auto twice = std::ranges::adjacent_find(members, {}, &Document::name); twice != members.end()) {
      map.mark.line = std::next(twice)->line - 1;
      refuse_yaml(map.mark, fmt::format("the key {} appears twice; remove one", json_quote(twice->name)));
    }
    if (map.merged.empty()) return;
    for (Document& source : map.merged) {
      if (source.kind != Kind::Map) refuse_yaml(map.mark, "only mappings can be merged with <<");
      std::ranges::move(source.children, std::back_inserter(members));
    }
    stable_sort_by(members, &Document::name);
    members.erase(std::ranges::unique(members, {}, &Document::name).begin(), members.end());
  }

  void finish(Subtree tree, YAML::anchor_t anchor, const YAML::Mark& mark) {
    if (!wants_key() && ++values_ > most_document_values) refuse_yaml(mark, "too many values");
    tree.value.line = mark.line + 1;
    if (anchor != YAML::NullAnchor) {
      charge_copy(tree, mark);
      anchors_[anchor] = tree;
    }
    if (open_.empty()) {
      if (tree.value.present()) documents_.push_back(std::move(tree.value));
      return;
    }
    Collection& parent = open_.back();
    parent.tree.weight += tree.weight;
    parent.tree.depth = std::max(parent.tree.depth, tree.depth + 1);
    if (parent.tree.value.kind == Kind::List) {
      parent.tree.value.children.push_back(std::move(tree.value));
    } else if (auto key = std::exchange(parent.key, std::nullopt)) {
      tree.value.name = std::move(key->text);
      tree.value.line = key->line;
      add_member(parent, std::move(tree.value));
    } else {
      if (!tree.value.is_scalar()) refuse_yaml(mark, "a key must be a word or a number; try quoting it");
      parent.key = std::move(tree.value);
    }
  }

  static void add_member(Collection& map, Document member) {
    if (!std::exchange(map.merging, false)) {
      map.tree.value.children.push_back(std::move(member));
    } else if (member.kind == Kind::List) {
      std::ranges::move(member.children, std::back_inserter(map.merged));
    } else {
      map.merged.push_back(std::move(member));
    }
  }

  std::vector<Document> documents_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  std::size_t copied_ = 0;
  std::size_t values_ = 0;
  int document_start_ = -1;
};

Document document_from(const Json& json, const std::string& name = {}) {
  using Kind = Document::Kind;
  if (json.is_null()) return {.name = name};
  if (json.is_string()) return {.name = name, .text = json.get<std::string>(), .kind = Kind::Text};
  if (json.is_primitive()) return {.name = name, .text = json.dump(), .kind = Kind::Literal};
  Document document{.name = name, .kind = json.is_array() ? Kind::List : Kind::Map};
  for (const auto& child : json.items()) {
    document.children.push_back(document_from(child.value(), json.is_array() ? "" : child.key()));
  }
  return document;
}

// yaml-cpp scans a run of open brackets to its end before it reports the first. The margin allows for quoted ones.
void refuse_bracket_runs(std::string_view text) {
  constexpr std::size_t most_open = deepest_document * 64;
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
  const std::string_view unindented = text.substr(0, text.find_last_not_of(" \t") + 1);
  return unindented.ends_with('\n') ? std::string(unindented) + "#" : std::string(text);
}

// YAML lets a lone CR end a line, but yaml-cpp would let a comment run on past it.
std::string with_line_feeds(std::string text) {
  for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  return text;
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

Json json_of(const Document& document) {
  if (!document.present()) return nullptr;
  if (document.kind == Document::Kind::Text) return document.text;
  if (document.kind == Document::Kind::Literal) return plain_scalar(document.text).value_or(Json(document.text));
  Json json = document.kind == Document::Kind::List ? Json::array() : Json::object();
  for (const Document& child : document.children) {
    (json.is_array() ? json.emplace_back() : json[child.name]) = json_of(child);
  }
  return json;
}

std::vector<Document> parse_yaml(std::string_view bytes, std::string_view origin) {
  if (bytes.size() > largest_yaml_bytes) {
    throw InputError(fmt::format("{} is larger than the limit of {} MiB", origin, largest_yaml_bytes >> 20U));
  }
  const std::string lines = with_line_feeds(decode_text(bytes));
  try {
    refuse_bracket_runs(lines);
    std::istringstream stream(with_final_comment(lines));
    YAML::Parser parser(stream);
    DocumentBuilder builder;
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.take();
  } catch (const YAML::Exception& error) {
    // JSON may escape a character as two surrogates, which yaml-cpp refuses.
    if (error.msg.starts_with("invalid unicode") && Json::accept(lines)) return {document_from(parse_json(lines))};
    throw InputError(fmt::format("{}, line {}: {}{}", origin, std::max(error.mark.line, 0) + 1, error.msg,
                                 likely_cause(lines, error.mark.line)));
  }
}

}  // namespace nodetide
