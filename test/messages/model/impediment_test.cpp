#include "messages/model/impediment.hpp"

#include <gtest/gtest.h>

#include "messages/codec/digest.hpp"
#include "messages/codec/document.hpp"
#include "messages/model/group.hpp"

namespace nodetide {
namespace {

TEST(Impediment, IsStoredAsTheTextThatSaysWhy) {
  const auto group = from_versioned_json<Group>(R"({"version":1,"data":{"rolling":"an upgrade","paused":""}})", 1);
  EXPECT_TRUE(group.rolling.holds());
  EXPECT_EQ(group.rolling.why(), "an upgrade");
  EXPECT_FALSE(group.paused.holds());
  EXPECT_FALSE(group.problem.holds());
  EXPECT_NE(to_versioned_json(group, 1).find(R"("rolling":"an upgrade")"), std::string::npos);
  EXPECT_EQ(digest_of(group.rolling, group.paused), digest_of(std::string("an upgrade"), std::string()));
}

}  // namespace
}  // namespace nodetide
