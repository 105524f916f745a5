#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "runtime/checkpoint/inputs/journal.hpp"
#include "runtime/checkpoint/outputs/outputs.hpp"
#include "runtime/io/system.hpp"
#include "tests/runtime/io/support.hpp"

namespace cleave::checkpoint {
namespace {

namespace fs = std::filesystem;

using Sinks = std::vector<std::unique_ptr<io::Sink>>;
using Names = std::set<std::string>;

class RecoveredEnds : public io::InFolder {
 protected:
  RecoveredEnds() { fs::create_directory("state"); }

  static Names names_in(const std::string& folder) {
    Names names;
    for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
    return names;
  }

  static void flip(const std::string& path, std::size_t offset) {
    std::string bytes = contents(path);
    bytes.at(offset) ^= 1;
    save(path, bytes);
  }

  static std::string refusal(const std::function<void()>& action) try {
    action();
    return "none";
  } catch (const std::runtime_error& error) {
    return without_hint(error.what());
  }

  /// An address that cannot be read twice.
  std::string fed(const std::string& text) {
    save("fed", text);
    ::dup2(io::Descriptor(::open("fed", O_RDONLY)).get(), input_.get());
    return "/dev/fd/" + std::to_string(input_.get());
  }

  Journal journal_of(const std::string& address, std::optional<std::size_t> rows, bool resume) const {
    return {"state", "in", address, fields, rows, resume};
  }

  /// Leaves a journal of so many splits, and gives the cursor after the last.
  io::Cursor read_some(Journal&& journal, int splits) {
    const auto source = journal.read_from({}, wake);
    while (true) {
      const auto split = source->next();
      if (!split) await();
      if (split && --splits == 0) return split->after;
    }
  }

  std::string read_all(Journal&& journal) { return collect(*journal.read_from({}, wake), fields); }

  Outputs outputs_to(const std::vector<std::string>& addresses, bool live, bool resume) const {
    plan::Plan plan;
    plan.outputs.assign(addresses.size(), {"rows", fields});
    return {"state", plan, {.sources = {live ? "-?live=yes" : "-"}, .sinks = addresses}, resume};
  }

  void finish_all(const Sinks& sinks) {
    for (const auto& sink : sinks) sink->close();
    while (!std::ranges::all_of(sinks, &io::Sink::drained)) await();
    for (const auto& sink : sinks) sink->commit();
  }

  static Outputs::Lengths commit(Outputs& outputs) {
    const Outputs::Lengths lengths = outputs.lengths();
    outputs.sync();
    outputs.commit(lengths, lengths);
    return lengths;
  }

  /// Like standard output, it cannot be cut back. Its text gathers in the file `seen`.
  [[nodiscard]] std::string stream() const { return "/dev/fd/" + std::to_string(seen_.get()); }

  void await_seen(Outputs& outputs, std::size_t bytes) {
    for (outputs.pump(); fs::file_size("seen") < bytes; outputs.pump()) await();
  }

  const io::Fields fields = {{"n", {ir::Scalar::I32}}};

 private:
  io::Descriptor input_{::open("/dev/null", O_RDONLY)};
  io::Descriptor seen_{::open("seen", O_WRONLY | O_CREAT | O_APPEND, 0600)};
};

TEST_F(RecoveredEnds, AJournalRepeatsItsBlocksAndItsEnd) {
  const std::string whole = "2 1\n3 2\n4 3\n";
  const std::string address = fed("n\n1\n2\n3\n");
  {
    Journal journal = journal_of(address, 1, false);
    ASSERT_EQ(collect(*journal.read_from({}, wake), fields), whole);
    for (const Mark& mark : std::vector(marks)) {
      EXPECT_EQ(collect(*journal.read_from(mark.cursor, wake), fields, mark), whole.substr(mark.collected));
    }
  }
  EXPECT_EQ(read_all(journal_of(fed("n\n1\n2\n3\n"), 2, true)), whole);
  EXPECT_EQ(read_all(journal_of(fed("n\n7\n"), 2, false)), "2 7\n");

  const std::string failed = read_all(journal_of(fed("[{\"n\":1},") + "?format=json", 1, false));
  EXPECT_EQ(failed, "1\n" + address + ":1: error: the input ends inside the JSON array");
  EXPECT_EQ(read_all(journal_of(fed("[{\"n\":1},") + "?format=json", 1, true)), failed);
  EXPECT_EQ(read_all(journal_of(fed("[{\"n\":1},{\"n\":2}]") + "?format=json", 1, true)), "1\n2\n");
}

TEST_F(RecoveredEnds, APipeThatEndedMustEndThereAgain) {
  const std::string longer =
      "goes on past the point where it ended before the job was lost, so it was cut short then, or has changed";
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {"n\n1\n", "n\n1\n2\n", longer},
      {"n\n1", "n\n12\n", longer},
      {"", "n\n1\n", longer},
      {"n\n1\n", "n\n2\n", "does not start with what the job had read before it was lost"},
      {"n\n1\n", "", "is shorter than what the job had read before it was lost"}};
  for (const auto& [first, second, fault] : cases) {
    for (const std::size_t rows : {1, 100}) {
      read_all(journal_of(fed(first), 1, false));
      const std::string address = fed(second);
      EXPECT_EQ(refusal([&] { read_all(journal_of(address, rows, true)); }), address + ": error: the input " + fault);
    }
  }
  // The job was lost after the half line, and before the end was journalled.
  read_some(journal_of(fed("n\n1"), 1, false), 1);
  const std::string address = fed("n\n12\n");
  EXPECT_EQ(refusal([&] { read_all(journal_of(address, 1, true)); }), address + ": error: the input " + longer);
}

TEST_F(RecoveredEnds, APipeIsFedAgainAndALiveOneGoesOn) {
  const std::string text = "n\n1\n2\n3\n4\n5\n";
  for (const std::size_t rows : {1, 2, 3, 100}) {
    read_some(journal_of(fed(text), 1, false), 2);
    EXPECT_EQ(read_all(journal_of(fed(text), rows, true)), "2 1\n3 2\n4 3\n5 4\n6 5\n");
  }
  const std::pair<std::string, std::string> others[] = {{"n\n1\n9\n3\n", "does not start with"},
                                                        {"\nn\n1\n2\n3\n", "does not start with"},
                                                        {"n\n1\n", "is shorter than"}};
  read_some(journal_of(fed(text), 1, false), 2);
  for (const auto& [other, fault] : others) {
    const std::string address = fed(other);
    EXPECT_EQ(refusal([&] { read_all(journal_of(address, {}, true)); }),
              address + ": error: the input " + fault + " what the job had read before it was lost");
  }
  read_some(journal_of(fed(text) + "?live=yes", 1, false), 2);
  EXPECT_EQ(read_all(journal_of(fed("n\n9\n") + "?live=yes", 1, true)), "2 1\n3 2\n2 9\n");
  read_some(journal_of("fed?live=yes", 1, false), 1);
  EXPECT_EQ(read_all(journal_of("fed?live=yes", 1, true)), "2 9\n");
}

TEST_F(RecoveredEnds, StoppingReachesTheRealSource) {
  int ends[2];
  ASSERT_EQ(::pipe(ends), 0);
  const io::Descriptor reading(ends[0]);
  const io::Descriptor writing(ends[1]);
  ASSERT_EQ(::write(writing.get(), "n\n1\n2", 5), 5);
  Journal journal = journal_of(reading.path() + "?live=yes", {}, false);
  journal.read_from({}, wake)->stop();
  EXPECT_EQ(collect(*journal.read_from({}, wake), fields), "2 1\n");
  journal.write_out();
  EXPECT_EQ(read_all(journal_of(fed("n\n9\n") + "?live=yes", 1, true)), "2 1\n2 9\n");
}

TEST_F(RecoveredEnds, AFileThatIsStoppedBeforeItHasCaughtUpIsNotRefused) {
  save("rows", "n\n1\n2\n");
  read_some(journal_of("rows?live=yes", 1, false), 2);
  save("rows", "n\n1\n");
  Journal journal = journal_of("rows?live=yes", 1, true);
  journal.read_from({}, wake)->stop();
  EXPECT_EQ(read_all(std::move(journal)), "2 1\n3 2\n");
}

TEST_F(RecoveredEnds, AStreamGoesOnAfterItsEnding) {
  for (const auto& [options, expected] : {std::pair("", "n\n1\n2\n"), {"?format=json", "[]\n[\n1\n]\n[\n2\n]\n"}}) {
    save("seen", "");
    std::optional<Outputs::Lengths> lengths;
    for (const char* rows : {"", "1\n", "2\n"}) {
      Outputs outputs = outputs_to({stream() + options}, true, lengths.has_value());
      const Sinks sinks = outputs.write_from(lengths, wake);
      sinks[0]->write(rows);
      lengths = commit(outputs);
      finish_all(sinks);
    }
    EXPECT_EQ(contents("seen"), expected);
  }
}

TEST_F(RecoveredEnds, ATornTailIsDroppedAndOtherDamageRefused) {
  const auto live = [&](const std::string& text) { return fed(text) + "?live=yes"; };
  const io::Cursor third = read_some(journal_of(live("n\n1\n2\n3\n"), 1, false), 3);
  const std::string whole = contents("state/in-0");
  save("state/in-0", whole.substr(0, whole.size() - 1));
  EXPECT_EQ(refusal([&] { journal_of(live(""), 1, true).read_from(third, wake); }),
            "state/in-0: error: what the checkpoint needs from this file on is damaged or missing");
  EXPECT_EQ(read_all(journal_of(live("n\n9\n"), 1, true)), "2 1\n3 2\n2 9\n");
  flip("state/in-0", 40);
  EXPECT_EQ(refusal([&] { journal_of(live(""), 1, true); }),
            "state/in-0: error: the record at byte 16 does not match its checksum");
}

TEST_F(RecoveredEnds, AJournalForgetsWholeSegments) {
  std::string text = "n\n";
  for (int row = 0; row < 12; ++row) text += std::string(std::size_t{1} << 20, '1') + "\n";
  const io::Cursor cursor = read_some(journal_of(fed(text), 1, false), 11);
  EXPECT_EQ(names_in("state").size(), 2U);
  Journal journal = journal_of(fed(text), 1, true);
  journal.forget_before(cursor);
  const Names left = names_in("state");
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(refusal([&] { journal.read_from({}, wake); }),
            "state/" + *left.begin() + ": error: the file before this one is missing");
  EXPECT_TRUE(collect(*journal.read_from(cursor, wake), fields, {.line = 13}).starts_with("13! field `n`"));
}

TEST_F(RecoveredEnds, FilesComeOutAsWithoutTheCrashes) {
  for (const bool live : {false, true}) {
    for (const std::string name : {"o.csv", "o.json", "o.csv.gz", "o.npy"}) {
      if (live && name == "o.npy") continue;
      const Sinks plain = io::open_sinks({{"plain" + name, fields}}, wake);
      plain[0]->write("111\n222\n333\n");
      finish_all(plain);

      Outputs::Lengths lengths;
      {
        Outputs outputs = outputs_to({name}, live, false);
        outputs.write_from({}, wake)[0]->write("999\n");
        outputs.write_from({}, wake)[0]->write("111\n");
        lengths = commit(outputs);
        Sinks sinks = outputs.write_from(lengths, wake);
        sinks[0]->write("888\n");
        sinks[0]->close();
        sinks.clear();
        outputs.write_from(lengths, wake)[0]->write("222\n");
        lengths = commit(outputs);
        outputs.write_from(lengths, wake)[0]->write("777\n");
        if (live && name == "o.csv") {
          EXPECT_EQ(contents(name), "n\n111\n222\n777\n");
        }
      }
      EXPECT_EQ(fs::exists(name), live);
      Outputs outputs = outputs_to({name}, live, true);
      const Sinks sinks = outputs.write_from(lengths, wake);
      sinks[0]->write("333\n");
      finish_all(sinks);
      if (live && name == "o.csv.gz") {
        EXPECT_EQ(collect(*io::open_source(name, fields, {}, wake), fields), "2 111\n3 222\n4 333\n");
      } else {
        EXPECT_EQ(contents(name), contents("plain" + name)) << name;
      }
      fs::remove(name);
      fs::remove("plain" + name);
      EXPECT_EQ(names_in("."), (Names{"seen", "state"}));
    }
  }
  save("o.csv", "n\n");
  EXPECT_EQ(refusal([&] { outputs_to({"o.csv"}, true, true).write_from(Outputs::Lengths{6}, wake); }),
            "o.csv: error: the file does not start with what the job had written at the checkpoint");
}

TEST_F(RecoveredEnds, ALiveJobCutsOnlyItsOwnFile) {
  save("o.csv", "an older text\n");
  outputs_to({"o.csv"}, true, false).write_from({}, wake);
  outputs_to({"o.csv"}, true, true).write_from({}, wake);
  EXPECT_EQ(contents("o.csv"), "an older text\n");

  Outputs::Lengths lengths;
  Outputs::Crcs crcs;
  {
    Outputs outputs = outputs_to({"o.csv"}, true, true);
    const Sinks sinks = outputs.write_from({}, wake);
    sinks[0]->write("1\n");
    lengths = commit(outputs);
    crcs = outputs.crcs();
    sinks[0]->write("2\n");
  }
  const std::string other = "n\n7\n8\n9\n";
  save("other.csv", other);
  EXPECT_EQ(refusal([&] { outputs_to({"other.csv"}, true, true).write_from(lengths, wake, crcs); }),
            "other.csv: error: the file does not start with what the job had written at the checkpoint");
  EXPECT_EQ(refusal([&] { outputs_to({"other.csv"}, true, true).write_from({}, wake); }),
            "other.csv: error: `--resume` would empty this file, which the job in the checkpoint folder did not write");
  EXPECT_EQ(contents("other.csv"), other);

  fs::rename("o.csv", "moved.csv");
  outputs_to({"moved.csv"}, true, true).write_from(lengths, wake, crcs)[0]->write("3\n");
  EXPECT_EQ(contents("moved.csv"), "n\n1\n3\n");
  outputs_to({"moved.csv"}, true, true).write_from({}, wake)[0]->write("4\n");
  EXPECT_EQ(contents("moved.csv"), "n\n4\n");
}

TEST_F(RecoveredEnds, StreamsGetCommittedRowsOnceAndInTurn) {
  const std::vector<std::string> addresses = {stream(), stream() + "?format=json"};
  Outputs::Lengths lengths;
  {
    Outputs outputs = outputs_to(addresses, false, false);
    const Sinks sinks = outputs.write_from({}, wake);
    sinks[1]->write("7\n");
    sinks[0]->write("1\n");
    lengths = commit(outputs);
    sinks[0]->write("9\n");
    sinks[0]->close();
    await_seen(outputs, 4);
  }
  EXPECT_EQ(contents("seen"), "n\n1\n");
  // The second time round, the launcher was lost just before it could tidy up.
  for (int time = 0; time < 2; ++time) {
    Outputs outputs = outputs_to(addresses, false, true);
    const Sinks sinks = outputs.write_from(lengths, wake);
    sinks[1]->write("8\n");
    sinks[0]->write(time == 0 ? "2\n3\n" : "2\n");
    sinks[0]->write(time == 0 ? "" : "3\n");
    finish_all(sinks);
    EXPECT_EQ(contents("seen"), "n\n1\n2\n3\n[\n7,\n8\n]\n");
  }
  {
    Outputs outputs = outputs_to(addresses, false, true);
    const Sinks sinks = outputs.write_from(lengths, wake);
    sinks[0]->write("2\n");
    sinks[0]->write("44\n");
    finish_all(sinks);
    EXPECT_EQ(contents("seen"), "n\n1\n2\n3\n[\n7,\n8\n]\n44\n");
  }
  flip("state/output-0-delivered", 8);
  EXPECT_EQ(refusal([&] { outputs_to(addresses, false, true); }),
            "state/output-0-delivered: error: the file does not match its checksum");
}

TEST_F(RecoveredEnds, OnlyCommittedRowsPushBackAndDeliveredOnesAreForgotten) {
  int ends[2];
  ASSERT_EQ(::pipe2(ends, O_NONBLOCK), 0);
  const io::Descriptor reading(ends[0]);
  const io::Descriptor writing(ends[1]);
  Outputs outputs = outputs_to({writing.path() + "?header=no"}, false, false);
  const Sinks sinks = outputs.write_from({}, wake);
  std::string piece(std::size_t{1} << 20, '\n');
  for (int count = 0; count < 20; ++count) sinks[0]->write(piece);
  EXPECT_FALSE(sinks[0]->full());
  const Outputs::Lengths lengths = commit(outputs);
  EXPECT_TRUE(sinks[0]->full());
  EXPECT_EQ(names_in("state").size(), 4U);
  for (std::uint64_t left = lengths[0]; left > 0; outputs.pump()) {
    left -= std::max<ssize_t>(::read(reading.get(), piece.data(), piece.size()), 0);
    std::this_thread::yield();
  }
  EXPECT_FALSE(sinks[0]->full());
  commit(outputs);
  EXPECT_EQ(names_in("state"), (Names{"output-0-16777216", "output-0-delivered"}));
}

}  // namespace
}  // namespace cleave::checkpoint
