#include <fmt/core.h>

#include "messages/model/text.hpp"
#include "providers/kubernetes/splitter.hpp"
#include "support/text/yaml.hpp"
#include "tools/nodetide/import/splitting.hpp"

namespace nodetide::importer {
namespace {

// The parser builds a tree, so a large dump goes to it in parts of about this size.
constexpr std::size_t part_bytes = std::size_t{256} << 10U;

// Cuts between documents, and between the items of a List as kubectl writes it.
class YamlSplitter {
 public:
  YamlSplitter(const std::string& name, const Receiver& receive) : name_(name), receive_(receive) {}

  void feed(std::string_view piece) {
    while (!piece.empty()) {
      const std::size_t size = std::min(piece.find('\n'), piece.size() - 1) + 1;
      line_ += piece.substr(0, size);
      piece.remove_prefix(size);
      if (line_.ends_with('\n')) take_line();
      if (part_.size() + line_.size() > largest_yaml_bytes) {
        refuse_at(name_, lines_ + 1, "no object has ended for 16 MiB; if this one was cut short, remove it");
      }
    }
  }

  void finish() {
    if (!line_.empty()) take_line();
    parse_part();
    // kubectl writes a list's kind after its items.
    if (in_items_ && !has_kind_) refuse_at(name_, lines_, "the list is cut short; run kubectl get again");
  }

 private:
  void take_line() {
    const bool item = in_items_ && line_.starts_with("- ");
    if ((item || line_.starts_with("---")) && part_.size() >= part_bytes) {
      parse_part();
      part_ = item ? "items:\n" : "";
      lines_before_ = lines_ - (item ? 1 : 0);
    }
    if (!item && line_.find_first_of(" #\r\n") != 0) in_items_ = trim(line_) == "items:";
    has_kind_ = line_.starts_with("kind:") || (has_kind_ && !line_.starts_with("---"));
    part_ += line_;
    line_.clear();
    ++lines_;
  }

  void parse_part() const {
    const std::string origin = lines_before_ == 0 ? name_ : fmt::format("{}, after line {}", name_, lines_before_);
    for (const Document& document : parse_yaml(part_, origin)) {
      const bool has_items = !document["items"].name.empty();
      const Document& content = has_items ? document["items"] : document;
      if (has_items ? content.is_scalar() : content.kind != Document::Kind::List) {
        hand_over(content);
        continue;
      }
      for (const Document& item : content.children) hand_over(item);
    }
  }

  void hand_over(const Document& object) const {
    const std::int64_t line = lines_before_ + object.line;
    if (object.kind != Document::Kind::Map) {
      refuse_at(name_, line, "this is no Kubernetes object; run kubectl get with -o json or -o yaml");
    }
    const std::string padded = dump_json(json_of(object)) + std::string(kubernetes::json_padding, ' ');
    receive_(std::string_view(padded).substr(0, padded.size() - kubernetes::json_padding), line);
  }

  const std::string& name_;
  const Receiver& receive_;
  std::string part_;
  std::string line_;
  std::int64_t lines_ = 0;
  std::int64_t lines_before_ = 0;
  bool in_items_ = false;
  bool has_kind_ = false;
};

}  // namespace

void split_yaml(const std::string& name, std::string first, const PieceSource& more, const Receiver& receive) {
  YamlSplitter splitter(name, receive);
  for (std::string piece = std::move(first); !piece.empty(); piece = more()) splitter.feed(piece);
  splitter.finish();
}

}  // namespace nodetide::importer
