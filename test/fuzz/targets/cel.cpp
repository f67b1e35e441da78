#include "messages/model/devices.hpp"
#include "messages/model/text.hpp"
#include "planning/devices/cel/selector.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

void device_selector(std::string_view input) {
  Device device;
  device.attributes = {
      {"a.io/model", {AttributeKind::String, "Falcon é200"}},
      {"a.io/slot", {AttributeKind::Int, "4"}},
      {"a.io/cooled", {AttributeKind::Bool, "true"}},
      {"b.io/firmware", {AttributeKind::Version, "2.10.1-rc.3"}},
  };
  device.capacity = {{"a.io/memory", Millis(1'024'000)}, {"a.io/share", Millis(1500)}};

  const cel::Selector selector = cel::Selector::compile(input);
  const cel::Verdict verdict = selector.test("a.io", device);
  require((verdict.outcome == cel::Outcome::Error) != verdict.error.empty(), "an error, and only an error, says why");
  if (selector.problem().holds()) {
    require(verdict.outcome == cel::Outcome::Error, "what is not understood decides nothing");
    throw InputError(selector.problem().why());
  }
  if (verdict.outcome == cel::Outcome::Error) return;
  // The line break ends a comment. A limit may still turn the answer into an error.
  const cel::Selector opposite = cel::Selector::compile("!(" + std::string(input) + "\n)");
  require(opposite.test("a.io", device).outcome != verdict.outcome, "negation changes the answer");
}

}  // namespace nodetide::fuzz
