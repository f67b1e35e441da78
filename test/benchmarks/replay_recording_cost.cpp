// What recording adds to the CPU time of a live process: its watch, decoder, bus and actors on their own threads. The
// arguments are pod changes a second, and the seconds that each run is measured for.

#include <benchmark/benchmark.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <future>

#include "actors/executor/live_edge.hpp"
#include "actors/runtime/runtime.hpp"
#include "actors/watch/watch_actor.hpp"
#include "bus/local/local_bus.hpp"
#include "bus/recording/recorder.hpp"
#include "messages/model/text.hpp"
#include "providers/kubernetes/cluster.hpp"
#include "support/clock.hpp"
#include "test/benchmarks/replay_cluster.hpp"

namespace nodetide::bench {
namespace {

// About 5 KB, most of it in the parts that the decoder passes over, as in a real pod.
std::string churned_pod_json(const Pod& pod, std::int64_t version) {
  static const std::pair<std::string, std::string> bulk = [] {
    std::vector<std::string> variables;
    std::vector<std::string> fields;
    for (int index = 0; index < 24; ++index) {
      variables.push_back(
          fmt::format(R"({{"name":"SERVICE_SETTING_{0}","value":"backend-{0}.default.svc:8080"}})", index));
      fields.push_back(
          fmt::format(R"("k:{{\"name\":\"SERVICE_SETTING_{}\"}}":{{".":{{}},"f:name":{{}},"f:value":{{}}}})", index));
    }
    return std::pair(join(variables, ","), join(fields, ","));
  }();
  return fmt::format(
      R"({{"kind":"Pod","apiVersion":"v1","metadata":{{"name":"{0}","namespace":"default","uid":"{1}",)"
      R"("resourceVersion":"{2}","creationTimestamp":"{3}",{4}"labels":{{"app":"{5}"}},"ownerReferences":[{{)"
      R"("apiVersion":"apps/v1","kind":"ReplicaSet","name":"{5}","controller":true}}],"managedFields":[{{)"
      R"("manager":"kube-controller-manager","fieldsV1":{{{6}}}}},{{"manager":"kubelet","fieldsV1":{{{6}}}}}]}},)"
      R"("spec":{{"nodeName":"{7}","containers":[{{"name":"main","image":"shop/{5}:1.4.2","env":[{8}],)"
      R"("resources":{{"requests":{{"cpu":"150m","memory":"512Mi"}}}}}}]}},"status":{{"phase":"{9}",)"
      R"("conditions":[{{"type":"Ready","status":"{10}","lastTransitionTime":"{3}"}}]}}}})",
      pod.name, pod.uid.value, version, format_time(pod.created),
      pod.deleted ? fmt::format(R"("deletionTimestamp":"{}",)", format_time(*pod.deleted)) : "", pod.shape->owner.name,
      bulk.second, pod.node.value, bulk.first, pod.started ? "Running" : "Pending", pod.ready ? "True" : "False");
}

// An API server with pods and nothing else, in a process of its own so that its CPU time is not counted.
class PodServer {
 public:
  explicit PodServer(std::int64_t changes_a_second) : period_(Duration(1s) / changes_a_second) {
    const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener, generic, size) != 0 || ::listen(listener, 64) != 0 ||
        ::getsockname(listener, generic, &size) != 0)
      throw std::runtime_error("cannot listen on loopback");
    url_ = fmt::format("http://127.0.0.1:{}?inClusterConfig=false", ntohs(address.sin_port));
    child_ = ::fork();
    if (child_ < 0) throw std::runtime_error("cannot start the pod server");
    if (child_ == 0) serve(listener);
    ::close(listener);
  }
  PodServer(const PodServer&) = delete;
  PodServer& operator=(const PodServer&) = delete;
  ~PodServer() {
    ::kill(child_, SIGKILL);
    ::waitpid(child_, nullptr, 0);
  }

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  [[noreturn]] void serve(int listener) const {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (true) std::thread([this, peer = ::accept(listener, nullptr, nullptr)] { answer(peer); }).detach();
  }

  static bool say(int peer, std::string_view text) {
    return ::send(peer, text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }

  void answer(int peer) const {
    std::array<char, 4096> bytes{};
    const ssize_t size = ::recv(peer, bytes.data(), bytes.size(), 0);
    const std::string_view request(bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    const bool of_pods = request.starts_with("GET /api/v1/pods");
    say(peer, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n");
    if (request.find("watch=true") == std::string_view::npos) {
      say(peer, R"({"metadata":{"resourceVersion":"1"},"items":[)");
      if (of_pods) list(peer);
      say(peer, "]}");
      ::close(peer);
    } else if (of_pods) {
      stream(peer);
    }
  }

  static void list(int peer) {
    const ChurningCluster cluster;
    std::string comma;
    for (const Pod& pod : cluster.pods()) say(peer, std::exchange(comma, ",") + churned_pod_json(pod, 1));
  }

  void stream(int peer) const {
    ChurningCluster cluster;
    auto due = std::chrono::steady_clock::now();
    for (std::int64_t version = 2;; ++version) {
      due += period_;
      std::this_thread::sleep_until(due);
      const auto [pod, gone] = cluster.next_change(std::chrono::system_clock::now());
      const std::string event =
          fmt::format(R"({{"type":"{}","object":{}}})", gone ? "DELETED" : "MODIFIED", churned_pod_json(pod, version));
      if (!say(peer, event + "\n")) return;
    }
  }

  Duration period_;
  std::string url_;
  pid_t child_ = 0;
};

struct CpuSpent {
  double loading = 0;
  double running = 0;
};

// Commands cost nothing here, and nodes send no status: a real process has a larger base.
CpuSpent run_live(const benchmark::State& state, const std::string& record_path) {
  const PodServer server(state.range(0));
  const ChurningCluster cluster;
  const Settings settings = ChurningCluster::settings();
  const LiveClock clock;
  const double began = cpu_seconds();
  const auto recorder =
      recording::start_recording({record_path}, {.time = clock.now(), .settings = settings}, [](const std::string&) {});
  LocalBus bus;
  for (const Event& event : cluster.surroundings()) bus.publish(event);
  bus.publish(SourceChanged{Source::Groups, SourceState::Live});
  kubernetes::Client client({.url = server.url()});
  const std::unique_ptr<Feed> feed = kubernetes::make_cluster_feed(client, watch::actor_factory(), settings);

  std::promise<void> planned;
  std::atomic<bool> told = false;
  EdgeParts parts{.execute = [&](const Command& command) { return cluster.execute(command, bus); },
                  .feeds = {feed.get()}};
  parts.observer.received = [&](const Command& command) {
    const auto* publish = std::get_if<Publish>(&command.action);
    if (publish != nullptr && publish->overview->planned_scale_down && !told.exchange(true)) planned.set_value();
  };
  LiveEdge edge(bus, clock, std::move(parts));
  edge.lead(Epoch(1));
  const LiveCore core({.settings = settings, .recorder = recorder.get()}, bus, [&] { return clock.now(); });
  const bool loaded = planned.get_future().wait_for(5min) == std::future_status::ready;
  // For the first marks, and for the recorder to write the list.
  std::this_thread::sleep_for(3s);
  const double settled = cpu_seconds();
  std::this_thread::sleep_for(std::chrono::seconds(state.range(1)));
  const CpuSpent spent{settled - began, cpu_seconds() - settled};
  client.cancel();
  bus.close();
  if (!loaded || (recorder && !recorder->active())) throw std::runtime_error("the run or its recording failed");
  return spent;
}

void recording_cost(benchmark::State& state) {
  const ScratchRecording scratch;
  std::array<CpuSpent, 2> sums;
  while (state.KeepRunning()) {
    for (const bool recorded : {false, true}) {
      const CpuSpent spent = run_live(state, recorded ? scratch.path : "");
      sums.at(recorded ? 1 : 0).loading += spent.loading;
      sums.at(recorded ? 1 : 0).running += spent.running;
    }
  }
  const auto [without, with] = sums;
  state.counters["cpu_ms_a_second"] = 1000 * without.running / static_cast<double>(state.iterations() * state.range(1));
  state.counters["added_percent"] = 100 * (with.running / without.running - 1);
  state.counters["added_percent_loading"] = 100 * (with.loading / without.loading - 1);
}
BENCHMARK(recording_cost)->Args({10, 20})->Args({100, 10})->Iterations(3)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace nodetide::bench
