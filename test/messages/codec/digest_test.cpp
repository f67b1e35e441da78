#include "messages/codec/digest.hpp"

#include <gtest/gtest.h>

#include "bus/quota/policy.hpp"
#include "messages/model/group.hpp"
#include "messages/model/pod.hpp"
#include "messages/protocol/address.hpp"

namespace nodetide {
namespace {

// One record in two releases.
struct EarlierPort {
  int number = 0;
  static constexpr std::size_t original_fields = 1;
  NODETIDE_STORED_RECORD(EarlierPort, "Port", (number, "number"));
};

struct LaterPort {
  int number = 0;
  bool open = true;
  bool shared = true;
  static constexpr std::size_t original_fields = 1;
  NODETIDE_STORED_RECORD(LaterPort, "Port", (number, "number"), (open, "open"), (shared, "shared"));
};

static_assert(EarlierPort::has_stored_names && LaterPort::has_stored_names);

template <class Port>
struct PortList {
  std::vector<Port> ports;
  static constexpr std::size_t original_fields = 1;
  NODETIDE_STORED_RECORD(PortList, "Harbour", (ports, "ports"));
};

TEST(StoredDigest, ANewFieldOfANestedRecordCountsOnlyWhenItIsSet) {
  const auto later = [](const LaterPort& port) { return stored_digest_of(PortList<LaterPort>{{port}}); };
  EXPECT_EQ(later({80}), stored_digest_of(PortList<EarlierPort>{{{80}}}));
  EXPECT_NE(later({80, false, true}), later({80}));
  EXPECT_NE(later({80, false, true}), later({80, true, false}));
}

// The numbers come from the code of release 0.1.0. Every nested record is present.
TEST(StoredDigest, IsAsReleased) {
  const Requirement requirement{"tier", Operator::NotIn, {"a", "b"}};
  const LabelSelector selector{{requirement}};
  const Resources resources{500, 1 << 20, 7, 1, {{"nvidia.com/gpu", 2}}};
  const PodShape shape{.namespace_name = "shop",
                       .owner = {OwnerKind::StatefulSet, "db"},
                       .requests = resources,
                       .host_ports = {{"10.0.0.1", "UDP", 53}},
                       .node_affinity = NodeSelector{{{{requirement}, {}}}},
                       .tolerations = {{"spot", TolerationOperator::Exists, "", TaintEffect::NoExecute}},
                       .anti_affinity = {{selector, {"shop"}, selector, "zone"}},
                       .spread = {{selector, "zone", 2, 3, false, true}},
                       .claims = {{"data", true}},
                       .disks = {{DiskKind::Rbd, "d", true}},
                       .safe_to_evict = SafeToEvict::OnCompletion};
  const DeclaredNode declared{.resources = resources, .taints = {{"spot", "yes", TaintEffect::PreferNoSchedule}}};
  const quota::Limit limit{"gpus", "nvidia.com/gpu", 64, selector, {}};
  const Address address{Role::Actuator, "node-1"};
  EXPECT_EQ(seal(shape)->digest, Digest(1468317440377683324U));
  EXPECT_EQ(stored_digest_of(declared), Digest(10320236088267391744U));
  EXPECT_EQ(stored_digest_of(limit), Digest(1174543216506798858U));
  EXPECT_EQ(stored_digest_of(address), Digest(11687477574364140830U));
}

}  // namespace
}  // namespace nodetide
