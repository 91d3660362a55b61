#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "fixtures.hpp"

namespace qualify::top_p::test {
namespace {

TEST(Summary, OfAPrefixIsOneToken) {
  const std::vector<float> row = {1, 5, 3, 3, -2};
  EXPECT_EQ(to_text(summarize(row, keeping(row, Tokens{1, 2})).kept), "2");
  EXPECT_EQ(to_text(summarize(row, keeping(row, Tokens{})).kept), "none");
  EXPECT_EQ(to_text(summarize(row, row).kept), "4");
}

TEST(Summary, StaysSmallWhenOneFarTokenIsKept) {
  const std::vector<float> row = normal_row(1, 20000);
  const Tokens order = sorted_tokens(row);
  Tokens kept(order.begin(), order.begin() + 9000);
  kept.push_back(order.back());
  EXPECT_LE(to_text(summarize(row, keeping(row, kept)).kept).size(), 17);
}

TEST(Summary, NamesTheFirstOutputThatIsNeitherTheInputNorMasked) {
  const std::vector<float> row = {1, 0, 2};
  EXPECT_EQ(summarize(row, std::array{1.0F, -inf, 2.0F}).first_altered, std::nullopt);
  EXPECT_EQ(summarize(row, std::array{1.0F, -0.0F, 2.5F}).first_altered, 1);
  EXPECT_EQ(summarize(row, std::array{1.0F, 0.0F, std::nanf("")}).first_altered, 2);
  EXPECT_THROW(summarize(row, std::array{1.0F}), std::invalid_argument);
}

TEST(Summary, HoldsAnySetThroughItsText) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& choices) {
    constexpr std::array logits = {-inf, -1.0F, -0.0F, 0.0F, 2.0F, inf, NAN, -NAN};
    std::vector<float> row;
    std::vector<float> output;
    Tokens kept;
    for (const std::uint8_t choice : choices) {
      if (choice % 3 == 0) {
        kept.push_back(static_cast<Token>(row.size()));
      }
      row.push_back(logits[choice % logits.size()]);
      output.push_back(choice % 3 == 0 ? 1 : -inf);
    }
    const std::string text = to_text(summarize(row, output).kept);
    RC_ASSERT(text.size() <= row.size() / 4 + 10);
    const auto decoded = kept_set_from_text(text, static_cast<std::uint32_t>(row.size()));
    RC_ASSERT(decoded && kept_tokens(*decoded, row) == kept);
  }));
}

TEST(Summary, ReadsBothFormsOfExceptions) {
  EXPECT_EQ(kept_set_from_text("9^0,5", 10), (KeptSet{9, {0, 5}}));
  EXPECT_EQ(kept_set_from_text("none#122", 10), (KeptSet{std::nullopt, {0, 5, 9}}));
}

TEST(Summary, RefusesMalformedText) {
  for (const char* text : {"",      "10", "-1",   "+1",   " 1",    "1 ",    "4294967296", "None",
                           "^1",    "1^", "1^2,", "1^,2", "1^2,2", "1^3,2", "1^10",       "1^2^3",
                           "1^2#3", "1#", "1#0",  "1#g",  "1#A",   "1#004", "1#1000"}) {
    EXPECT_EQ(kept_set_from_text(text, 10), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace qualify::top_p::test
