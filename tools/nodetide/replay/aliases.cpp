#include "tools/nodetide/replay/aliases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "messages/model/text.hpp"

namespace nodetide::replaying {
namespace {

// Decisions depend on this name itself.
constexpr std::string_view system_namespace = "kube-system";
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";

// In a sentence, the word after one of these is a name.
constexpr auto kind_words = std::to_array<std::string_view>(
    {"DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet", "CapacityBuffer",
     "CapacityQuota", "PodTemplate", "ProvisioningRequest", "ResourceClaim", "ResourceClaimTemplate", "ResourceQuota",
     "budget", "claim", "namespace", "volume"});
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

// A name that the core builds around that of an object, which is `stem`. Any other name is all stem.
struct BuiltName {
  std::string_view before;
  std::string_view stem;
  std::string_view after;
};

BuiltName take_apart(std::string_view name) {
  if (name.starts_with("headroom of ") ||
      (name.starts_with("headroom-of-") && name.find('#') != std::string_view::npos))
    return {name};
  constexpr std::string_view copy_before = "capacitybuffer-";
  constexpr std::string_view copy_after = "-pod-template";
  if (name.size() > copy_before.size() + copy_after.size() && name.starts_with(copy_before) &&
      name.ends_with(copy_after))
    return {copy_before, name.substr(copy_before.size(), name.size() - copy_before.size() - copy_after.size()),
            copy_after};
  // The owner of foreseen pods, or one of those pods with its number.
  std::size_t start = 0;
  for (const std::string_view kind : {"CapacityBuffer", "ProvisioningRequest"}) {
    if (name.size() > kind.size() && name.starts_with(kind)) start = kind.size() + 1;
  }
  std::size_t end = name.find('#', start);
  if (end == std::string_view::npos || !parse_integer(name.substr(end + 1))) end = name.size();
  return {name.substr(0, start), name.substr(start, end - start), name.substr(end)};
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

std::string Aliases::object(const std::string& name) {
  const auto [before, stem, after] = take_apart(name);
  return fmt::format("{}{}{}", before, alias_of(std::string(stem), &Alias::of_object), after);
}

std::string Aliases::label_value(const std::string& value) { return alias_of(value, nullptr); }

// The core's own labels begin with a tilde.
std::string Aliases::label_key(const std::string& key) {
  return key.starts_with('~') ? key : alias_of(key, &Alias::of_key);
}

void Aliases::keep(const std::string& word) {
  if (!settled_) kept_.insert(word);
}

void Aliases::settle() {
  settled_ = true;
  const std::size_t width = std::max<std::size_t>(4, std::to_string(aliases_.size()).size());
  std::size_t rank = 0;
  // The names that the one at hand may extend, and their aliases.
  std::vector<std::pair<std::string, std::string>> stems;
  for (auto& [name, alias] : aliases_) {
    const bool well_known = name.starts_with("kubernetes.io/") || name.starts_with("app.kubernetes.io/");
    if (well_known) {
      alias.name = name;
      continue;
    }
    const std::string side = name < system_namespace ? "a" : "x";
    while (!stems.empty() && (!name.starts_with(stems.back().first) || !stems.back().second.starts_with(side)))
      stems.pop_back();
    alias.name = fmt::format("{}{:0{}}", stems.empty() ? side : stems.back().second, ++rank, width);
    stems.emplace_back(name + "-", alias.name + "-");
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
  if (old.find('/') == std::string_view::npos && take_apart(old).stem == old) return std::string(old);
  // NAMESPACE/NAME, or a path of the API.
  std::string path;
  for (std::size_t start = 0; start <= old.size();) {
    const std::string_view part = old.substr(start, old.find('/', start) - start);
    const auto [before, stem, after] = take_apart(part);
    const Alias* alias = find(stem);
    // A reason can outlive the pod that it names, which then has no alias.
    const std::string_view otherwise = hint == Hint::Pod && part != system_namespace ? "gone" : part;
    path.append(start == 0 ? "" : "/");
    if (alias != nullptr && alias->of_object) {
      path.append(before).append(alias->name).append(after);
    } else {
      path.append(otherwise);
    }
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
