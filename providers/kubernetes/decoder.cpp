#include "providers/kubernetes/decoder.hpp"

#include <fmt/core.h>

#include <cstring>
#include <stdexcept>

#include "messages/model/text.hpp"
#include "providers/kubernetes/decode.hpp"
#include "providers/kubernetes/kinds.hpp"
#include "providers/kubernetes/priorities.hpp"
#include "providers/kubernetes/splitter.hpp"

namespace nodetide::kubernetes {
namespace {

void refuse_fault(const std::string& fault) {
  if (!fault.empty()) throw InputError(fault);
}

// A fault can hide that the text is not JSON, and the object's deletion would then have no name.
void refuse_broken_json(Decoder& decoder, std::string_view json, const ObjectName& name, const std::string& fault) {
  if (!fault.empty() && decoder.identify(json) != name) throw InputError(fault);
}

void note_fault(Object& object, const std::string& fault) {
  std::visit(
      [&]<class T>(Shared<T>& held) {
        if constexpr (MayBeFaulty<T>) {
          T faulty = *held;
          faulty.problem = Impediment(fault);
          held = share(std::move(faulty));
        } else {
          refuse_fault(fault);
        }
      },
      object);
}

const KindReader& reader_of(Source source) {
  for (const std::span<const KindReader> readers :
       {workload_readers(), storage_readers(), device_readers(), capacity_readers()}) {
    for (const KindReader& reader : readers) {
      if (reader.source == source) return reader;
    }
  }
  throw std::logic_error(fmt::format("{} have no KindReader", name_of(source)));
}

}  // namespace

ObjectName Decoder::name_in(const Metadata& metadata) const {
  if (metadata.name.empty()) throw InputError("metadata.name is missing");
  return id_in(metadata, source_);
}

ObjectName Decoder::identify(std::string_view json) {
  Metadata metadata;
  try {
    // Faults elsewhere do not matter to the name.
    std::ignore = reader_.read_padded(json, [&](OnDemandJson root) { read_object(root, metadata, {}); });
    return name_in(metadata);
  } catch (const InputError&) {
    return {};
  }
}

// managedFields are about half of a pod's JSON, and skipping them is faster than parsing them.
std::string_view Decoder::without_managed_fields(std::string_view json) {
  constexpr std::string_view opening = R"(,"managedFields":[)";
  const void* found = json.empty() ? nullptr : memmem(json.data(), json.size(), opening.data(), opening.size());
  if (found == nullptr) return json;
  const std::string_view before(json.begin(), static_cast<const char*>(found));
  const std::string_view list = json.substr(before.size() + opening.size() - 1);
  const std::size_t size = BracketScanner().scan(list);
  if (size == std::string_view::npos) return json;
  shortened_.assign(before).append(list.substr(size)).append(json_padding, ' ');
  return std::string_view(shortened_).substr(0, shortened_.size() - json_padding);
}

Decoded Decoder::decode(std::string_view json) {
  json = without_managed_fields(json);
  Decoded decoded;
  try {
    if (source_ == Source::Pods) {
      decode_pod(json, decoded);
    } else if (source_ == Source::Nodes) {
      decode_node(json, decoded);
    } else if (source_ == Source::Priorities || source_ == Source::SavedState) {
      decode_config(json, decoded);
    } else {
      decode_other(json, decoded);
    }
  } catch (const InputError& error) {
    decoded.problem = error.what();
  }
  return decoded;
}

void Decoder::decode_pod(std::string_view json, Decoded& decoded) {
  PodDraft draft;
  const std::string fault = reader_.read_padded(json, [&](OnDemandJson root) { draft.read(root); });
  decoded.name = name_in(draft.metadata());
  if (draft.ended()) return;
  decoded.object = share(draft.finish_pod(fault, shapes_));
  decoded.warnings = std::move(draft.metadata().warnings);
}

void Decoder::decode_config(std::string_view json, Decoded& decoded) {
  Metadata metadata;
  Labels data;
  const auto top = [&](std::string_view key, OnDemandJson value) {
    if (key == "data") data = read_labels(value);
  };
  const std::string fault =
      reader_.read_padded(json, [&](OnDemandJson root) { read_object(root, metadata, {.top = top}); });
  decoded.name = name_in(metadata);
  refuse_fault(fault);
  if (source_ == Source::SavedState) {
    data.erase("status");
    decoded.object = share(SavedState{Uid(std::string(metadata.uid)), std::move(data)});
    return;
  }
  const std::string* priorities = data.find("priorities");
  if (priorities == nullptr) throw InputError("the key priorities is missing");
  decoded.object = share(parse_priorities(*priorities));
}

void Decoder::decode_node(std::string_view json, Decoded& decoded) {
  Metadata metadata;
  Node node;
  const std::string fault = reader_.read_padded(json, [&](OnDemandJson root) { node = read_node(root, metadata); });
  decoded.name = name_in(metadata);
  refuse_broken_json(*this, json, decoded.name, fault);
  node.name.value = decoded.name.name;
  if (!fault.empty()) node.unsupported = Impediment(fault);
  decoded.object = share(std::move(node));
  decoded.warnings = std::move(metadata.warnings);
}

void Decoder::decode_other(std::string_view json, Decoded& decoded) {
  Metadata metadata;
  Object object;
  const std::string fault =
      reader_.read_padded(json, [&](OnDemandJson root) { object = reader_of(source_).read(root, metadata); });
  decoded.name = name_in(metadata);
  refuse_broken_json(*this, json, decoded.name, fault);
  if (!fault.empty()) note_fault(object, fault);
  decoded.object = std::move(object);
  decoded.warnings = std::move(metadata.warnings);
}

std::optional<Observed> decode_object(Source source, std::string_view json) {
  const std::string padded = std::string(json) + std::string(json_padding, ' ');
  Decoded decoded = Decoder(source).decode(std::string_view(padded).substr(0, json.size()));
  if (!decoded.problem.empty()) {
    const std::string name = decoded.name.name.empty() ? "" : " " + decoded.name.text();
    throw InputError(fmt::format("{}{}: {}", traits_of(source).resource.kind, name, decoded.problem));
  }
  if (!decoded.object) return std::nullopt;
  return Observed{source, std::move(decoded.name), *std::move(decoded.object)};
}

PodShape decode_template(std::string_view json, const std::string& namespace_name, const Owner& owner) {
  JsonReader reader;
  PodDraft draft;
  refuse_fault(reader.read(json, [&](OnDemandJson root) { draft.read(root); }));
  return draft.finish_template(namespace_name, owner);
}

}  // namespace nodetide::kubernetes
