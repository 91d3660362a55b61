#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "grading/case_graders.hpp"
#include "grading/schema.hpp"

namespace qualify::steps {
namespace {

using testing::HasSubstr;

constexpr const char* question = "Tom has 18 eggs. Say FINAL=B or 18";

bool passes(const char* name, const std::string& expect, const std::string& content,
            const char* finish_reason = "stop") {
  const CaseGrader& grader = case_grader(name);
  const protocol::ChatRequest request{.messages = {text_message(protocol::Role::user, question)}};
  const protocol::ChatReply reply{.content = content, .finish_reason = finish_reason};
  Attempt attempt;
  grader.grade(attempt, {request, reply, grader.read({expect}, {})});
  return attempt.passed();
}

TEST(NumberGrader, ReadsTheConclusion) {
  for (const char* reply : {"18", "So 9 * 2 = **$18.00**.", "#### 18\nThat took 2 steps.", "20-18",
                            "\\boxed{18} of 20", "FINAL=36/2", "#### 1. Add\nIt is 18"}) {
    EXPECT_TRUE(passes("number", "2 + 16\n#### 18", reply)) << reply;
  }
  EXPECT_TRUE(passes("number", "#### 2,125", "It costs 2125, I think."));
  EXPECT_TRUE(passes("number", "-0.5", "x = −1/2"));
}

TEST(NumberGrader, RefusesNearMissesAndEchoes) {
  for (const char* reply : {"", question, "118", "-18", "1.8", ".18", "18.5", "1,8", "1/18",
                            "18,000", "18, or rather 19", "#### 19\nnot 18"}) {
    EXPECT_FALSE(passes("number", "18", reply)) << reply;
  }
  EXPECT_FALSE(passes("number", "18", "So far 18", "length"));
  EXPECT_FALSE(passes("number", "9007199254740993", "9007199254740992"));
}

TEST(NumberGrader, DoesNotGuessAtADecimalComma) {
  const auto read = case_grader("number").read;
  EXPECT_THROW(read({.text = "1,234", .decimal_comma_likely = true}, {}), RowError);
  EXPECT_THROW(read({"1,5"}, {}), RowError);
  EXPECT_EQ(read({"1,234"}, {}), "1,234");
}

TEST(ChoiceGrader, TakesTheLastMarkOrALoneLabel) {
  for (const char* reply : {"FINAL=B", "FINAL=A? No. **FINAL = b**", "(B)", "B."}) {
    EXPECT_TRUE(passes("choice", "FINAL=B", reply)) << reply;
  }
  for (const char* reply : {"", question, "FINAL=BC", "FINAL=B,C", "B or C", "FINAL=B FINAL=C"}) {
    EXPECT_FALSE(passes("choice", "B", reply)) << reply;
  }
}

TEST(PatternGrader, MatchesAllOfTheReply) {
  EXPECT_TRUE(passes("pattern", ".*18", "two\nlines 18\n"));
  EXPECT_FALSE(passes("pattern", "18", "118"));
  EXPECT_FALSE(passes("pattern", ".*18", question));
  EXPECT_FALSE(passes("pattern", ".*", ""));
}

TEST(SchemaGrader, MatchesPatternsOnLongText) {
  const std::string text = '"' + std::string(200'000, 'a') + '"';
  const std::string schema = R"({"propertyNames": {"pattern": "^a"}, "additionalProperties": false,
      "patternProperties": {"^(a|b)*$": {"pattern": "^(a|b)*$", "format": "date"}}})";
  EXPECT_TRUE(passes("json_schema", schema, "{" + text + ":" + text + "}"));
  for (const char* reply : {R"({"a": "c"})", R"({"b": "a"})", R"({"ac": "a"})"}) {
    EXPECT_FALSE(passes("json_schema", schema, reply)) << reply;
  }
}

TEST(SchemaGrader, FollowsReferencesInsideTheSchema) {
  const std::string tree = R"({"$defs": {"leaf": {"type": "integer"}}, "type": "object",
      "properties": {"prefixItems": {"$ref": "#/$defs/leaf"}, "next": {"$ref": "#"}}})";
  EXPECT_TRUE(passes("json_schema", tree, R"({"next": {"prefixItems": 1}})"));
  EXPECT_FALSE(passes("json_schema", tree, R"({"next": {"prefixItems": "1"}})"));
}

TEST(SchemaGrader, TakesThePatternsOfPydanticAndZod) {
  const std::string decimal = R"({"pattern": "^(?!^[-+.]*$)[+-]?0*\\d*\\.?\\d*$"})";
  EXPECT_TRUE(passes("json_schema", decimal, R"("-1.5")"));
  EXPECT_FALSE(passes("json_schema", decimal, R"("-.")"));
  const std::string address = R"({"pattern": "^(?!\\.)(?=.*@)[\\u0061-\\u007a.@]+$"})";
  EXPECT_TRUE(passes("json_schema", address, R"("a@b.c")"));
  for (const char* reply : {R"(".a@b")", R"("ab")", R"("A@b")"}) {
    EXPECT_FALSE(passes("json_schema", address, reply)) << reply;
  }
}

TEST(SchemaGrader, APartWithAFlawDemandsNothingAndTheRestStillDoes) {
  const char* schema = R"({"properties": {"a": {"$ref": "other.json"}, "b": {"pattern": "(?<=x)y"},
      "c": {"type": "dict"}, "d": {"allOf": [{"$ref": "#/properties/d"}]}}, "required": ["a"]})";
  EXPECT_EQ(schema_violation(parse_json(R"({"a": 1, "b": "z", "c": 2, "d": 3})"), schema),
            std::nullopt);
  EXPECT_NE(schema_violation(parse_json("{}"), schema), std::nullopt);
}

TEST(SchemaGrader, KeepsManySchemasApart) {
  for (int round = 0; round < 200; ++round) {
    const std::string schema = R"({"const": )" + std::to_string(round % 100) + "}";
    EXPECT_TRUE(passes("json_schema", schema, std::to_string(round % 100)));
    EXPECT_FALSE(passes("json_schema", schema, std::to_string(round % 100 + 1)));
  }
}

TEST(SchemaGrader, TellsASampleOrAWrapperFromASchema) {
  for (const char* text : {R"({"city": "Oslo", "title": "a"})", R"({"name": "a", "schema": {}})"}) {
    EXPECT_TRUE(is_schema_by_mistake(text)) << text;
  }
  for (const char* text :
       {"true", "{}", R"({"title": "any"})", R"({"x-mine": 1, "minItems": 1})"}) {
    EXPECT_FALSE(is_schema_by_mistake(text)) << text;
  }
}

TEST(SchemaGrader, RefusesWhatItWouldMisjudge) {
  const auto flaw = [](const char* schema) { return schema_flaw(schema).value_or("none"); };
  EXPECT_THAT(flaw(R"({"items": {"prefixItems": 1}})"), HasSubstr("prefixItems cannot"));
  EXPECT_THAT(flaw(R"({"$ref": "other.json"})"), HasSubstr("not a part"));
  EXPECT_THAT(flaw(R"({"allOf": [{"$ref": "#"}]})"), HasSubstr("circle"));
  EXPECT_THAT(flaw(R"({"not": {"$ref": "#", "minimum": 1}})"), HasSubstr("circle"));
  EXPECT_THAT(flaw(R"({"pattern": "(?=a)b"})"), HasSubstr("not RE2"));
  EXPECT_NE(flaw(R"({"type": "text"})"), "none");
}

}  // namespace
}  // namespace qualify::steps
