#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace nodetide::replaying {

// New names for old ones, which sort as the old ones do, because decisions go by the order of names. Where one
// name is another with a dash and more, so is its alias, because a controller's pods are looked for under its name.
// Until `settle`, it only notes the names that it is asked for, and returns them unchanged.
class Aliases {
 public:
  // Of a pod, workload, namespace, claim, volume, budget, buffer or request, or a name that the core builds on one.
  std::string object(const std::string& name);
  // Of a pod's or a namespace's label.
  std::string label_key(const std::string& key);
  std::string label_value(const std::string& value);
  // A word that means something else too, such as a group's name, and so is left alone in a sentence.
  void keep(const std::string& word);

  void settle();
  [[nodiscard]] bool settled() const { return settled_; }

  // Renames within a sentence.
  [[nodiscard]] std::string text(std::string_view sentence) const;

 private:
  struct Alias {
    std::string name;
    bool of_object = false;
    bool of_key = false;
  };
  // What a word's neighbours say about it.
  enum class Hint : std::uint8_t { None, Name, NodeLabel, Pod };

  std::string alias_of(const std::string& name, bool Alias::* use);
  [[nodiscard]] const Alias* find(std::string_view name) const;
  [[nodiscard]] Hint hint_for_key(std::string_view key) const;
  static Hint hint_from_before(std::string_view previous, std::string_view gap, std::string_view word);
  [[nodiscard]] std::string word(std::string_view old, Hint hint) const;

  std::map<std::string, Alias, std::less<>> aliases_;
  std::set<std::string, std::less<>> kept_;
  bool settled_ = false;
};

}  // namespace nodetide::replaying
