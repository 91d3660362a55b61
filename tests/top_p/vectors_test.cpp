// The public test vectors, against the generator, the reference and the kernels.
#include <gtest/gtest.h>

#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>

#include "fixtures.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/top_p/grade.hpp"
#include "random.hpp"
#include "support/shared.hpp"

namespace qualify::top_p::test {
namespace {

using nlohmann::json;

class Vectors : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_SHARED("top-p/vectors.json");
    vectors = json::parse(std::ifstream(qualify::test::shared_path("top-p/vectors.json")));
    top_p = float_at(vectors["p_bits"]);
  }

  static std::uint32_t word_at(const json& hex) {
    return static_cast<std::uint32_t>(std::stoul(hex.get<std::string>(), nullptr, 16));
  }
  static float float_at(const json& hex) { return std::bit_cast<float>(word_at(hex)); }

  // The tensor with the seed and shape that `wanted` names.
  Logits tensor(const json& wanted) const {
    const Shape shape{wanted["vocab"], wanted["batch"]};
    std::vector<Shape> before;
    for (const json& entry : vectors["ordinary"]) {
      if (entry["seed"] == wanted["seed"]) {
        if (Shape{entry["vocab"], entry["batch"]} == shape) {
          break;
        }
        before.push_back({entry["vocab"], entry["batch"]});
      }
    }
    return generate_logits(wanted["seed"], before, shape);
  }

  json vectors;
  float top_p = 0;
};

TEST_F(Vectors, Philox) {
  ASSERT_EQ(vectors["philox"].size(), 5);
  for (const json& entry : vectors["philox"]) {
    const auto words = [](const json& hex) {
      return PhiloxWords{word_at(hex[0]), word_at(hex[1]), word_at(hex[2]), word_at(hex[3])};
    };
    const auto key = std::uint64_t{word_at(entry["key"][1])} << 32 | word_at(entry["key"][0]);
    EXPECT_EQ(philox(words(entry["counter"]), key), words(entry["output"]));
  }
}

TEST_F(Vectors, BoxMuller) {
  ASSERT_EQ(vectors["box_muller"].size(), 5);
  for (const json& entry : vectors["box_muller"]) {
    const auto pair =
        normal_pair(normal_radius(word_at(entry["words"][0])), word_at(entry["words"][1]));
    EXPECT_EQ(std::bit_cast<std::uint32_t>(pair[0]), word_at(entry["z_bits"][0]));
    EXPECT_EQ(std::bit_cast<std::uint32_t>(pair[1]), word_at(entry["z_bits"][1]));
  }
}

TEST_F(Vectors, OrdinaryRows) {
  std::size_t rows = 0;
  for (const json& entry : vectors["ordinary"]) {
    const Logits logits = tensor(entry);
    EXPECT_EQ(sha256({reinterpret_cast<const char*>(logits.values.data()),
                      logits.values.size() * sizeof(float)}),
              entry["sha256"].get<std::string>());
    const std::vector<float> p(logits.shape.batch, top_p);
    const std::vector<Reference> references = reference(logits, p);
    const KernelRun exact = run_kernel(kernels::Kernel::exact, logits, p);
    EXPECT_EQ(exact.launch.flagged_rows, 0);
    for (std::size_t row = 0; row < p.size(); ++row, ++rows) {
      SCOPED_TRACE(rows);
      EXPECT_EQ(references[row].status, Status::certified);
      EXPECT_EQ(references[row].count, entry["count"][row].get<std::uint32_t>());
      EXPECT_EQ(references[row].last_token, entry["last_token"][row].get<Token>());
      EXPECT_EQ(exact.rows[row], summary_of(references[row]));
      const RowSummary one_more{.kept = {.through = entry["next_token"][row].get<Token>()}};
      const auto graded = grade(one_row({logits.row(row).begin(), logits.row(row).end()}),
                                {&top_p, 1}, {&one_more, 1}, {&one_more, 1}, {});
      EXPECT_EQ(graded.rows[0].patch.count, references[row].count + 1);
    }
  }
  EXPECT_EQ(rows, 272);
}

// Counts near a float32 boundary may differ from the GPU's. A port of another algorithm would
// match on few rows or none.
TEST_F(Vectors, StockMostlyKeepsWhatThePublishedKernelKept) {
  std::size_t same = 0;
  for (const json& entry : vectors["ordinary"]) {
    const Logits logits = tensor(entry);
    const std::vector<float> p(logits.shape.batch, top_p);
    const auto stock = run_kernel(kernels::Kernel::split_stock, logits, p).rows;
    const BatchGrade graded = grade(logits, p, stock, stock, {});
    for (std::size_t row = 0; row < p.size(); ++row) {
      same += graded.rows[row].stock.count == entry["published_stock_count"][row] ? 1 : 0;
    }
  }
  RecordProperty("rows_with_the_published_count", std::to_string(same));
  EXPECT_GE(same, 255);
}

TEST_F(Vectors, ForcedCases) {
  ASSERT_EQ(vectors["forced"].size(), 8);
  std::size_t index = 0;
  for (const json& entry : vectors["forced"]) {
    Logits logits = tensor(entry);
    const float logit = forced_logits.at(index++ % forced_logits.size());
    EXPECT_EQ(logit, float_at(entry["logit_bits"]));
    EXPECT_EQ(forced_token(logits.shape.vocabulary), entry["token"].get<Token>());
    force(logits, logit);
    const std::vector<float> p(logits.shape.batch, top_p);
    const auto stock = run_kernel(kernels::Kernel::split_stock, logits, p).rows;
    for (const auto patch : {kernels::Kernel::split_patched, kernels::Kernel::exact}) {
      const ForcedGrade graded = grade_forced(logits, stock, run_kernel(patch, logits, p).rows);
      EXPECT_TRUE(graded.stock_shows_defect()) << entry;
      EXPECT_TRUE(graded.patch_passed()) << entry;
    }
  }
}

TEST_F(Vectors, EdgeRows) {
  ASSERT_FALSE(vectors["edge"].empty());
  for (const json& entry : vectors["edge"]) {
    SCOPED_TRACE(entry["name"].get<std::string>());
    std::vector<float> row;
    for (const json& bits : entry["logit_bits"]) {
      row.push_back(float_at(bits));
    }
    const float p = float_at(entry["p_bits"]);
    const Reference found = reference(row, p);
    EXPECT_EQ(name(found.status), entry["status"].get<std::string>());
    if (row.empty()) {
      continue;
    }
    const KernelRun exact = run_kernel(kernels::Kernel::exact, one_row(row), {&p, 1});
    if (found.status == Status::certified) {
      EXPECT_EQ(found.count, entry["kept"].size());
      EXPECT_EQ(kept_tokens(summary_of(found).kept, row), entry["kept"].get<Tokens>());
      EXPECT_EQ(exact.rows[0], summary_of(found));
    } else if (found.status == Status::ambiguous) {
      EXPECT_EQ(exact.launch.flagged_rows, 1);
    } else {
      EXPECT_EQ(exact.launch.refused_rows, 1);
    }
  }
}

}  // namespace
}  // namespace qualify::top_p::test
