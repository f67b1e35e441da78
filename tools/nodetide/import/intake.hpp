#pragma once

#include <map>
#include <set>

#include "providers/kubernetes/decoder.hpp"
#include "tools/nodetide/import/observation.hpp"
#include "tools/nodetide/import/splitting.hpp"

namespace nodetide::importer {

// All that the files held.
struct ImportedObjects {
  // File after file, and within each file in order of time, except for its initial list.
  std::vector<Observation> observations;
  // The creation of the first object that came after a watch had begun.
  std::optional<Time> first_newcomer;
  // The newest timestamp of all.
  Time latest;
  bool watched = false;
  // How many objects and events there were of each kind.
  std::map<std::string, std::int64_t> used;
  std::map<std::string, std::int64_t> skipped;
  std::vector<std::string> warnings;
};

// Reduces and dates the objects of one file after another.
class Intake {
 public:
  Intake(std::string cluster_api_group, std::string group_config_name)
      : cluster_api_group_(std::move(cluster_api_group)), group_config_name_(std::move(group_config_name)) {}

  // Throws InputError.
  void read(const Input& input);
  ImportedObjects finish() { return std::move(harvest_); }

 private:
  struct File {
    std::int64_t objects = 0;
    // Nothing but additions has come so far.
    bool listing = true;
    // A watch is in order, so no event is earlier than the one before it.
    Time clock;
    std::set<std::pair<Source, ObjectName>> dumped;
    bool repeats = false;
    // What was wrong with the first timestamp that could not be read.
    std::string bad_stamp;
  };

  void take(std::string_view json);
  void take_object(std::string_view json, std::string_view type);
  void replace_slices(const DeviceSlice& slice, const Observation& observation);
  // Each returns false for a kind that is not its own.
  bool take_kubernetes(std::string_view json, std::string_view kind, std::string_view group,
                       const Observation& observation);
  bool take_group_config(std::string_view json, std::string_view kind, std::string_view group, Observation observation);
  bool take_cluster_api(std::string_view json, std::string_view kind, std::string_view group, Observation observation);

  std::string cluster_api_group_;
  std::string group_config_name_;
  ImportedObjects harvest_;
  File file_;
  kubernetes::JsonReader reader_;
  std::map<Source, kubernetes::Decoder> decoders_;
  // The last version of each object, to drop the many updates that change nothing of use.
  std::map<std::pair<Source, ObjectName>, Object> known_;
  // Deleted ResourceSlices, by driver and pool. They go when that pool is next published.
  std::map<std::pair<std::string, std::string>, std::set<ObjectName>> withdrawn_;
};

}  // namespace nodetide::importer
