// Families, .npy files and shrinking.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "qualify/base/digest.hpp"
#include "qualify/top_p/families.hpp"
#include "qualify/top_p/npy.hpp"
#include "qualify/top_p/reference.hpp"
#include "qualify/top_p/shrink.hpp"

namespace qualify::top_p {
namespace {

// Stored bundles are graded against these bits, so a change needs a new version of the step.
TEST(Families, AreTheSameBitsEverywhere) {
  Sha256 hash;
  for (const std::string& family : family_names()) {
    for (const Problem& problem : generate_family(family, 58231, 4096)) {
      hash.update(to_npy(problem));
    }
  }
  EXPECT_EQ(hash.hex(), "695925f89910ee7debd454069f3bf89c7ce35601e036afc7eb4a4861fb1fcc09");
}

TEST(Families, HaveTheirStatedShapesAndAnAnswerForSomeRowOfEach) {
  for (const std::string& family : family_names()) {
    std::vector<Shape> shapes;
    for (const Problem& problem : generate_family(family, 1, least_family_vocabulary)) {
      shapes.push_back(problem.logits.shape);
      EXPECT_THAT(reference(problem.logits, problem.p),
                  testing::Contains(testing::Field(&Reference::status, Status::certified)))
          << family;
    }
    EXPECT_EQ(shapes, family_shapes(family, least_family_vocabulary)) << family;
  }
}

TEST(Families, NarrowFormatsLeaveTheLowBitsClear) {
  for (const auto& [family, clear_bits] : {std::pair("bf16", 16), {"fp16", 13}}) {
    std::uint32_t any_bits = 0;
    const std::vector<Problem> problems = generate_family(family, 1, 4096);
    for (const float logit : problems.front().logits.values) {
      any_bits |= std::bit_cast<std::uint32_t>(logit);
    }
    EXPECT_EQ(std::countr_zero(any_bits), clear_bits) << family;
  }
}

TEST(Families, BoundaryRowsFallOnEachSideOfAPrefix) {
  const Problem problem = generate_family("boundary_mass", 1, 4096).front();
  const std::vector<Reference> rows = reference(problem.logits, problem.p);
  std::vector<std::uint32_t> counts(7);
  std::transform(rows.begin(), rows.end() - 1, counts.begin(), std::mem_fn(&Reference::count));
  EXPECT_THAT(counts, testing::ElementsAre(2, 1, 6, 5, 41, 40, 1));
  EXPECT_EQ(rows.back().status, Status::ambiguous);
}

Problem two_padded_rows() {
  return {{{3, 2}, {1, -0.0F, -INFINITY, 4, 5, 6}}, {0.25F, 1}, 2};
}

TEST(Npy, RecordsKeepEachRowsPAndThePadding) {
  const Problem read = problem_from_npy(to_npy(two_padded_rows()), 0.5F);
  EXPECT_EQ(read.logits.shape, (Shape{3, 2}));
  EXPECT_EQ(read.logits.values, two_padded_rows().logits.values);
  EXPECT_EQ(read.p, two_padded_rows().p);
  EXPECT_EQ(read.padding, 2U);
}

TEST(Npy, AFileCutAtAnyByteIsRefused) {
  for (const std::string& whole : {to_npy(two_padded_rows()), to_npy(two_padded_rows().logits)}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THROW(problem_from_npy(whole.substr(0, size), 1), NpyError) << size;
    }
  }
}

TEST(Npy, ADamagedHeaderIsRefusedOrStillFitsItsData) {
  for (const std::string& whole : {to_npy(two_padded_rows()), to_npy(two_padded_rows().logits)}) {
    for (std::size_t at = 0; at < whole.find('}'); ++at) {
      for (const char letter : {'0', '9', ',', ')', '\xff'}) {
        std::string damaged = whole;
        damaged[at] = letter;
        try {
          EXPECT_EQ(problem_from_npy(damaged, 1).logits.values.size(), 6U) << damaged;
        } catch (const NpyError&) {
          continue;
        }
      }
    }
  }
}

Problem needles_in_noise() {
  Problem problem{generate_logits(1, {}, {5000, 6}), std::vector(6, 0.9F), 7};
  problem.logits.values[4 * 5000 + 17] = 50.3F;
  problem.logits.values[4 * 5000 + 4000] = -50.3F;
  return problem;
}

bool has_both_needles(const Problem& problem) {
  const auto [least, most] = std::ranges::minmax(problem.logits.values);
  return least < -40 && most > 40;
}

TEST(Shrink, KeepsOnlyWhatTheFailureNeeds) {
  for (const std::uint32_t blamed_row : {4, 0}) {
    const Problem small =
        shrink(needles_in_noise(), blamed_row, has_both_needles, [] { return true; });
    EXPECT_THAT(small.logits.values, testing::ElementsAre(50, -50));
    EXPECT_THAT(small.p, testing::ElementsAre(0.9F));
    EXPECT_EQ(small.padding, 0U);
  }
}

TEST(Shrink, StopsWhenToldWithAnInputThatStillFails) {
  int runs = 0;
  const auto fails = [&](const Problem& problem) {
    ++runs;
    return has_both_needles(problem);
  };
  const Problem small = shrink(needles_in_noise(), 4, fails, [&] { return runs < 3; });
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(small.logits.shape.batch, 1U);
  EXPECT_TRUE(has_both_needles(small));
}

}  // namespace
}  // namespace qualify::top_p
