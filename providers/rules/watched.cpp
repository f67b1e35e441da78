#include "providers/rules/watched.hpp"

#include "messages/text.hpp"
#include "providers/kubernetes/json_reader.hpp"
#include "providers/kubernetes/paths.hpp"
#include "providers/kubernetes/watch.hpp"

namespace nodetide::rules {
namespace {

class WatchedRules final : public RuledProvider, private kubernetes::WatchHandler {
 public:
  WatchedRules(std::unique_ptr<Provider> provider, kubernetes::Client& client, const ObjectName& config_map)
      : RuledProvider(*provider, config_map), provider_(std::move(provider)), client_(client), name_(config_map) {}

  void start(nodetide::EventSink& sink) override {
    RuledProvider::start(sink);
    const kubernetes::Query only_ours{{"fieldSelector", kubernetes::field_equals("metadata.name", name_.name)}};
    WatchHandler& handler = *this;
    watch_.emplace(client_, kubernetes::collection_path("/api/v1", name_.space, "configmaps"), only_ours, handler);
  }

 private:
  void list_begins() override { found_ = false; }
  void list_ends() override {
    if (!found_) config_changed(std::nullopt);
  }
  void deleted(std::string_view /*json*/) override { config_changed(std::nullopt); }
  void state_changed(SourceState state, const std::string& detail) override { config_state_changed(state, detail); }

  void changed(std::string_view json) override {
    // Set first: a ConfigMap that cannot be read must not pass for one that was deleted.
    found_ = true;
    std::string text;
    const std::string fault = reader_.read_padded(json, [&](kubernetes::JsonValue root) {
      root.member("data", [&](kubernetes::JsonValue data) { text = data.text_at("groups"); });
    });
    if (!fault.empty()) throw InputError(fault);
    config_changed(text);
  }

  std::unique_ptr<Provider> provider_;
  kubernetes::Client& client_;
  const ObjectName name_;
  kubernetes::JsonReader reader_;
  bool found_ = false;
  std::optional<kubernetes::Watch> watch_;
};

}  // namespace

std::unique_ptr<RuledProvider> with_group_config(std::unique_ptr<Provider> provider, kubernetes::Client& client,
                                                 const ObjectName& config_map) {
  return std::make_unique<WatchedRules>(std::move(provider), client, config_map);
}

}  // namespace nodetide::rules
