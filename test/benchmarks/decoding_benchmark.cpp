// A watch of pods, from its bytes to the events on the bus, beside simdjson parsing the same lines and using nothing.

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <simdjson.h>

#include "messages/model/random.hpp"
#include "pod_event.hpp"
#include "providers/kubernetes/source_view.hpp"

namespace nodetide::bench {
namespace {

constexpr int events_in_stream = 2000;

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

// Pods of 200 workloads in no order, each on a line as the API server sends them.
std::string make_watch_stream() {
  simdjson::dom::parser parser;
  const std::string sample = simdjson::minify(parser.parse(std::string(embedded::pod_event_json)));
  Random random;
  std::string stream;
  for (int index = 0; index < events_in_stream; ++index) {
    std::string line = sample;
    replace_all(line, "checkout", fmt::format("shop-{}", random.below(200)));
    replace_all(line, "x7k2p", fmt::format("{:05}", index));
    stream += line + "\n";
  }
  return stream;
}

struct CountingSink final : EventSink {
  void publish(Event event) override { pods += std::holds_alternative<Observed>(event) ? 1 : 0; }
  std::int64_t pods = 0;
};

void decode_with_bare_simdjson(benchmark::State& state) {
  const simdjson::padded_string stream(make_watch_stream());
  simdjson::dom::parser parser;
  while (state.KeepRunning()) {
    for (std::string_view rest = stream; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n') + 1);
      rest.remove_prefix(line.size());
      if (parser.parse(line.data(), line.size(), false).error() != simdjson::SUCCESS) state.SkipWithError("bad JSON");
    }
  }
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(stream.size()));
}
BENCHMARK(decode_with_bare_simdjson)->Unit(benchmark::kMillisecond);

// Every pod is new to the view, which is the most work that an event can be.
void decode_watch_events(benchmark::State& state) {
  constexpr std::size_t piece_bytes = 16'384;
  const std::string stream = make_watch_stream();
  CountingSink sink;
  while (state.KeepRunning()) {
    kubernetes::SourceView view(Source::Pods, sink);
    kubernetes::EventSplitter splitter([&](std::string_view line) {
      const kubernetes::WatchEvent event = kubernetes::read_watch_event(line);
      view.changed(event.object);
      benchmark::DoNotOptimize(event.version);
    });
    for (std::size_t at = 0; at < stream.size(); at += piece_bytes)
      splitter.feed(std::string_view(stream).substr(at, piece_bytes));
  }
  if (sink.pods != state.iterations() * events_in_stream) state.SkipWithError("some pods were not published");
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(stream.size()));
}
BENCHMARK(decode_watch_events)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace nodetide::bench
