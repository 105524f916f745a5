#include <unistd.h>

#include "runtime/checkpoint/identity/job_identity.hpp"
#include "runtime/io/connectors/file/input.hpp"
#include "runtime/io/hashed_span.hpp"
#include "tests/runtime/checkpoint/support.hpp"

namespace cleave::checkpoint {
namespace {

TEST_F(CheckpointStoreTest, DamageAnywhereInTheNewestFallsBack) {
  crash_after_three();
  std::filesystem::copy("state", "saved");
  const std::string newest = "state/checkpoint-3.cleave";
  const std::size_t size = std::filesystem::file_size(newest);
  std::vector<std::function<void()>> damages{
      [&] { std::filesystem::remove(newest); },
      [&] { std::filesystem::resize_file(newest, size - 1); },
      [&] { std::filesystem::resize_file(newest, size - record_header_bytes - 1); },
      [&] { save(newest, contents("state/checkpoint-2.cleave")); },
  };
  for (std::size_t at = 0; at < size; at += 13) damages.emplace_back([&, at] { flip(newest, at); });
  for (const auto& damage : damages) {
    close();
    std::filesystem::remove_all("state");
    std::filesystem::copy("saved", "state");
    damage();
    const auto warning = testing::MatchesRegex("warning: " + newest + ": .*; going back to checkpoint 2\n");
    ASSERT_THAT(resume(), testing::ElementsAre(warning, "marks 2", "part 2"));
  }
  finish(*attempt.ends.sinks[0]);
  EXPECT_EQ(contents("out.csv"), "n\n1\n2\n");
}

TEST_F(CheckpointStoreTest, OtherDamageIsSurvivedOrRefusedByName) {
  const std::string hint = ", so the job cannot be resumed; restore the file, or remove the folder to start over";
  const std::string newer =
      "error: the checkpoint is in format 3, and this Cleave reads format 2; resume with the "
      "Cleave that wrote it";
  const std::string front("CLEAVECK\3\0\0\0", 12);
  const std::uint64_t sum = checksum(front);
  const std::vector<std::pair<std::function<void()>, Texts>> cases{
      {[] { save("state/manifest.json", "{\"format\": 1, \"check"); },
       {"warning: state/manifest.json: the file is not a whole manifest; looking for a whole checkpoint without it\n",
        "marks 3", "part 3"}},
      {[] { std::filesystem::remove("state/manifest.json"); }, {"", "marks 3", "part 3"}},
      {[] { flip("state/checkpoint-2.cleave", 40); }, {"", "marks 3", "part 3"}},
      {[] { save("state/checkpoint-4.cleave", "torn"); }, {"", "marks 3", "part 3"}},
      {[] {
         flip("state/checkpoint-2.cleave", 40);
         flip("state/checkpoint-3.cleave", 40);
       },
       {"1 state/checkpoint-3.cleave: error: the record at byte 16 does not match its checksum" + hint}},
      {[] { flip("state/job.cleave", 22); },
       {"1 state/job.cleave: error: the file ends inside the record at byte 16" + hint}},
      {[] { std::filesystem::remove("state/job.cleave"); }, {"1 state/job.cleave: error: the file is missing" + hint}},
      {[] { save("state/manifest.json", R"({"format": 3})"); }, {"1 state/manifest.json: " + newer}},
      {[&] { save("state/checkpoint-3.cleave", front + std::string(reinterpret_cast<const char*>(&sum), 4)); },
       {"1 state/checkpoint-3.cleave: " + newer}},
  };
  for (const auto& [damage, expected] : cases) {
    crash_after_three();
    damage();
    EXPECT_EQ(resume(), expected);
  }
}

TEST_F(CheckpointStoreTest, ResumingAnotherJobIsRefusedByWhatDiffers) {
  const std::string big = "n\n" + std::string(200000, '\n');
  const auto edited = [&](std::size_t at) { return std::string(big).replace(at, 1, "7"); };
  const std::string hashed = "[0-9]+ bytes with hash [0-9a-f]{16}";
  const std::string changed = " was " + hashed + ", and is now " + hashed;
  const std::string in_csv = changed + R"( \(in.csv\))";
  plan.externs = {{.name = "twice", .library = "./twice.so"}};
  const auto reset = [&, plan_before = plan] {
    plan = plan_before;
    bindings = {{"in*.csv"}, {"out.csv"}};
    settings = {};
    std::filesystem::remove("in2.csv");
    save("in.csv", big);
    save("twice.so", "code");
  };
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[&] { plan.source.text = "the next"; }, "the program" + changed},
      {[&] { settings = {"--set N=5"}; }, "the choice of settings was none, and is now `--set N=5`"},
      {[&] { plan.locations[0].members = 3; }, "the number of members of `main` was 1, and is now 3"},
      {[&] { save("twice.so", "mode"); }, "the library of `twice`" + changed},
      {[&] { save("in.csv", edited(5)); }, "the data of input `rows`" + in_csv},
      {[&] { save("in.csv", edited(big.size() - 2)); }, "the data of input `rows`" + in_csv},
      {[&] { save("in.csv", big + "\n"); }, "the data of input `rows`" + in_csv},
      {[&] { save("in2.csv", "n\n"); }, "input `rows` was 1 file, and is now 2 files .in..csv."},
      {[&] { bindings.sources = {"-"}; }, "input `rows` was 1 file, and is now a stream"},
      {[&] { bindings.sources = {"in.csv?null=NA"}; }, "the format of input `rows` was csv, and is now csv.null=NA"},
      {[&] { bindings.sinks = {"out.jsonl.gz"}; }, "the format of output `totals` was csv, and is now jsonl.gz"},
      {[&] { bindings.sinks = {"-"}; }, "output `totals` was a file, and is now a stream"},
  };
  reset();
  crash_after_three();
  for (const auto& [change, difference] : cases) {
    change();
    EXPECT_THAT(resume()[0], testing::MatchesRegex("2 state: error: the checkpoint is of another job: " + difference +
                                                   "; resume with what it had, or remove the folder to start over"));
    reset();
  }
  bindings.sources = {"gone.csv"};
  EXPECT_EQ(resume(), Texts{"1 gone.csv: error: cannot read: No such file or directory"});

  std::filesystem::create_directory("moved");
  save("moved/rows.txt", big);
  bindings.sources = {"moved/rows.txt?format=csv&bad=skip&late=skip"};
  bindings.rejects = "rejects";
  EXPECT_EQ(resume(), (Texts{"", "marks 3", "part 3"}));
  save("moved/rows.txt", "n\n");
  EXPECT_THAT(refusal_of([&] { restart(); }),
              testing::MatchesRegex("1 error: the job cannot go on from its checkpoint: the data of input `rows`" +
                                    changed + " .moved/rows.txt."));
}

TEST_F(CheckpointStoreTest, AnyChangeToWhatWasReadIsNoticed) {
  constexpr std::size_t size = 3 << 20;
  constexpr std::size_t read = (2 << 20) + 100;
  const auto changed = [](const std::string& file) {
    return Texts{"2 state: error: the checkpoint is of another job: " + file +
                 " has changed since the job read it; resume with what it had, or remove the folder to start over"};
  };
  const Texts accepted{"", "marks 3", "part 3"};
  for (const char* file : {"in1.csv", "in2.csv", "in3.csv"}) save(file, "n\n" + std::string(size, '\n'));
  bindings.sources = {"in?.csv"};
  cursor = io::Cursor::numbered(1, read);
  crash_after_three();
  const std::tuple<std::string, std::size_t, bool> edits[] = {{"in1.csv", read, true},
                                                              {"in2.csv", 1 << 20, true},
                                                              {"in2.csv", read - 1, true},
                                                              {"in2.csv", read, false},
                                                              {"in3.csv", 1 << 20, false}};
  for (const auto& [file, at, was_read] : edits) {
    flip(file, at);
    EXPECT_EQ(resume(), was_read ? changed(file) : accepted) << at;
    flip(file, at);
  }

  // Hashing goes on from a resumed checkpoint, and a restart compares as a resume does.
  ASSERT_EQ(resume(), accepted);
  cursor = io::Cursor::numbered(2, read);
  take({"marks 4"});
  EXPECT_EQ(restart(), Texts{"marks 4"});
  flip("in3.csv", 1 << 20);
  EXPECT_EQ(refusal_of([&] { restart(); }),
            "1 error: the job cannot go on from its checkpoint: in3.csv has changed since the job read it");

  // These cursors count other bytes than the file's.
  cursor = io::Cursor::numbered(0, 10);
  for (const auto& [options, start] : {std::pair("?encoding=latin1", "n\n"), {"", "n\r1"}}) {
    save("in.csv", start + std::string(size, '\n'));
    bindings.sources = {std::string("in.csv") + options};
    crash_after_three();
    flip("in.csv", read);
    EXPECT_EQ(resume(), changed("in.csv"));
  }
}

TEST_F(CheckpointStoreTest, WhatShardsHaveHashedIsNotReadAgain) {
  const std::string text = "n\n" + std::string(300000, '\n');
  save("in.csv", text);
  const auto file = io::open_input_range({.path = "in.csv"});
  std::vector<io::HashedSpan> spans;
  for (const std::uint64_t begin : {0, 100000}) {
    spans.push_back({0, begin, begin + 100000, io::hash_span(*file, begin, begin + 100000)});
  }
  open(false);
  restart();
  // A launcher that read the file now would not vouch for it.
  save("in.csv", "");
  checkpoint_store->add_hashed(0, spans);
  cursor = io::Cursor::numbered(0, 200000);
  take({"marks"});
  save("in.csv", text);
  EXPECT_EQ(resume(), (Texts{"", "marks"}));
  flip("in.csv", 150000);
  EXPECT_THAT(resume()[0], testing::HasSubstr("in.csv has changed since the job read it"));
}

TEST_F(CheckpointStoreTest, LessOfEachFileIdentifiesManyExceptInFormat1) {
  for (int file = 0; file < 40; ++file) save("many" + std::to_string(file), std::string(100000, '\n'));
  bindings.sources = {"many*"};
  for (const Ends ends : {Ends::Long, Ends::ShorterIfMany}) {
    const Identity before = identify(plan, bindings, {}, ends);
    flip("many7", 50000);
    EXPECT_EQ(difference(before, identify(plan, bindings, {}, ends)).has_value(), ends == Ends::Long);
  }
}

TEST_F(CheckpointStoreTest, AFileThatChangedBeforeItWasHashedIsNotVouchedFor) {
  save("in.csv", "n\n" + std::string(200000, '\n'));
  open(false);
  restart();
  flip("in.csv", 100000);
  std::filesystem::last_write_time("in.csv", std::filesystem::last_write_time("in.csv") + std::chrono::seconds(1));
  cursor = io::Cursor::numbered(0, 150000);
  take({"marks"});
  EXPECT_THAT(resume()[0], testing::HasSubstr("in.csv has changed since the job read it"));
}

TEST_F(CheckpointStoreTest, AJobThatWasKilledWhileItClearedItsFolderHasFinished) {
  namespace fs = std::filesystem;
  for (const bool live : {false, true}) {
    bindings.sources = {live ? "in.csv?live=yes" : "in.csv"};
    crash_after_three();
    fs::remove_all("whole");
    fs::copy("state", "whole");
    fs::remove("whole/job.cleave");
    resume();
    finish(*attempt.ends.sinks[0]);
    checkpoint_store->finish();
    for (const std::string& gone : names_in("whole")) {
      close();
      fs::copy("whole", "state");
      fs::remove("state/" + gone);
      open(true);
      EXPECT_EQ(checkpoint_store->had_finished(), live) << gone;
      if (!live) {
        EXPECT_EQ(restart(), Texts{});
        checkpoint_store->finish();
      }
      close();
      EXPECT_EQ(names_in("state"), std::set<std::string>{"finished.cleave"});
      EXPECT_EQ(contents("out.csv"), "n\n1\n2\n3\n");
    }
  }
}

TEST_F(CheckpointStoreTest, ACheckpointThatIsPassedOverIsNamed) {
  const std::string passed =
      "warning: state/checkpoint-3.cleave: this checkpoint is passed over, and the job starts from the beginning: ";
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[] { flip("state/job.cleave", 22); }, passed + "state/job.cleave: the file ends inside the record at byte 16\n"},
      {[&] { settings = {"--unsorted"}; }, passed + "the choice of settings was none, and is now `--unsorted`\n"},
      {[] { flip("state/checkpoint-3.cleave", 40); },
       "warning: state/checkpoint-3.cleave: the record at byte 16 does not match its checksum; going back to "
       "checkpoint 2\n"}};
  for (const auto& [change, warning] : cases) {
    crash_after_three();
    std::filesystem::remove("state/manifest.json");
    change();
    EXPECT_EQ(resume()[0], warning);
  }
}

TEST_F(CheckpointStoreTest, AResumedJobRunsTheStoredStagesOnTheGivenShards) {
  crash_after_three();
  plan.source.path = "moved.clv";
  plan.locations[0].shards = 5;
  plan.stages[0].title = "second";
  plan.code = "second code";
  plan.object = "second object";
  open(true);
  const plan::Plan& chosen = checkpoint_store->plan();
  EXPECT_EQ((Texts{chosen.stages.at(0).title, chosen.code, chosen.object, chosen.source.path}),
            (Texts{"first", "first code", "", "moved.clv"}));
  EXPECT_EQ(chosen.locations[0].shards, 5);

  close();
  if (::chown("state/job.cleave", ::geteuid() + 1, ::getegid()) != 0) return;
  EXPECT_EQ(resume(), Texts{"1 state/job.cleave: error: another user owns this file, and it holds code to run; copy "
                            "it if you trust it"});
}

TEST_F(CheckpointStoreTest, WhatOnlyALaterCleaveKnowsIsRefusedByName) {
  crash_after_three();
  std::string head = RecordReader("state/checkpoint-3.cleave").expect_next();
  head.replace(head.find("lengths"), 7, "offsets");
  RecordWriter("state/checkpoint-3.cleave").append(head);
  EXPECT_EQ(resume(), Texts{"1 state/checkpoint-3.cleave: error: the checkpoint holds \"offsets\", which this Cleave "
                            "does not know; resume with the Cleave that wrote it"});
  EXPECT_TRUE(names_in("state").contains("checkpoint-3.cleave"));
}

}  // namespace
}  // namespace cleave::checkpoint
