#include <gtest/gtest.h>

#include "messages/model/text.hpp"
#include "providers/clusterapi/provider.hpp"
#include "providers/clusterapi/scope.hpp"
#include "test/support/loopback/fixtures.hpp"

namespace nodetide::clusterapi {
namespace {

std::string refusal_of(const Options& options) {
  try {
    validate(options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Discovery, WatchesEveryNamespaceThatIsNamed) {
  using Names = std::set<std::string>;
  EXPECT_EQ(Scope({"clusterapi:namespace=a", "clusterapi:namespace=b,x=y"}).namespaces(), (Names{"a", "b"}));
  EXPECT_EQ(Scope({"clusterapi:namespace=a", "clusterapi:clusterName=c"}).namespaces(), Names{""});
  EXPECT_EQ(Scope({}).namespaces(), Names{""});
}

TEST(Discovery, ABadSpecNamesTheFlag) {
  for (const char* spec : {"", "clusterapi", "asg:tag=a", "clusterapi:prod", "clusterapi:a=b=c", "clusterapi:a=b:c",
                           "clusterapi:namespace=", "clusterapi:clusterName=", "clusterapi:namespace=../x",
                           "clusterapi:namespace=a,namespace=b"}) {
    EXPECT_TRUE(refusal_of({.auto_discovery = {spec}}).starts_with("--node-group-auto-discovery=")) << spec;
  }
  EXPECT_EQ(refusal_of({.auto_discovery = {"clusterapi:", "clusterapi: namespace=a, example.com/b=,"}}), "");
}

TEST(Environment, ABadVariableIsNamed) {
  EXPECT_NE(refusal_of({.api_group = "a/b"}).find("CAPI_GROUP"), std::string::npos);
  EXPECT_NE(refusal_of({.api_version = "cluster.x-k8s.io/v1beta1"}).find("CAPI_VERSION"), std::string::npos);
  EXPECT_NE(refusal_of({.default_architecture = "x86"}).find("CAPI_SCALE_ZERO_DEFAULT_ARCH"), std::string::npos);
}

TEST(Environment, AVariableIsTrimmedAndAnEmptyOneIsUnset) {
  const test::ScopedVariable version("CAPI_VERSION", " v1beta1\n");
  const test::ScopedVariable group("CAPI_GROUP", "");
  const Options options = read_options({});
  EXPECT_EQ(options.api_version, "v1beta1");
  EXPECT_EQ(options.api_group, "cluster.x-k8s.io");
}

}  // namespace
}  // namespace nodetide::clusterapi
