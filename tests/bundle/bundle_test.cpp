#include "qualify/bundle/bundle.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/writer.hpp"
#include "support/scratch_folder.hpp"

namespace qualify::bundle {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class BundleTest : public testing::Test {
 protected:
  BundleTest() {
    writer.journal().append(PhaseEntered{"freeze"}, 1);
    writer.journal().append(RunEnded{}, 2);
    writer.write("inputs/a", "alpha");
    write_file(writer.private_path("logs/server.log"), "secret");
  }

  void expect_refusal(const std::string& words) const {
    EXPECT_THAT([&] { const Bundle bundle(folder); }, ThrowsMessage<VerifyError>(HasSubstr(words)));
  }

  void withhold(const std::set<std::string>& names) const {
    const std::string seal = read_file(folder / layout::seal(1));
    write_file(folder / layout::ledger,
               ledger_text(Bundle(folder).sealed_files(), names,
                           {{layout::seal(1), {sha256(seal), seal.size()}}}));
    for (const std::string& name : names) {
      fs::remove(folder / name);
    }
  }

  test::ScratchFolder scratch;
  fs::path folder = scratch.path() / "bundle";
  PrivateKey key = PrivateKey::generate();
  BundleWriter writer{folder, {{"nonce", "n"}}, key};
};

TEST_F(BundleTest, OpensWithoutASealButSaysSo) {
  EXPECT_FALSE(Bundle(folder).finally_sealed());
  writer.seal(true);
  EXPECT_TRUE(Bundle(folder).finally_sealed());
}

TEST_F(BundleTest, NamesEveryFileThatChanges) {
  writer.seal(true);
  for (const std::string name : {"key.pub", "plan.json", "plan.dsse.json", "journal.jsonl",
                                 "inputs/a", "private/logs/server.log", "seals/1.dsse.json"}) {
    const std::string original = read_file(folder / name);
    write_file(folder / name, original + " ");
    expect_refusal(name);
    write_file(folder / name, original);
  }
}

TEST_F(BundleTest, NamesAnAddedFile) {
  writer.seal(true);
  write_file(folder / "private/extra", "");
  expect_refusal("private/extra: was added");
}

TEST_F(BundleTest, IsUnharmedByAFileBrowser) {
  write_file(folder / ".DS_Store", "while it ran");
  writer.seal(true);
  for (const char* name : {".DS_Store", "._plan.json", "inputs/Thumbs.db", "attestations/._a"}) {
    write_file(folder / name, "afterwards");
  }
  EXPECT_THAT(Bundle(folder).attestations(), testing::IsEmpty());
}

TEST_F(BundleTest, MayLoseOnlyItsPrivateFiles) {
  writer.seal(true);
  fs::remove_all(folder / "private");
  EXPECT_TRUE(Bundle(folder).finally_sealed());
  fs::remove(folder / "inputs/a");
  expect_refusal("inputs/a: is missing");
}

TEST_F(BundleTest, TakesAttestationsAfterItsSealWithinLimits) {
  writer.seal(true);
  write_file(folder / "attestations/b.json", "second");
  write_file(folder / "attestations/a.json", "first");
  EXPECT_THAT(Bundle(folder).attestations(),
              testing::ElementsAre(testing::FieldsAre("attestations/a.json", "first"),
                                   testing::FieldsAre("attestations/b.json", "second")));

  fs::resize_file(folder / "attestations/a.json", layout::max_attestation_bytes + 1);
  expect_refusal("attestations/a.json: is larger");
  fs::remove(folder / "attestations/a.json");
  write_file(folder / "attestations/a b", "");
  expect_refusal("attestations/a b: was added");
  for (std::size_t n = 0; n < layout::max_attestations; ++n) {
    fs::copy_file(folder / "attestations/b.json", folder / "attestations" / std::to_string(n));
  }
  expect_refusal("more than 256 files");
}

TEST_F(BundleTest, MayLackWhatItsLedgerWithholds) {
  writer.seal(true);
  withhold({"inputs/a"});
  EXPECT_TRUE(Bundle(folder).withheld("inputs/a"));
  EXPECT_FALSE(Bundle(folder).withheld(layout::journal));
  write_file(folder / "inputs/a", "alpha");
  EXPECT_FALSE(Bundle(folder).withheld("inputs/a"));

  write_file(folder / layout::ledger, read_file(folder / layout::ledger) + " ");
  expect_refusal("ledger.json: does not describe");
}

TEST_F(BundleTest, NoLedgerExcusesARequiredFile) {
  writer.seal(true);
  withhold({layout::journal});
  expect_refusal("journal.jsonl: is missing");
}

TEST_F(BundleTest, RefusesALinkEvenToTheRightBytes) {
  writer.seal(true);
  fs::rename(folder / "inputs/a", scratch.path() / "outside");
  fs::create_symlink(scratch.path() / "outside", folder / "inputs/a");
  expect_refusal("inputs/a");
}

TEST_F(BundleTest, OpensNothingOutsideItself) {
  const FileReference outside = writer.write("../outside", "x");
  EXPECT_THROW(Bundle(folder).read(outside), VerifyError);
}

TEST_F(BundleTest, ALaterSealCoversTheEarlierOne) {
  writer.seal(false);
  EXPECT_FALSE(Bundle(folder).finally_sealed());
  writer.journal().append(RunEnded{}, 3);
  writer.seal(true);
  EXPECT_TRUE(Bundle(folder).finally_sealed());
  fs::rename(folder / layout::seal(2), folder / layout::seal(1));
  expect_refusal("another number");
}

TEST_F(BundleTest, ALaterFormatAsksForItsVersion) {
  write_file(
      folder / layout::plan_signature,
      sign_statement(layout::plan_predicate, {}, {{"format", 99}, {"version", "7.1.0"}}, key));
  EXPECT_THAT([&] { const Bundle bundle(folder); },
              ThrowsMessage<InputError>(HasSubstr("needs version 7.1.0")));
}

TEST_F(BundleTest, IsNeverOverwritten) {
  EXPECT_THROW(BundleWriter(folder, {}, key), InputError);
}

TEST_F(BundleTest, ObservationsComeBackInOrderAcrossCompressedSegments) {
  SegmentWriter segments(folder, layout::observations("speed", "candidate"));
  const int count = 450;
  for (int n = 0; n < count; ++n) {
    segments.append(Json{{"n", n}, {"pad", std::string(10'000, 'x')}}.dump());
  }
  Receipt receipt{.observation_count = segments.count(), .segments = segments.close()};
  ASSERT_EQ(receipt.segments.size(), 2);
  EXPECT_THAT(receipt.segments[0].name, testing::EndsWith("000001.jsonl.zst"));
  EXPECT_THAT(receipt.segments[1].name, testing::EndsWith("000002.jsonl"));

  int next = 0;
  const Bundle bundle(folder);
  bundle.use_observations(receipt, [&](const Json& line) { EXPECT_EQ(line.at("n"), next++); });
  EXPECT_EQ(next, count);

  receipt.segments.pop_back();
  EXPECT_THROW(bundle.use_observations(receipt, [](const Json&) {}), VerifyError);
}

TEST_F(BundleTest, AnObservationThatIsNotJsonIsMetInItsTurn) {
  SegmentWriter segments(folder, layout::observations("speed", "candidate"));
  for (int n = 0; n < 100; ++n) {
    segments.append(n == 70 ? "{" : Json(std::string(10'000, 'x')).dump());
  }
  const Receipt receipt{.observation_count = segments.count(), .segments = segments.close()};
  int used = 0;
  EXPECT_THROW(Bundle(folder).use_observations(receipt, [&](const Json&) { ++used; }), VerifyError);
  EXPECT_EQ(used, 70);
}

void read_journal_text(const std::string& text, std::string_view plan_sha256,
                       const std::function<void(const Record&)>& visit) {
  std::istringstream stream(text);
  EXPECT_EQ(read_journal(stream, plan_sha256, visit), sha256(text));
}

TEST_F(BundleTest, AJournalLineHasALimit) {
  std::filesystem::resize_file(folder / layout::journal, std::uint64_t{1} << 36);
  EXPECT_THAT([&] { Bundle(folder).use_records([](const Record&) {}); },
              ThrowsMessage<VerifyError>(HasSubstr("longer than")));
}

TEST_F(BundleTest, AJournalCutAtAnyByteOpensUpToItsLastWholeRecord) {
  const std::string text = read_file(folder / layout::journal);
  for (std::size_t size = 0; size <= text.size(); ++size) {
    const std::string cut = text.substr(0, size);
    std::ptrdiff_t records = 0;
    read_journal_text(cut, writer.plan_sha256(), [&](const Record&) { ++records; });
    EXPECT_EQ(records, std::ranges::count(cut, '\n'));
  }
}

TEST_F(BundleTest, AJournalBelongsToItsPlanAndItsOrder) {
  const std::string text = read_file(folder / layout::journal);
  const auto ignore = [](const Record&) {};
  EXPECT_THROW(read_journal_text(text, std::string(64, '0'), ignore), VerifyError);
  EXPECT_THROW(read_journal_text(text.substr(text.find('\n') + 1), writer.plan_sha256(), ignore),
               VerifyError);
}

}  // namespace
}  // namespace qualify::bundle
