#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_set>

#include "providers/kubernetes/decoder.hpp"
#include "providers/kubernetes/watch.hpp"
#include "providers/source_publisher.hpp"

namespace nodetide::kubernetes {

// Decodes what one watch sees, publishes it, and tells the operator of objects that cannot be understood.
class SourceView final : public WatchHandler {
 public:
  SourceView(Source source, EventSink& sink) : source_(source), publisher_(source, sink), decoder_(source) {}

  // Safe from any thread. The next list does the publishing.
  void publish_all_again() { publisher_.publish_all_again(); }

  void list_begins() override;
  void changed(std::string_view json) override;
  void deleted(std::string_view json) override;
  void list_ends() override;
  void state_changed(const watch::Health& health) override;
  [[nodiscard]] bool needs_list() const override { return needs_list_; }
  [[nodiscard]] std::string_view loss_if_forbidden() const override;
  [[nodiscard]] std::string_view sole_object() const override;

 private:
  struct Problem {
    std::string text;
    bool listed = true;
  };

  void observe(Observed observed);
  void forget(const ObjectName& name);
  void note_problem(const ObjectName& name, const std::string& problem);
  void note_invalid_priorities(const ObjectName& name, const std::string& problem);
  void note_doubt(const Observed& observed);
  void note_warning(const Observed& observed, const std::string& warning);
  void notify_once(Digest subject, Notice notice);
  void publish_state();

  Source source_;
  SourcePublisher publisher_;
  Decoder decoder_;
  std::map<ObjectName, Problem> problems_;
  std::unordered_set<std::uint64_t> notified_;
  std::optional<Observed> good_priorities_;
  // Its text is empty unless the latest priorities are invalid.
  Problem rejection_;
  // An event came with no readable name, so nobody knows which object it changed.
  bool needs_list_ = false;
};

}  // namespace nodetide::kubernetes
