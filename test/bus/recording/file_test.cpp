#include <fstream>
#include <future>
#include <sstream>

#include "bus/local/local_bus.hpp"
#include "bus/recording/recording_bus.hpp"
#include "bus/recording/rotation.hpp"
#include "test/support/builders.hpp"
#include "test/support/folder.hpp"

namespace nodetide::test {
namespace {

using recording::Delivered;
using recording::Entry;
using recording::Recorder;

constexpr Time file_noon{24h * 20'000 + 12h};
constexpr std::string_view bare_opening = "{\"Opening\":{\"version\":1}}\n";

Delivered observation(const Shared<Pod>& pod, Time time = file_noon) {
  return {.time = time, .events = {Observed{Source::Pods, pod->id(), pod}}};
}

const Pod& pod_in(const Delivered& step) {
  return *std::get<Shared<Pod>>(std::get<Observed>(step.events.at(0)).object);
}

struct Reading {
  std::vector<Delivered> steps;
  std::string warning;
  std::string error;
};

Reading read_bytes(const std::string& bytes) {
  Reading reading;
  try {
    recording::Reader reader(std::make_unique<std::istringstream>(bytes), "FILE");
    while (std::optional<Entry> entry = reader.next()) {
      if (auto* step = std::get_if<Delivered>(&*entry)) reading.steps.push_back(std::move(*step));
    }
    reading.warning = reader.warning();
  } catch (const InputError& error) {
    reading.error = error.what();
  }
  return reading;
}

class File : public RecordingTest {
 protected:
  // A frame for the opening and for each step. Returns where each ends.
  std::vector<std::size_t> write(const std::vector<Delivered>& steps) {
    recording::Writer writer(path_);
    writer.write(recording::Opening{});
    writer.flush();
    std::vector<std::size_t> ends{writer.size()};
    for (const Delivered& step : steps) {
      writer.write(step);
      writer.flush();
      ends.push_back(writer.size());
    }
    writer.write(recording::Closing{});
    return ends;
  }

  const Shared<PodShape> web_ = a_shape("web").cpu(1).spread(zone_label).avoids("db").claim("data");
  const std::vector<Delivered> three_{observation(a_pod("web-1", web_)), observation(a_pod("web-2", web_).on("n1")),
                                      observation(a_pod("web-3", web_))};
};

TEST_F(File, GivesBackAwkwardValuesExactly) {
  PodShape unsealed = *web_;
  unsealed.priority = -5;
  const Command command{
      .id = {{Role::Group, "a b/\"c\""}, file_noon + 1ns, ~std::uint64_t{0}},
      .deadline = Time::max(),
      .action = Announce{{.time = Time::min(), .reason = {Cause::Empty, "tab\t\\ é \xff\xc3"}, .reaction = -1ns}}};
  const Group group{.id = GroupId("g\né"),
                    .options = {.utilization_threshold = 0.1, .gpu_utilization_threshold = 1e300}};
  const std::vector<Delivered> steps{
      three_[0],
      observation(a_pod("odd", share(unsealed)), file_noon + 999'999'999ns),
      {.time = file_noon + 1ns, .events = {Observed{Source::Groups, {}, share(group)}}, .commands = {{command}}},
      {.receiver = {Role::Edge}, .sequence = 7, .wake = Time{}, .crash = "", .forced = true}};
  write(steps);
  const Reading reading = read_bytes(read_file(path_));
  EXPECT_EQ(reading.error + reading.warning, "");
  EXPECT_TRUE(reading.steps == steps) << dump_of(path_);
}

TEST_F(File, WritesAShapeOnceAndSharesItAgain) {
  write(three_);
  const std::string text = dump_of(path_);
  EXPECT_EQ(text.find("anti_affinity"), text.rfind("anti_affinity"));
  const Reading reading = read_bytes(read_file(path_));
  ASSERT_TRUE(reading.steps == three_);
  EXPECT_EQ(pod_in(reading.steps[0]).shape.get(), pod_in(reading.steps[2]).shape.get());
}

TEST_F(File, ForgetsShapesAndWritesThemAgainIfNeedBe) {
  recording::Writer writer(path_);
  writer.write(recording::Opening{});
  for (int job = 0; job <= 4200; ++job) writer.write(observation(a_pod("p", a_shape(std::to_string(job % 4200)))));
  writer.write(recording::Closing{});
  EXPECT_NE(dump_of(path_).find("{\"Forget\":"), std::string::npos);
  const Reading reading = read_bytes(read_file(path_));
  ASSERT_EQ(reading.steps.size(), 4201U) << reading.error;
  EXPECT_TRUE(reading.steps.front() == reading.steps.back());
  EXPECT_NE(pod_in(reading.steps.front()).shape.get(), pod_in(reading.steps.back()).shape.get());
}

TEST_F(File, OpensWhereverItIsCut) {
  const std::vector<std::size_t> ends = write(three_);
  const std::string bytes = read_file(path_);
  for (std::size_t cut = ends[0]; cut < bytes.size(); ++cut) {
    const Reading reading = read_bytes(bytes.substr(0, cut));
    ASSERT_EQ(reading.error, "") << cut;
    ASSERT_NE(reading.warning, "") << cut;
    ASSERT_GE(std::ssize(reading.steps), std::ranges::upper_bound(ends, cut) - ends.begin() - 1) << cut;
    ASSERT_TRUE(std::equal(reading.steps.begin(), reading.steps.end(), three_.begin())) << cut;
  }
  EXPECT_EQ(read_bytes(bytes.substr(0, ends[2]) + std::string(5000, '\0')).steps.size(), 2U);
}

TEST_F(File, NamesTheOffsetOfAnyDamagedByte) {
  const std::vector<std::size_t> ends = write(three_);
  for (std::size_t at = ends[1]; at < ends[2]; ++at) {
    std::string bytes = read_file(path_);
    bytes[at] = static_cast<char>(~bytes[at]);
    const Reading reading = read_bytes(bytes);
    ASSERT_NE(reading.error.find("offset " + std::to_string(ends[1]) + ":"), std::string::npos) << at << reading.error;
    ASSERT_EQ(reading.steps.size(), 1U) << at;
  }
}

TEST_F(File, RefusesWhatIsNoSoundRecording) {
  const std::string opening = one_frame(bare_opening);
  const auto after = [&](const std::string& line) { return opening + one_frame(line + "\n"); };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is no recording"},
      {"apiVersion: v1\n", "is no recording"},
      {one_frame(bare_opening, false), "no checksum"},
      {one_frame("{\"Opening\":{\"version\":2,\"time\":[]}}\n"), "upgrade nodetide"},
      {one_frame("{\"Closing\":{}}\n"), "does not begin with an Opening"},
      {after(R"({"Delivered":{"events":[{"Observed":{}}]}})"), "expected an object"},
      {after(R"({"Delivered":{"events":[{"Observed":{"object":{"Pod":{}}}}]}})"), "expected a shape"},
      {after(R"({"Held":{"Pod":{"shape":"00000000000000aa"}}})"), "an earlier Shape line"},
      {after(std::string(100'000, '[')), "damaged"},
      {after(std::string((128U << 20U) + 1, ' ')), "more than 128 MiB"}};
  for (const auto& [bytes, wanted] : cases) {
    const std::string error = read_bytes(bytes).error;
    EXPECT_NE(error.find(wanted), std::string::npos) << error << " lacks " << wanted;
  }
}

TEST_F(File, RefusesZerosAtOnceAndPassesOverThemOnlyAtTheEnd) {
  auto zeros = std::make_unique<std::istringstream>(std::string(4U << 20U, '\0'));
  std::istringstream& input = *zeros;
  recording::Reader reader(std::move(zeros), "FILE");
  EXPECT_THROW(reader.next(), InputError);
  EXPECT_GT(input.rdbuf()->in_avail(), 3 << 20) << "most of it is never read";

  const std::string padded = one_frame(bare_opening) + std::string(1U << 20U, '\0');
  EXPECT_EQ(read_bytes(padded).error, "");
  EXPECT_NE(read_bytes(padded + "x").error.find("no Zstandard frame"), std::string::npos);
}

TEST_F(File, SkipsFieldsThatALaterReleaseAdded) {
  const Reading reading = read_bytes(
      one_frame(std::string(bare_opening) + R"({"Delivered":{"new":[{}],"messages":2,"sequence":4}})" + "\n"));
  EXPECT_TRUE((reading.steps == std::vector<Delivered>{{.sequence = 4, .messages = 2}})) << reading.error;
}

TEST_F(File, PutsAnOldFileAsideAndDeletesOnlyItsOwn) {
  std::ofstream(path_) << "a user's notes";
  for (int start = 0; start < 3; ++start) {
    Recorder(recording::make_file_store({path_}, file_noon), Recorder::Pace::Live, nullptr).add(recording::Opening{});
  }
  const std::vector<std::string> rotated = recording::rotated_files(path_);
  ASSERT_EQ(rotated.size(), 3U);
  std::filesystem::copy(path_, path_ + ".keep");
  recording::prune(path_, std::filesystem::file_size(rotated[2]));
  EXPECT_EQ(recording::rotated_files(path_), (std::vector{rotated[0], rotated[2]}));
  EXPECT_EQ(read_file(rotated[0]), "a user's notes");
  EXPECT_TRUE(std::filesystem::exists(path_ + ".keep"));
  EXPECT_THROW(recording::make_file_store({scratch_.path()}, file_noon), InputError);
}

TEST_F(File, ABusWithNoCoreRotatesByItselfAndKeepsTheLastWordOnEachObject) {
  Time now = file_noon;
  Recorder recorder(recording::make_file_store({.path = path_, .file_age = 1min}, now), Recorder::Pace::Lockstep,
                    nullptr);
  recorder.add(recording::Opening{.time = now, .journalled = false});
  LocalBus local;
  recording::RecordingBus bus(local, recorder, [&] { return now; });
  int received = 0;
  bus.on_command([&](const Command&) { ++received; });
  const Event moved = observation(a_pod("web-1", web_).on("n2")).events.at(0);
  for (const Delivered& step : three_) bus.publish(step.events.at(0));
  bus.publish(moved);
  bus.publish(Gone{Source::Pods, {"default", "web-2"}});
  now += 1min;
  bus.publish(Leading{Epoch(4)});
  local.send({.action = Resync{}});
  recorder.close();

  EXPECT_EQ(received, 1);
  EXPECT_EQ(local.waiting(), 4U);
  EXPECT_EQ(recording::rotated_files(path_).size(), 1U);
  recording::Reader reader(path_);
  reader.next();
  const auto checkpoint = std::get<recording::Checkpoint>(reader.next().value_or(recording::Closing{}));
  EXPECT_TRUE((checkpoint.events == std::vector<Event>{moved, three_[2].events.at(0), Leading{Epoch(4)}}));
  EXPECT_NE(dump_of(path_).find("Resync"), std::string::npos);
}

struct TroubledStore final : recording::Store {
  explicit TroubledStore(std::function<void()> on_write) : trouble(std::move(on_write)) {}
  void write(Entry /*entry*/) override { trouble(); }
  void flush() override {}
  [[nodiscard]] bool is_due() const override { return false; }
  [[nodiscard]] std::uint64_t bytes_written() const override { return 0; }

  std::function<void()> trouble;
};

TEST(Recorder, StopsWhenTheDiskIsFull) {
  std::promise<std::string> why;
  Recorder recorder(std::make_unique<TroubledStore>([] { throw InputError("no space"); }), Recorder::Pace::Live,
                    [&](const std::string& text) { why.set_value(text); });
  recorder.add(recording::Opening{});
  EXPECT_EQ(why.get_future().get(), "no space");
  EXPECT_FALSE(recorder.active());
}

TEST(Recorder, StopsRatherThanWaitForADiskThatHangs) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  std::string why;
  Recorder recorder(std::make_unique<TroubledStore>([released] { released.wait(); }), Recorder::Pace::Live,
                    [&](const std::string& text) { why = text; });
  const Delivered batch{.events = std::vector<Event>(Recorder::most_waiting / 20, Heartbeat{})};
  // The thread takes at most one queueful before it hangs.
  for (int added = 0; added < 42 && recorder.active(); ++added) recorder.add(batch);
  EXPECT_NE(why.find("too slow"), std::string::npos);
  release.set_value();
}

TEST(Recorder, StopsWhenOneWriteTakesTooLong) {
  std::promise<void> writing;
  std::promise<void> release;
  const auto hang = [&, released = release.get_future().share()] {
    writing.set_value();
    released.wait();
  };
  Recorder recorder(std::make_unique<TroubledStore>(hang), Recorder::Pace::Live, nullptr, 0s);
  recorder.add(recording::Opening{});
  writing.get_future().wait();
  recorder.add(Delivered{});
  EXPECT_FALSE(recorder.active());
  release.set_value();
}

}  // namespace
}  // namespace nodetide::test
