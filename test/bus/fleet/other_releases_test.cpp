#include <gmock/gmock.h>

#include <map>

#include "bus/fleet/agent.hpp"
#include "bus/fleet/link.hpp"

// Each test plays the other release itself, by the text of its session lines.
namespace nodetide::fleet {
namespace {

class StoppedClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return Time(24h * 20'000); }
};

// The far end of one session.
class FarEnd final : public Transport {
 public:
  void publish(const std::string& /*subject*/, std::string_view message) override {
    const Packet packet = unpack(message);
    if (const auto* said = std::get_if<Hello>(&packet.header)) hello = *said;
    if (const auto* goodbye = std::get_if<Goodbye>(&packet.header)) heard += "goodbye: " + goodbye->why;
    heard += packet.body;
  }
  std::unique_ptr<Subscription> subscribe(const std::string& /*subject*/, Handler handler) override {
    handler_ = std::move(handler);
    return nullptr;
  }
  [[nodiscard]] std::size_t largest_message() const override { return 1'000'000; }

  void offer() { handler_("", pack(Offer{hello, HubId("hub"), session})); }
  void send(const std::string& lines) { handler_("", pack(Frame{session, ++sent_, 0, StoppedClock().now()}, lines)); }

  const SessionId session{1};
  Hello hello;
  std::string heard;

 private:
  Handler handler_;
  std::uint64_t sent_ = 0;
};

class LaterHub : public testing::Test {
 protected:
  LaterHub() {
    agent_.on_command([this](Command command) { carried_out_.push_back(std::move(command)); });
    agent_.publish(Leading{Epoch(1)});
    agent_.turn();
    hub_.offer();
    agent_.turn();
  }

  void command(int serial, const std::string& rest) {
    hub_.send(R"({"Command":{"id":{"serial":)" + std::to_string(serial) + "}," + rest + "}}\n");
    agent_.turn();
  }

  FarEnd hub_;
  StoppedClock clock_;
  std::vector<Command> carried_out_;
  Agent agent_{{.cluster = ClusterName("c")},
               {.transport = hub_, .clock = clock_, .wake = [] {}, .tell = [](Tone, const std::string&) {}}};
};

TEST_F(LaterHub, TheAgentDeclaresWhatItKnows) {
  const std::vector<Line> lines = LineReader(1U << 20U).read(hub_.heard);
  EXPECT_TRUE(std::get<Greeting>(lines.at(0)).settings.edge == EdgeCapabilities::of_this_release());
}

TEST_F(LaterHub, TheAgentRefusesAnUnknownCommandOrFieldAndStaysAttached) {
  command(1, R"("action":{"Hibernate":{"node":"n"}})");
  command(2, R"("action":{"RemoveMachines":{"group":"g","departures":[{"machine":"m"},{"only_if":"idle"}]}})");
  command(3, R"("approved_by":"me","action":{"Resize":{"group":"g","to":2}})");
  command(4, R"("action":{"Resize":{"group":"g","to":2}})");
  ASSERT_EQ(carried_out_.size(), 1U);
  EXPECT_EQ(carried_out_.front().id.serial, 4U);

  std::map<std::uint64_t, std::string> refused;
  for (const Line& line : LineReader(1U << 20U).read(hub_.heard)) {
    const auto* result = std::get_if<CommandResult>(std::get_if<Event>(&line));
    if (result != nullptr && result->outcome == Outcome::Refused)
      refused[result->command.serial] = result->reason.detail;
  }
  EXPECT_THAT(refused, testing::ElementsAre(testing::Pair(1U, testing::EndsWith("Hibernate")),
                                            testing::Pair(2U, testing::EndsWith("RemoveMachines.departures.only_if")),
                                            testing::Pair(3U, testing::EndsWith("Command.approved_by"))));
}

TEST_F(LaterHub, TheAgentPassesOnAReportWithALaterActReasonAndField) {
  command(1, R"("action":{"Announce":{"decision":{"act":"Polish","shine":3,"reason":{"cause":"TooDull"}}}})");
  const Decision& decision = std::get<Announce>(carried_out_.at(0).action).decision;
  EXPECT_EQ(name_of(decision.act), "Polish");
  EXPECT_EQ(name_of(decision.reason.cause), "TooDull");
}

class OtherAgent : public testing::Test {
 protected:
  void send(const std::string& lines) {
    agent_.send(lines);
    link_.turn(clock_.now());
  }

  FarEnd agent_;
  StoppedClock clock_;
  CoreOrder core_;
  std::string told_;
  HubParts parts_{.lobby = agent_,
                  .sessions = agent_,
                  .clock = clock_,
                  .wake = [] {},
                  .start_core =
                      [this](CoreOrder order) {
                        core_ = std::move(order);
                        return std::make_unique<Core>();
                      },
                  .tell = [this](Tone, const ClusterName&, const std::string& text) { told_ += text; }};
  Link link_{ClusterName("c"), {.hub = HubId("hub"), .session = agent_.session}, parts_};
};

TEST_F(OtherAgent, TheHubLeavesOutALaterKind) {
  send(R"({"Greeting":{"settings":{"edge":{"sources":["Pods","Widgets"]}}}}
{"Event":{"Observed":{"source":"Widgets","object":{"Widget":{}}}}}
{"Event":{"Eclipse":{}}}
{"Event":{"Leading":{"epoch":2,"shine":3}}}
)");
  EXPECT_TRUE(core_.port->take(10) == std::vector<Event>{Leading{Epoch(2)}});
  EXPECT_THAT(told_, testing::HasSubstr("its agent watches Widgets"));
}

TEST_F(OtherAgent, TheHubSendsNothingThatAnEarlierAgentDoesNotKnow) {
  send("{\"Greeting\":{\"settings\":{\"dry_run\":false}}}\n");
  core_.port->send({.id = {.serial = 1}, .action = RemoveMachines{.departures = {{.lost = true}}}});
  core_.port->send({.id = {.serial = 2}, .action = Resize{GroupId("g"), 1, 2}});
  core_.port->send({.id = {.serial = 3}, .action = WriteObjectStatus{}});
  core_.port->send({.id = {.serial = 4}, .action = CopyPodTemplate{}});
  link_.turn(clock_.now());
  const std::vector<Line> sent = LineReader(1U << 20U).read(agent_.heard);
  ASSERT_EQ(sent.size(), 1U);
  EXPECT_EQ(std::get<Command>(sent.front()).id.serial, 2U);
  const auto result = std::get<CommandResult>(core_.port->take(10).at(0));
  EXPECT_EQ(result.command.serial, 1U);
  EXPECT_EQ(result.outcome, Outcome::Refused);
  EXPECT_EQ(result.reason.cause, Cause::UnknownCommand);
}

}  // namespace
}  // namespace nodetide::fleet
