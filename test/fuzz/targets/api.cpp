#include "messages/model/text.hpp"
#include "providers/clusterapi/annotations.hpp"
#include "providers/clusterapi/decode.hpp"
#include "providers/kubernetes/api_status.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/decoder.hpp"
#include "providers/kubernetes/exec_plugin.hpp"
#include "providers/kubernetes/marks.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "providers/kubernetes/splitter.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {
namespace {

// Gives the input to every reader, and refuses it only if all do.
template <class... Readers>
void try_each(const Readers&... readers) {
  int accepted = 0;
  const auto attempt = [&](const auto& reader) {
    try {
      reader();
      ++accepted;
    } catch (const InputError&) {
      return;
    }
  };
  (attempt(readers), ...);
  if (accepted == 0) throw InputError("refused by every reader");
}

// What a splitter yields when the stream comes in pieces of this size.
template <class Splitter>
std::vector<std::string> split_stream(std::string_view input, std::size_t piece_bytes) {
  constexpr std::size_t limit_bytes = 1024;
  std::vector<std::string> units;
  const auto receive = [&](std::string_view json) {
    // The copy lets the address sanitizer check that the padding is there.
    const std::string padded(json.data(), json.empty() ? 0 : json.size() + kubernetes::json_padding);
    units.push_back(padded.substr(0, json.size()));
    require(kubernetes::raw_string_member(kubernetes::raw_member(json, "object"), "kind").size() <= json.size(),
            "a member lies within its object");
  };
  Splitter splitter(receive, limit_bytes);
  try {
    for (std::size_t at = 0; at < input.size(); at += piece_bytes) splitter.feed(input.substr(at, piece_bytes));
    if constexpr (std::is_same_v<Splitter, kubernetes::ListSplitter>) units.emplace_back(splitter.finish());
  } catch (const InputError&) {
    units.emplace_back("refused");
  }
  return units;
}

template <class Splitter>
void check_splitter(std::string_view input) {
  const std::vector<std::string> whole = split_stream<Splitter>(input, input.size());
  for (const std::size_t piece_bytes : {1U, 97U}) {
    require(split_stream<Splitter>(input, piece_bytes) == whole, "where pieces end makes no difference");
  }
}

void check_scalable(clusterapi::Kind kind, std::string_view json) {
  const clusterapi::Options options;
  const clusterapi::Scalable group = clusterapi::decode_scalable(kind, json, options.api_group);
  std::vector<std::string> notices;
  clusterapi::read_group_options(group.annotations, options.api_group, notices);
  const auto bounds = clusterapi::read_bounds(group.annotations, options.api_group);
  require(!bounds || (bounds->min >= 0 && bounds->min <= bounds->max), "bounds are in order");
  clusterapi::read_declared(group, nullptr, options, notices);
}

// Planners rely on these, also of an object that is not understood.
template <class T>
void check_bounds(const T& object) {
  const auto check_pods = [](std::int64_t pods) { require(pods >= 0 && pods <= most_foreseen_pods, "pods are few"); };
  if constexpr (std::is_same_v<T, DeviceClaim> || std::is_same_v<T, DeviceClaimTemplate>) {
    for (const DeviceRequest& request : object.spec->requests) {
      for (const DeviceAlternative& alternative : request.alternatives)
        require(alternative.count.value_or(1) > 0, "a request is for a device or more");
    }
  } else if constexpr (std::is_same_v<T, CapacityBuffer>) {
    check_pods(object.replicas.value_or(0));
  } else if constexpr (std::is_same_v<T, ProvisioningRequest>) {
    for (const PodSet& set : object.pod_sets) check_pods(set.count);
  } else if constexpr (std::is_same_v<T, Controller>) {
    require(object.due >= 0 && object.due <= object.parallelism, "no more pods are due than may run");
  }
}

}  // namespace

void pod(std::string_view input) {
  const auto check = [](const PodShape& shape) {
    require(shape.requests.pods == 1 && shape.requests.millicores >= 0 && shape.grace >= 0s, "a shape is sane");
  };
  try_each([&] { check(kubernetes::decode_template(input, "default", {OwnerKind::DaemonSet, "d"})); },
           [&] {
             const auto observed = kubernetes::decode_object(Source::Pods, input);
             if (observed) check(*std::get<Shared<Pod>>(observed->object)->shape);
           });
}

void object(std::string_view input) {
  const Padded json(input);
  bool accepted = false;
  for (const Source source : all_sources) {
    if (source == Source::Groups || source == Source::Pods) continue;
    kubernetes::Decoder decoder(source);
    const kubernetes::Decoded decoded = decoder.decode(json.text());
    require(decoded.object.has_value() == decoded.problem.empty(), "there is either an object or a problem");
    const ObjectName name = decoder.identify(json.text());
    require(!decoded.object || name == decoded.name, "a deletion finds the same name");
    if (decoded.object) std::visit([](const auto& held) { check_bounds(*held); }, *decoded.object);
    accepted = accepted || (decoded.object && !problem_of(*decoded.object));
  }
  if (!accepted) throw InputError("refused as every kind");
}

void marks(std::string_view input) {
  const auto idle = kubernetes::parse_idle_mark(input);
  const auto removal = kubernetes::parse_removal_mark(input);
  if (!idle && !removal) throw InputError("refused as either mark");
  require(!idle || kubernetes::parse_idle_mark(kubernetes::format_idle_mark(*idle)) == idle, "a mark reads back");
  require(!removal || kubernetes::parse_removal_mark(kubernetes::format_removal_mark(*removal)) == removal,
          "an intent reads back");
}

void priorities(std::string_view input) {
  const std::vector<PriorityTier> tiers = kubernetes::parse_priorities(input).tiers;
  require(std::ranges::is_sorted(tiers, std::greater(), &PriorityTier::priority), "the highest tier comes first");
}

void stream(std::string_view input) {
  check_splitter<kubernetes::ListSplitter>(input);
  check_splitter<kubernetes::EventSplitter>(input);
}

// An API server's refusal, or a credential plugin's output.
void reply(std::string_view input) {
  if (kubernetes::parse_api_status(input).code != 0) return;
  const auto credential = kubernetes::parse_exec_credential(input, "client.authentication.k8s.io/v1");
  require(credential.authorization.find_first_of("\r\n") == std::string::npos, "a credential stays in its header");
}

void cluster_api(std::string_view input) {
  const Padded padded(input);
  const std::string_view json = padded.text();
  try_each([&] { check_scalable(clusterapi::Kind::MachineDeployment, json); },
           [&] { check_scalable(clusterapi::Kind::MachineSet, json); },
           [&] { check_scalable(clusterapi::Kind::MachinePool, json); },
           [&] { clusterapi::decode_machine(json, "cluster.x-k8s.io"); },
           [&] { clusterapi::decode_template_status(json); },
           [&] { clusterapi::decode_page(json, clusterapi::decode_name); }, [&] { clusterapi::decode_versions(json); },
           [&] { clusterapi::decode_plurals(json); });
}

}  // namespace nodetide::fuzz
