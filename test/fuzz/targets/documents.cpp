#include <sys/mman.h>

#include <fstream>

#include "messages/codec/document.hpp"
#include "messages/protocol/events.hpp"
#include "providers/kubernetes/profile.hpp"
#include "providers/overrides/read.hpp"
#include "support/text/yaml.hpp"
#include "test/fuzz/targets/targets.hpp"
#include "tools/nodetide/simulate/scenario/script.hpp"

namespace nodetide::fuzz {
namespace {

// For parsers that take a path. The file is in memory, and every call reuses it.
std::string file_holding(std::string_view content) {
  static const int descriptor = memfd_create("fuzz", MFD_CLOEXEC);
  std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  std::ofstream file(path, std::ios::binary);
  require(!(file << content << std::flush).fail(), "the scratch file can be written");
  return path;
}

template <class Message>
void check_message(std::string_view input) {
  const auto rewritten = [](std::string_view document) {
    const auto message = from_versioned_json<Message>(document, 1);
    return detail::with_version(recording::Encoder::text_of(message, recording::Encoder::Style::Alone), 1);
  };
  const std::string text = rewritten(input);
  try {
    require(rewritten(text) == text, "a message reads back");
  } catch (const InputError& error) {
    require(false, error.what());
  }
}

}  // namespace

void yaml(std::string_view input) {
  for (const Document& document : parse_yaml(input, "input")) {
    require(document.present() && document.line >= 1, "documents have a value and a line");
    require(Json::accept(dump_json(json_of(document))), "documents are JSON");
  }
}

void message(std::string_view input) {
  if (input.find("\"action\"") == std::string_view::npos) {
    check_message<Event>(input);
  } else {
    check_message<Command>(input);
  }
}

void kubeconfig(std::string_view input) {
  // Random input must not be allowed to open the machine's own files.
  for (const Document& document : parse_yaml(input, "input")) {
    const std::string text = dump_json(json_of(document));
    for (const char* key : {"certificate-authority\"", "client-certificate\"", "client-key\"", "tokenFile\""}) {
      if (text.find(key) != std::string::npos) throw InputError("names a file");
    }
  }
  const kubernetes::Profile profile = kubernetes::read_kubeconfig(file_holding(input));
  require(profile.authorization.find_first_of("\r\n") == std::string::npos, "a credential stays in its header");
}

void group_rules(std::string_view input) {
  // The day before clocks go back in Europe.
  const Time now = std::chrono::sys_days{std::chrono::year{2030} / 10 / 26} + 23h;
  for (const overrides::Rule& rule : overrides::read_rules(input)) {
    for (const NodeBudget& budget : rule.budgets.value_or(std::vector<NodeBudget>())) {
      if (!budget.schedule) continue;
      const Time opening = budget.schedule->next_opening(now).value_or(now);
      require(opening > now && budget.schedule->open_until(opening) > opening, "a window opens, and is open then");
    }
  }
}

void scenario(std::string_view input) {
  const simulated::Script script = simulated::read_script(input, "input");
  Duration previous{};
  for (const auto& [at, step] : script.changes) {
    require(previous <= at && at <= script.duration, "changes are in order and within the run");
    previous = at;
  }
}

}  // namespace nodetide::fuzz
