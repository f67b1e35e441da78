#include "providers/group_options.hpp"

#include <gtest/gtest.h>

#include "tools/nodetide/flags/options.hpp"

namespace nodetide {
namespace {

std::string unusual_value(const std::optional<double>& /*option*/) { return "0.125"; }
std::string unusual_value(const std::optional<Duration>& /*option*/) { return "77s"; }
std::string unusual_value(const std::optional<bool>& /*option*/) { return "true"; }

TEST(GroupOptions, EachHasAFlagThatDoesTheSameForAllGroups) {
  GroupOptions().visit_by_flag([](std::string_view flag, const auto& option) {
    SCOPED_TRACE(flag);
    const std::string value = unusual_value(option);
    const GroupPolicy by_flag(parse_flags({"--" + std::string(flag) + "=" + value}).settings, {});
    EXPECT_NE(by_flag, GroupPolicy({}, {}));

    std::string annotation(flag);
    std::erase(annotation, '-');
    GroupOptions own;
    EXPECT_EQ(take_named_option(annotation, value, own), "");
    EXPECT_EQ(GroupPolicy({}, own), by_flag);
  });
}

TEST(GroupOptions, TheGroupsOwnValueWinsAndIsCapped) {
  const Settings settings = parse_flags({"--scale-down-unneeded-time=1m", "--scale-down-unready-time=2m"}).settings;
  const GroupPolicy policy(settings, {.unneeded_time = 5s, .provision_time = Duration::max()});
  EXPECT_EQ(policy.unneeded_time, 5s);
  EXPECT_EQ(policy.unready_time, 2min);
  EXPECT_EQ(policy.provision_time, 24h * 365 * 100);
}

}  // namespace
}  // namespace nodetide
