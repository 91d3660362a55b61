#include "qualify/evidence/json.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "qualify/evidence/file.hpp"
#include "support/shared.hpp"

namespace qualify::evidence {
namespace {

TEST(CanonicalJson, MatchesTheRfc8785Vectors) {
  SKIP_WITHOUT_SHARED("fixtures/jcs");
  const auto folder = test::shared_path("fixtures/jcs");
  for (const std::string name : {"arrays", "french", "structures", "unicode", "values", "weird"}) {
    EXPECT_EQ(canonical_json(parse_json(read_file(folder / "input" / (name + ".json")))),
              read_file(folder / "output" / (name + ".json")));
  }
}

TEST(CanonicalJson, WritesNumbersAsEcmaScriptDoes) {
  EXPECT_EQ(canonical_json(parse_json("[1.0,-0.0,1e20,1e21,1e-6,1e-7,-1.25e-7,123.456]")),
            "[1,0,100000000000000000000,1e+21,0.000001,1e-7,-1.25e-7,123.456]");
}

TEST(CanonicalJson, KeepsEveryDouble) {
  EXPECT_TRUE(rc::check([](std::uint64_t bits) {
    const auto value = std::bit_cast<double>(bits * 0x9E3779B97F4A7C15);
    RC_PRE(std::isfinite(value));
    RC_ASSERT(parse_json(canonical_json(value)).get<double>() == value);
  }));
}

TEST(CanonicalJson, RefusesIntegersThatADoubleCannotHold) {
  EXPECT_EQ(canonical_json(parse_json("9007199254740992")), "9007199254740992");
  EXPECT_THROW(canonical_json(parse_json("9007199254740993")), JsonError);
  EXPECT_THROW(canonical_json(parse_json("-9007199254740993")), JsonError);
  EXPECT_THROW(canonical_json(parse_json("18446744073709551615")), JsonError);
}

TEST(ParseJson, RefusesWhatTwoReadersCouldTakeDifferently) {
  EXPECT_THROW(parse_json(R"({"a":1,"a":2})"), JsonError);
  EXPECT_THROW(parse_json("{} {}"), JsonError);
  EXPECT_THROW(parse_json(std::string_view("{}\0x", 4)), JsonError);
}

TEST(ParseJson, RefusesDeepNesting) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(max_json_depth)).is_array());
  EXPECT_THROW(parse_json(nested(100'000)), JsonError);
}

}  // namespace
}  // namespace qualify::evidence
