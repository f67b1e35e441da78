#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "providers/kubernetes/decode.hpp"
#include "support/text/file.hpp"
#include "test/fuzz/targets/targets.hpp"

namespace nodetide::fuzz {

// Keeps addresses out of the tests' names.
// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest looks for it in the namespace of Target.
void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

std::filesystem::path seeds_folder() { return std::filesystem::path(NODETIDE_SOURCE_DIR) / "test/fuzz/seeds"; }

class Seeds : public testing::TestWithParam<Target> {};

// A seed that its parser no longer accepts leaves the fuzzer at the first check. Findings are kept as "refused-*".
TEST_P(Seeds, AreAcceptedAndSurviveBeingCut) {
  int accepted = 0;
  for (const auto& file : std::filesystem::directory_iterator(seeds_folder() / GetParam().name)) {
    SCOPED_TRACE(file.path());
    const std::string seed = read_file(file.path());
    const bool valid = !file.path().filename().string().starts_with("refused");
    EXPECT_EQ(GetParam().accepts(seed), valid);
    accepted += valid ? 1 : 0;
    for (std::size_t cut = 0; cut < seed.size(); cut += 1 + (seed.size() / 32)) {
      EXPECT_NO_THROW(std::ignore = GetParam().accepts(seed.substr(0, cut))) << "cut at " << cut;
      EXPECT_NO_THROW(std::ignore = GetParam().accepts(std::string(seed).erase(cut, 1))) << "without byte " << cut;
    }
  }
  EXPECT_GT(accepted, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Seeds, testing::ValuesIn(all_targets().begin(), all_targets().end()),
                         [](const auto& test) { return std::string(test.param.name); });

// The target accepts a seed that any one kind takes, which says nothing of the kind that it is meant for.
TEST(ObjectSeeds, AreUnderstoodAsTheirOwnKinds) {
  for (const auto& [source, seed] : {std::pair{Source::DeviceClasses, "class-and-claim-template"},
                                     {Source::DeviceClaimTemplates, "class-and-claim-template"},
                                     {Source::DeviceSlices, "slice"},
                                     {Source::DeviceClaims, "claim"},
                                     {Source::PodTemplates, "pod-template"},
                                     {Source::CapacityBuffers, "buffer"},
                                     {Source::NamespaceQuotas, "resource-quota"},
                                     {Source::ProvisioningRequests, "request"},
                                     {Source::CapacityQuotas, "capacity-quota"},
                                     {Source::Jobs, "job"}}) {
    const auto observed = kubernetes::decode_object(source, read_file(seeds_folder() / "object" / seed));
    EXPECT_EQ(observed ? problem_of(observed->object).why() : "it was ignored", "") << seed;
  }
}

TEST(SeedFolders, AreExactlyTheTargets) {
  std::set<std::string> folders;
  for (const auto& folder : std::filesystem::directory_iterator(seeds_folder()))
    folders.insert(folder.path().filename());
  std::set<std::string> targets;
  for (const Target& target : all_targets()) targets.emplace(target.name);
  EXPECT_EQ(folders, targets);
}

}  // namespace
}  // namespace nodetide::fuzz
