#include "tools/nodetide/replay/aliases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/model/text.hpp"

namespace nodetide::replaying {
namespace {

// Decisions depend on this name itself.
constexpr std::string_view system_namespace = "kube-system";
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";

// In a sentence, the word after one of these is a name.
constexpr auto kind_words =
    std::to_array<std::string_view>({"DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController",
                                     "StatefulSet", "budget", "claim", "namespace", "volume"});
// The core's own messages use these words, so they are only renamed where the context marks them as names.
constexpr auto everyday_words = std::to_array<std::string_view>(
    {"a", "cluster", "cpu", "group", "machine", "memory", "node", "nodes", "pod", "pods", "scheduler", "storage"});

template <class Words>
bool is_among(std::string_view word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

bool has_letter(std::string_view word) { return word.find_first_not_of("0123456789-_./") != std::string_view::npos; }

// No ordinary word and no amount looks like this.
bool is_distinctive(std::string_view word) {
  return has_letter(word) && word.find_first_of("-_./") != std::string_view::npos && name_letters.find(word[0]) < 52;
}

bool begins_with_operator(std::string_view text) {
  return text.starts_with('=') || text.starts_with("!=") || text.starts_with(" in (") || text.starts_with(" notin (");
}

}  // namespace

std::string Aliases::alias_of(const std::string& name, bool Alias::* use) {
  if (name.empty() || name == system_namespace) return name;
  if (settled_) {
    const Alias* alias = find(name);
    if (alias == nullptr) throw InputError("the recording changed while it was being read; anonymize a copy");
    return alias->name;
  }
  Alias& alias = aliases_[name];
  if (use != nullptr) alias.*use = true;
  return name;
}

std::string Aliases::object(const std::string& name) { return alias_of(name, &Alias::of_object); }
std::string Aliases::label_value(const std::string& value) { return alias_of(value, nullptr); }

std::string Aliases::label_key(const std::string& key) { return alias_of(key, &Alias::of_key); }

void Aliases::keep(const std::string& word) {
  if (!settled_) kept_.insert(word);
}

void Aliases::settle() {
  settled_ = true;
  const std::size_t width = std::max<std::size_t>(4, std::to_string(aliases_.size()).size());
  std::size_t rank = 0;
  for (auto& [name, alias] : aliases_) {
    const bool well_known = name.starts_with("kubernetes.io/") || name.starts_with("app.kubernetes.io/");
    alias.name = well_known ? name : fmt::format("{}{:0{}}", name < system_namespace ? 'a' : 'x', ++rank, width);
  }
}

const Aliases::Alias* Aliases::find(std::string_view name) const {
  const auto found = aliases_.find(name);
  return found == aliases_.end() ? nullptr : &found->second;
}

std::string Aliases::word(std::string_view old, Hint hint) const {
  if (hint == Hint::NodeLabel || (hint == Hint::None && kept_.contains(old))) return std::string(old);
  if (const Alias* alias = find(old)) {
    const bool plain_name = alias->of_object && has_letter(old) && !is_among(old, everyday_words);
    return hint == Hint::Name || plain_name || is_distinctive(old) ? alias->name : std::string(old);
  }
  if (old.find('/') == std::string_view::npos) return std::string(old);
  // NAMESPACE/NAME, or a path of the API.
  std::string path;
  for (std::size_t start = 0; start <= old.size();) {
    const std::string_view part = old.substr(start, old.find('/', start) - start);
    const Alias* alias = find(part);
    // A reason can outlive the pod that it names, which then has no alias.
    const std::string_view otherwise = hint == Hint::Pod && part != system_namespace ? "gone" : part;
    path.append(start == 0 ? "" : "/").append(alias != nullptr && alias->of_object ? alias->name : otherwise);
    start += part.size() + 1;
  }
  return path;
}

Aliases::Hint Aliases::hint_for_key(std::string_view key) const {
  const Alias* alias = find(key);
  return alias != nullptr && alias->of_key ? Hint::Name : Hint::NodeLabel;
}

Aliases::Hint Aliases::hint_from_before(std::string_view previous, std::string_view gap, std::string_view word) {
  if (previous == "pod" && word.find('/') != std::string_view::npos) return Hint::Pod;
  return gap.ends_with('"') || (gap == " " && is_among(previous, kind_words)) ? Hint::Name : Hint::None;
}

std::string Aliases::text(std::string_view sentence) const {
  if (!settled_) return std::string(sentence);
  std::string result;
  std::string_view previous;
  // What the values after a label's key are.
  Hint values = Hint::None;
  while (true) {
    const std::string_view gap = sentence.substr(0, sentence.find_first_of(name_letters));
    result += gap;
    sentence.remove_prefix(gap.size());
    if (sentence.empty()) return result;
    std::string_view old = sentence.substr(0, sentence.find_first_not_of(name_letters));
    if (old.size() > 1 && old.ends_with('.')) old.remove_suffix(1);
    sentence.remove_prefix(old.size());

    Hint hint = hint_from_before(previous, gap, old);
    const bool listed = sentence.starts_with(')') || sentence.starts_with(',');
    if (gap.ends_with('=') || (listed && (gap == " (" || gap == ", "))) hint = values;
    if (gap.find(')') != std::string_view::npos || gap.ends_with('=')) values = Hint::None;
    if (begins_with_operator(sentence)) hint = values = hint_for_key(old);
    result += word(old, hint);
    previous = old;
  }
}

}  // namespace nodetide::replaying
