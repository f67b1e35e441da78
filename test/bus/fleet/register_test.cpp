#include "bus/fleet/register.hpp"

#include <gtest/gtest.h>

#include "support/text/file.hpp"

namespace nodetide::test {
namespace {

class ClusterRegister : public testing::Test, protected Clock {
 protected:
  [[nodiscard]] Time now() const override { return now_; }

  const fleet::ClusterName east_{"east"};
  const fleet::LeaseTable holding_east_{{{fleet::HubId("hub"), 1, {east_}}}};
  const Time start_{24h * 20'000};
  Time now_ = start_;
  MemoryStore store_;
};

TEST_F(ClusterRegister, RemembersADeadClusterAcrossAWipeAndForLaterHubs) {
  fleet::Register first(store_, *this);
  first.update(holding_east_);
  store_.wipe();
  now_ += 1h;
  first.update({});
  fleet::Register later(store_, *this);
  later.update({});
  EXPECT_EQ(later.clusters(), (fleet::Register::LastHeld{{east_, start_}}));

  now_ += fleet::longest_absence;
  later.update({});
  EXPECT_TRUE(later.clusters().empty());
}

TEST_F(ClusterRegister, Version1OpensWhole) {
  store_.write(fleet::register_key, read_file(NODETIDE_SOURCE_DIR "/test/samples/fleet/register-1.json"), 0);
  now_ += 1h;
  fleet::Register hub(store_, *this);
  hub.update({});
  EXPECT_EQ(hub.clusters(), (fleet::Register::LastHeld{{east_, start_}}));
}

TEST_F(ClusterRegister, ReplacesADamagedListAndSeldomWrites) {
  store_.write(fleet::register_key, "{", 0);
  fleet::Register hub(store_, *this);
  for (; now_ < start_ + 50s; now_ += 1s) hub.update(holding_east_);
  EXPECT_EQ(store_.read(fleet::register_key).value_or(Stored{}).revision, 2U);
}

}  // namespace
}  // namespace nodetide::test
