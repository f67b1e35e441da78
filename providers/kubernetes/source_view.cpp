#include "providers/kubernetes/source_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "messages/codec/digest.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "support/log.hpp"

namespace nodetide::kubernetes {
namespace {

// Past this many, earlier notices are forgotten and may be sent again.
constexpr std::size_t most_notices_remembered = 10'000;

Digest object_digest(const Object& object) {
  const auto* pod = std::get_if<Shared<Pod>>(&object);
  if (pod == nullptr) return digest_of(object);
  // A shape carries its digest, so it need not be walked for each of its pods.
  Digester digester;
  const Overloaded add{[&](const Shared<PodShape>& shape) { digester.add(shape->digest); },
                       [&](const auto& field) { digester.add(field); }};
  (*pod)->visit_fields([&](std::string_view, const auto&... fields) { (add(fields), ...); });
  return digester.result();
}

std::string entry_key(const ObjectName& name) { return name.space + "/" + name.name; }

ObjectName entry_name(const std::string& key) {
  const std::size_t slash = key.find('/');
  return {key.substr(0, slash), key.substr(slash + 1)};
}

// One notice speaks for all the pods of a workload.
Digest notice_subject(const Observed& observed, const std::string& text) {
  const auto* pod = std::get_if<Shared<Pod>>(&observed.object);
  const bool owned = pod != nullptr && !(*pod)->shape->owner.name.empty();
  return digest_of(observed.name.space, owned ? (*pod)->shape->owner.name : observed.name.name, text);
}

}  // namespace

SourceView::SourceView(Source source, EventSink& sink, std::function<void()> relist)
    : source_(source),
      sink_(sink),
      relist_(std::move(relist)),
      decoder_(source),
      watch_state_{source},
      published_state_{source} {}

void SourceView::publish_all_again() {
  const std::scoped_lock lock(state_mutex_);
  republish_ = true;
  sink_.publish(published_state_ = {source_, SourceState::Loading});
}

void SourceView::list_begins() {
  listing_ = true;
  const bool republish = republish_.exchange(false);
  for (auto& [key, entry] : entries_) entry = {republish ? Digest() : entry.digest, false};
  for (auto& [key, problem] : problems_) problem.listed = false;
  rejection_.listed = false;
}

void SourceView::changed(std::string_view json) {
  Decoded decoded = decoder_.decode(json);
  const std::string key = entry_key(decoded.name);
  if (!decoded.problem.empty()) {
    note_problem(decoded.name, decoded.problem);
  } else if (decoded.object) {
    problems_.erase(key);
    rejection_ = {};
    // A mistake that is made again after a fix is news again.
    if (source_ == Source::Priorities) notified_.clear();
    Observed observed{source_, std::move(decoded.name), *std::move(decoded.object)};
    for (const std::string& warning : decoded.warnings) note_warning(observed, warning);
    observe(key, std::move(observed));
  } else {
    forget(key);
  }
  publish_state(false);
}

void SourceView::deleted(std::string_view json) {
  const ObjectName name = decoder_.identify(json);
  if (name.name.empty()) {
    note_problem(name, "its deletion came with no readable name");
  } else {
    forget(entry_key(name));
  }
  publish_state(false);
}

void SourceView::list_ends() {
  std::vector<std::string> missing;
  for (const auto& [key, entry] : entries_) {
    if (!entry.listed) missing.push_back(key);
  }
  std::ranges::sort(missing);
  std::erase_if(problems_, [](const auto& problem) { return !problem.second.listed; });
  if (!rejection_.listed) rejection_ = {};
  for (const std::string& key : missing) forget(key);
  listing_ = false;
  flush();
  publish_state(false);
}

void SourceView::state_changed(const WatchHealth& health) {
  flush();
  watch_state_ = {source_, health.state, health.detail, health.forbidden};
  publish_state(true);
}

// Upstream's role has long lacked this kind.
std::string_view SourceView::loss_if_forbidden() const {
  return source_ == Source::VolumeAttachments ? "attached volumes are counted from pods alone" : "";
}

// Not the saved state: a new leader must not take a copy that lags for the last one's.
std::string_view SourceView::sole_object() const { return source_ == Source::Priorities ? priority_config_name : ""; }

void SourceView::observe(const std::string& key, Observed observed) {
  const Digest digest = object_digest(observed.object);
  if (std::exchange(entries_[key], {digest}).digest == digest) return;
  if (source_ == Source::Priorities) {
    good_priorities_ = observed;
    log::info("a new version of the priority ConfigMap is in force", {{"configMap", observed.name.text()}});
  }
  note_doubt(observed);
  send(std::move(observed));
}

void SourceView::forget(const std::string& key) {
  problems_.erase(key);
  rejection_ = {};
  if (entries_.erase(key) == 0) return;
  good_priorities_.reset();
  send(Gone{source_, entry_name(key)});
}

void SourceView::note_problem(const ObjectName& name, const std::string& problem) {
  const bool named = !name.name.empty();
  if (named && source_ == Source::Priorities) {
    note_invalid_priorities(name, problem);
    return;
  }
  const std::string key = entry_key(name);
  const std::string text = fmt::format("{} {} cannot be understood: {}", collection_of(source_).kind,
                                       named ? name.text() : "of unknown name", problem);
  problems_[key] = {text};
  // The object still exists, so the core keeps the last version that it was given.
  if (const auto entry = entries_.find(key); entry != entries_.end()) entry->second.listed = true;
  notify_once(digest_of(text), {.object = name, .text = text});
  if (!named && !listing_) relist_();
}

void SourceView::note_invalid_priorities(const ObjectName& name, const std::string& problem) {
  const std::string_view outcome = good_priorities_ ? "the last valid version stays in force" : "no priorities apply";
  rejection_ = {fmt::format("ConfigMap {} is invalid, so {}: {}", name.text(), outcome, problem)};
  notify_once(
      digest_of(problem),
      {.kind = "ConfigMap", .object = name, .event_reason = "PriorityConfigMapInvalid", .text = rejection_.text});
  if (good_priorities_) observe(entry_key(name), *good_priorities_);
}

void SourceView::note_doubt(const Observed& observed) {
  if (const auto* node = std::get_if<Shared<Node>>(&observed.object); node != nullptr && (*node)->doubt) {
    notify_once(digest_of((*node)->uid, observed.name, (*node)->doubt.why()),
                {.object = observed.name,
                 .text = fmt::format("Node {} is not fully understood, so it will not be removed: {}",
                                     observed.name.text(), (*node)->doubt.why())});
  }
  const auto* pod = std::get_if<Shared<Pod>>(&observed.object);
  if (pod == nullptr || !(*pod)->shape->doubt) return;
  const PodShape& shape = *(*pod)->shape;
  const std::string name = observed.name.text();
  if (shape.doubt.why() == dra_doubt) {
    notify_once(digest_of(dra_doubt),
                {.object = observed.name,
                 .text = fmt::format("pods such as {} have DRA claims, which nodetide cannot model; "
                                     "it keeps the nodes that they run on",
                                     name)});
    return;
  }
  notify_once(
      notice_subject(observed, shape.doubt.why()),
      {.object = observed.name,
       .text = fmt::format("Pod {} is not fully understood, so it will not be moved: {}", name, shape.doubt.why())});
}

void SourceView::note_warning(const Observed& observed, const std::string& warning) {
  notify_once(notice_subject(observed, warning),
              {.object = observed.name,
               .text = fmt::format("{} {}: {}", collection_of(source_).kind, observed.name.text(), warning)});
}

void SourceView::notify_once(Digest subject, Notice notice) {
  if (notified_.size() > most_notices_remembered) notified_.clear();
  if (notified_.insert(subject.value).second) send(std::move(notice));
}

void SourceView::send(Event event) {
  constexpr std::size_t longest_run = 256;
  held_.push_back(std::move(event));
  if (!listing_ || watch_state_.state != SourceState::Loading || held_.size() == longest_run) flush();
}

void SourceView::flush() {
  for (Event& event : held_) sink_.publish(std::move(event));
  held_.clear();
}

void SourceView::publish_state(bool even_if_unchanged) {
  const std::scoped_lock lock(state_mutex_);
  SourceChanged state = watch_state_;
  if (state.state == SourceState::Live) {
    // Either would vouch for objects that are still to come.
    if (listing_ || republish_) return;
    if (!problems_.empty()) state = {source_, SourceState::Unavailable, problems_.begin()->second.text};
  }
  // A second `Loading` would pass for the start of a resync.
  if (state.state != SourceState::Loading) state.rejected_config = rejection_.text;
  if (!even_if_unchanged && state == published_state_) return;
  published_state_ = state;
  sink_.publish(std::move(state));
}

}  // namespace nodetide::kubernetes
