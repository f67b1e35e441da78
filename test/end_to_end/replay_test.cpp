// Live runs on several threads, replayed by the same program.

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "test/end_to_end/program.hpp"

namespace nodetide::test {
namespace {

class Recorded : public Program {
 protected:
  struct Replayed {
    int status = -1;
    std::string output;
    [[nodiscard]] bool says(std::string_view text) const { return output.find(text) != std::string::npos; }
  };

  [[nodiscard]] std::string file() const { return plane().folder() / (namespace_name_ + ".rec"); }

  Replayed replay(const std::string& path, Words flags = {"--verify"}) {
    flags.insert(flags.begin(), {"replay", path});
    Process program(NODETIDE_PROGRAM, flags,
                    plane().folder() / fmt::format("{}-replay-{}.log", namespace_name_, ++replays_));
    EXPECT_TRUE(eventually([&] { return program.exit_code().has_value(); }));
    return {program.exit_code().value_or(-1), program.output()};
  }

  static void end(Process& program, int signal) {
    program.signal(signal);
    ASSERT_TRUE(eventually([&] { return program.exit_code().has_value(); }));
  }

  // Each file must pass alone, and one at least must fail with the changed timer. Returns all their timelines.
  Replayed verify(const std::string& changed_timer) {
    Replayed all;
    bool noticed = false;
    for (const auto& entry : std::filesystem::directory_iterator(plane().folder())) {
      if (!entry.path().string().starts_with(file())) continue;
      const Replayed same = replay(entry.path());
      EXPECT_EQ(same.status, 0) << entry.path() << "\n" << same.output;
      all.output += same.output;
      ++files_;
      if (noticed) continue;
      const Replayed changed = replay(entry.path(), {"--verify", changed_timer});
      noticed = changed.status == 1 && changed.says("recorded: ") && changed.says("replayed: ");
    }
    EXPECT_TRUE(noticed) << changed_timer;
    return all;
  }

  int replays_ = 0;
  int files_ = 0;
};

TEST_F(Recorded, ScaleUpsAndDrainsVerifyAndSoDoADryRunAndAnAnonymousCopy) {
  add_group({});
  const std::string dry = plane().folder() / "dry.rec";
  Process& onlooker = start({"--record=" + dry, "--dry-run"});
  Process& program = start({"--record=" + file()});
  run_pods(1, "1500m", "small");
  ASSERT_TRUE(runs(1));
  run_pods(1);
  ASSERT_TRUE(runs(2));
  anchor(nodes().back());
  run_pods(0);
  ASSERT_TRUE(has_nodes(1));
  end(program, SIGTERM);
  end(onlooker, SIGTERM);
  EXPECT_EQ(writes("/eviction 201").size(), 1U);
  const Replayed replayed = verify("--node-delete-delay-after-taint=100ms");
  EXPECT_TRUE(replayed.says(namespace_name_ + "/small-")) << replayed.output;
  EXPECT_FALSE(replayed.says("cut short"));
  EXPECT_EQ(replay(dry).status, 0);
  EXPECT_TRUE(replay(file(), {"--what-if"}).says("node-hours"));

  const std::string copy = plane().folder() / "anonymous.rec";
  const Replayed anonymized = replay(file(), {"--anonymize=" + copy});
  ASSERT_EQ(anonymized.status, 0) << anonymized.output;
  EXPECT_EQ(replay(copy).status, 0);
  EXPECT_FALSE(replay(copy, {"--dump"}).says("small"));
  const Replayed dump = replay(file(), {"--dump"});
  EXPECT_TRUE(dump.says("small"));
  EXPECT_FALSE(dump.says("Autoscaler-") || dump.says("kubeconfig"));
}

TEST_F(Recorded, AFailingGroupVerifiesAfterAKill) {
  add_group({.patch = {{"metadata", {{"annotations", {{pinned_annotation, "0"}}}}}}});
  Process& program = start({"--record=" + file()});
  run_pods(1);
  ASSERT_TRUE(eventually([&] { return replay(file(), {"--dump"}).says("BackOff"); }));
  end(program, SIGKILL);
  EXPECT_TRUE(verify("--initial-node-group-backoff-duration=1m").says("cut short"));
  const Replayed why = replay(file(), {"--until=1h", "--explain=group/pool"});
  EXPECT_EQ(why.status, 0) << why.output;
}

TEST_F(Recorded, EachRotatedFileVerifiesAloneAcrossAnApiServerRestart) {
  add_group({});
  Process& program = start({"--record=" + file(), "--record-file-age=2s", "--leader-elect=false"});
  run_pods(1);
  ASSERT_TRUE(runs(1));
  plane().restart_api_server();
  run_pods(0);
  ASSERT_TRUE(has_nodes(0));
  end(program, SIGTERM);
  const Replayed replayed = verify("--scale-down-unneeded-time=1h");
  EXPECT_TRUE(replayed.says("is not current")) << replayed.output;
  EXPECT_GT(files_, 1);
}

}  // namespace
}  // namespace nodetide::test
