#include "qualify/base/json.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "qualify/base/file.hpp"
#include "support/shared.hpp"

namespace qualify {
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

// The type of each number too, which equality overlooks.
std::string outcome_of(const std::function<Json()>& parse) {
  try {
    const Json value = parse();
    std::string text = value.dump();
    for (const Json& leaf : value.flatten()) {
      text += std::to_string(static_cast<int>(leaf.type()));
    }
    return text;
  } catch (const JsonError&) {
    return "refused";
  } catch (const Json::exception&) {
    return "refused";
  }
}

TEST(ParseJson, ReadsEveryPairOfAwkwardPiecesAsNlohmannDoes) {
  const std::vector<std::string> pieces = {"",
                                           "0",
                                           "-",
                                           "1",
                                           "-0",
                                           ".0",
                                           "e",
                                           "E+2",
                                           "e-400",
                                           "e400",
                                           "1e308",
                                           "4.9e-324",
                                           "0.1",
                                           "18446744073709551615",
                                           "9223372036854775808",
                                           "true",
                                           "null",
                                           "NaN",
                                           ",",
                                           " ",
                                           "\f",
                                           "\t",
                                           "\\",
                                           "\\u0000",
                                           "\\ud83d",
                                           "\\ude00",
                                           "\\u00e9",
                                           "\\/",
                                           "\\x",
                                           "\"",
                                           "\x7f",
                                           "\x80",
                                           "\xc3",
                                           "\xa9",
                                           "\xc0\x80",
                                           "\xed\xa0\x80",
                                           "\xf4\x90\x80\x80",
                                           "\xef\xbb\xbf",
                                           "eight ascii"};
  const std::vector<std::pair<std::string, std::string>> frames = {
      {"", ""}, {"[", "]"}, {"[\"", "\"]"}, {"{\"", "\":1}"}};
  for (const auto& [before, after] : frames) {
    for (const std::string& first : pieces) {
      for (const std::string& second : pieces) {
        const std::string text = std::string(before).append(first).append(second).append(after);
        EXPECT_EQ(outcome_of([&] { return parse_json(text); }),
                  outcome_of([&] { return Json::parse(text); }))
            << text;
      }
    }
  }
}

TEST(ParseJson, RefusesDeepNesting) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(max_json_depth)).is_array());
  EXPECT_THROW(parse_json(nested(100'000)), JsonError);
}

}  // namespace
}  // namespace qualify
