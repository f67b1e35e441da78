#include <gtest/gtest.h>

#include "support/environment.hpp"
#include "test/support/control_plane/tooling.hpp"
#include "test/tools/nodetide/server/browser.hpp"
#include "test/tools/nodetide/server/served.hpp"

namespace nodetide::test {
namespace {

class Page : public testing::Test {
 protected:
  void SetUp() override {
    NODETIDE_REQUIRE_PROGRAM("chromium");
    NODETIDE_REQUIRE_PROGRAM("chromedriver");
  }
};

TEST_F(Page, ShowsABusyHourAndExplainsIt) {
  Served served;
  served.play_busy_hour();
  Browser browser;
  browser.open(served.url());
  ASSERT_TRUE(browser.shows("#groups", "backed off"));
  EXPECT_TRUE(browser.shows("#groups", "cooldown"));
  EXPECT_TRUE(browser.shows("#pods", "Insufficient cpu"));
  EXPECT_TRUE(browser.shows("#nodes", "must stay unneeded"));
  EXPECT_TRUE(browser.shows("#decisions", "grow web from 15 to 19"));
  EXPECT_EQ(browser.evaluate("document.querySelector('#groups .ready').getBBox().height"), "29");
  EXPECT_EQ(browser.evaluate("performance.getEntriesByType('resource').every(r => r.name.startsWith(origin))"), "true");
  // This is how docs/web.png is made.
  if (const std::string path = environment_variable("NODETIDE_SCREENSHOT"); !path.empty())
    write_text(path, browser.screenshot());

  const std::string background = "getComputedStyle(document.body).backgroundColor";
  const std::string light = browser.evaluate(background);
  browser.prefer("dark");
  EXPECT_NE(browser.evaluate(background), light);
  browser.click("#pods [data-subject^='pod/shop/warehouse']");
  EXPECT_TRUE(browser.shows("#why", "needs 64 cpu, the node offers 4"));
}

TEST_F(Page, HasCostsAndMovesOnlyWhileThereAreAny) {
  Served served;
  served.play_oversized();
  Browser browser;
  browser.open(served.url());
  ASSERT_TRUE(browser.shows("#moves", "1 node of small"));
  EXPECT_TRUE(browser.shows("#groups", "0.750 unrequested"));
  EXPECT_TRUE(browser.shows("#totals", "1.000"));
  const std::string visible =
      "[...document.querySelectorAll('#moves, #rooms, #claims, #groups .cost')].filter(e => e.offsetWidth).length";
  EXPECT_EQ(browser.evaluate(visible), "2");
  served.publish(crowded_overview(1));
  ASSERT_TRUE(browser.shows("#groups", "pool"));
  EXPECT_EQ(browser.evaluate(visible), "0");
}

TEST_F(Page, StaysSmallAndLiveWithFiveThousandNodes) {
  Browser browser;
  {
    Served served;
    browser.open(served.url());
    ASSERT_TRUE(browser.shows("#state", "standby"));
    served.publish(crowded_overview(5000));
    ASSERT_TRUE(browser.shows("#nodes .range", "1–50 of 5,000"));
    EXPECT_TRUE(browser.shows("#totals", "10,000"));
    EXPECT_LT(std::stoi(browser.evaluate("document.querySelectorAll('*').length")), 1000);
    browser.click("#nodes .next");
    EXPECT_TRUE(browser.shows("#nodes .range", "51–100 of 5,000"));
    served.publish(crowded_overview(20));
    EXPECT_TRUE(browser.shows("#nodes .range", "1–20 of 20"));
    served.publish(crowded_overview(5000));
    browser.type("#search", "node-4321");
    EXPECT_TRUE(browser.shows("#nodes .range", "1–1 of 1"));
    EXPECT_TRUE(browser.shows("#nodes", "node-4321"));
  }
  EXPECT_TRUE(browser.shows("#state", "offline"));
}

TEST_F(Page, NeverPassesOldDataForLive) {
  Served served;
  Overview overview = crowded_overview(3);
  overview.counts.parked = 2;
  overview.rejected_config = {"ConfigMap a/\u202e-\u202c is invalid"};
  served.publish(overview);
  Browser browser;
  browser.open(served.url());
  ASSERT_TRUE(browser.shows("#state.good", "live"));
  EXPECT_TRUE(browser.shows("#notices", "a/\\u202e-\\u202c is invalid"));
  EXPECT_TRUE(browser.shows("#totals", "parked"));
  served.pass(22s);
  EXPECT_TRUE(browser.shows("#state.bad", "stale for 22s"));
  served.pulse();
  browser.click("#nodes .link");
  ASSERT_TRUE(browser.shows("#why", "budget shop/db"));

  // First requests fail, and then they hang.
  browser.evaluate("window.fetch = () => Promise.reject(new TypeError())");
  EXPECT_TRUE(browser.shows("#state.bad", "offline"));
  EXPECT_TRUE(browser.shows("#why", "old: nodetide has given no newer answer"));
  browser.open(served.url());
  ASSERT_TRUE(browser.shows("#state.good", "live"));
  browser.evaluate("window.fetch = () => new Promise(() => {})");
  EXPECT_TRUE(browser.shows("#state.bad", "no answer"));
  EXPECT_TRUE(browser.shows("#notices", "s old."));
}

TEST_F(Page, AsksForTheTokenAndShowsHostileNamesAsText) {
  const std::string hostile = R"("'><img src=x onerror=document.title=1><b id=injected>&amp;#?%41)";
  const Scratch folder;
  folder.write("token", "sesame");
  Served served({"--explain-token-file=" + folder.path() + "/token"});
  served.publish(overview_naming(hostile));
  served.tell(Announce{{.reason = {Cause::BadConfiguration, hostile}}});
  Browser browser;
  browser.open(served.url(Browser::remote_name));
  ASSERT_TRUE(browser.shows("#login", "Token"));
  EXPECT_EQ(browser.evaluate("document.body.textContent.includes('injected')"), "false");
  browser.type("#token", "sesame");
  browser.click("#login button");
  for (const char* part : {"#notices", "#groups", "#rooms", "#pods", "#nodes", "#claims", "#decisions"})
    EXPECT_TRUE(browser.shows(part, hostile)) << part;
  EXPECT_TRUE(browser.shows("#groups", "8 × " + hostile));
  EXPECT_TRUE(browser.shows("#rooms", "1 missing"));
  for (const auto& [link, words] : {std::pair{"#rooms .link", "Why: "}, {"#claims .link", "asks for "}}) {
    browser.click(link);
    EXPECT_TRUE(browser.shows("#why", words + hostile));
    browser.click("#close");
  }
  browser.click("#nodes .link");
  EXPECT_TRUE(browser.shows("#why", "What keeps it: " + hostile));
  EXPECT_EQ(browser.evaluate("document.title + document.querySelector('#injected')"), "nodetidenull");
  folder.write("token", "another");
  EXPECT_TRUE(browser.shows("#login", "Token"));
}

}  // namespace
}  // namespace nodetide::test
