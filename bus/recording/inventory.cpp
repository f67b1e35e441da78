#include "bus/recording/inventory.hpp"

#include <algorithm>

namespace nodetide::recording {

std::size_t Inventory::SubjectHash::operator()(const Subject& subject) const {
  const std::hash<std::string> hash;
  return (hash(subject.second.space) * 31 + hash(subject.second.name)) * 31 + static_cast<std::size_t>(subject.first);
}

void Inventory::note(const Event& event) {
  std::visit(Overloaded{[&](const Observed& seen) { objects_.insert_or_assign({seen.source, seen.name}, seen.object); },
                        [&](const Gone& gone) { objects_.erase({gone.source, gone.name}); },
                        [&](const SourceChanged& changed) { sources_[changed.source] = changed; }, [](const Notice&) {},
                        [](const CommandResult&) {}, [&](const auto&) { standing_[event.index()] = event; }},
             event);
}

std::vector<Event> Inventory::events() const {
  std::vector<const Subject*> subjects;
  subjects.reserve(objects_.size());
  for (const auto& [subject, object] : objects_) subjects.push_back(&subject);
  std::ranges::sort(subjects, [](const Subject* left, const Subject* right) { return *left < *right; });

  std::vector<Event> all;
  all.reserve(subjects.size() + sources_.size() + standing_.size());
  for (const Subject* subject : subjects)
    all.emplace_back(Observed{subject->first, subject->second, objects_.at(*subject)});
  for (const auto& [source, changed] : sources_) all.emplace_back(changed);
  for (const auto& [kind, event] : standing_) all.push_back(event);
  return all;
}

}  // namespace nodetide::recording
