#include <gmock/gmock.h>

#include "datasets/rows.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each row as "LINE PROMPT=EXPECT", and then each fault as "LINE! PROBLEM".
std::vector<std::string> rows_in(std::string_view text) {
  std::vector<std::string> found;
  const auto source = open_rows(text, {{"prompt", "the_question"}, {"expect", "expect"}});
  const auto note = [&](const Row& row) {
    const std::string prompt = row.at("prompt").text;
    found.push_back(std::to_string(row.line) + " " + prompt + "=" + row.at("expect").text);
    EXPECT_EQ(source->read_again(row.text).at("prompt").text, prompt);
  };
  for (const auto& problem : source->read(note)) {
    found.push_back(std::to_string(problem.line) + "! " + problem.text);
  }
  return found;
}

TEST(Rows, CsvTakesEachDelimiterAndAnySpellingOfItsHeader) {
  for (const char* text :
       {"the_question,expect\n\"a, b\",007", "The Question;EXPECT\r\na, b;007\r\n",
        "\xEF\xBB\xBF\"expect\"\tnotes\tthe-question\n007\t\ta, b\n",
        "the question , expect\n \"a, b\" , 007 \n"}) {
    EXPECT_THAT(rows_in(text), ElementsAre("2 a, b=007")) << text;
  }
}

TEST(Rows, CsvPassesOverTitlesEmptyRowsAndRepeatedHeaders) {
  EXPECT_THAT(rows_in("Expect,,\n\nthe_question,expect,\n,,\na,1,\nthe_question,expect,\n\nb,2"),
              ElementsAre("5 a=1", "8 b=2"));
}

TEST(Rows, CsvKeepsACellVerbatimAndCountsItsLines) {
  EXPECT_THAT(rows_in("the_question,expect\n\" say \"\"hi\"\"\r\nnow\",1\n 5\" nail ,2\n"),
              ElementsAre("2  say \"hi\"\r\nnow=1", "4  5\" nail =2"));
}

TEST(Rows, CsvFaultsAreNamedAtTheirLines) {
  EXPECT_THAT(
      rows_in("the_question,expect\na, b,1\n\"a\"b,1\nc\n\"open,1\nd,2\n"),
      ElementsAre(HasSubstr("2! this row has 3 cells"), HasSubstr("3! text follows"),
                  HasSubstr("4! this row leaves its expect empty"), HasSubstr("5! a quoted cell")));
  EXPECT_THAT(rows_in("q,a\n1,2\n"), ElementsAre(HasSubstr("no CSV header")));
  EXPECT_THAT(rows_in("expect,Expect\n"), ElementsAre(HasSubstr("1! two columns")));
}

TEST(Rows, JsonIsReadInAnyLayout) {
  const std::string one = R"({"the_question": "}\"{", "expect": {"b": 1, "a": 2}})";
  const std::string read = R"( }"{={"b":1,"a":2})";
  EXPECT_THAT(rows_in(one + "\r\n\r\n" + one), ElementsAre("1" + read, "3" + read));
  EXPECT_THAT(rows_in("[\n" + one + ",\n" + one + "\n]\n"), ElementsAre("2" + read, "3" + read));
  const std::string saved = std::string(byte_order_mark) + one + "\n";
  EXPECT_THAT(rows_in(saved + saved), ElementsAre("1" + read, "2" + read));
}

TEST(Rows, ANullIsToldFromAFieldThatIsMisnamed) {
  EXPECT_THAT(rows_in("{\"the_question\": null}\n{\"q\": \"a\"}"),
              ElementsAre("1! this row leaves its prompt empty",
                          "2! this row has no prompt; its fields are q"));
}

TEST(Rows, ANullInAMessageOrAToolIsAMemberLeftOut) {
  const RowRequest request = request_of(
      {.cells = {
           {"messages",
            {R"([{"role": "user", "content": "a", "tool_call_id": null, "tool_calls": null}])"}},
           {"tools", {R"([{"name": "f", "description": null}])"}}}});
  EXPECT_EQ(request.messages.at(0).parts.at(0).value, "a");
  EXPECT_EQ(request.tools.at(0).name, "f");
}

TEST(Rows, AFileThatIsCutAnywhereIsNeverTakenForWhole) {
  const std::string text =
      R"([{"the_question": "a", "expect": 1}, {"the_question": "b", "expect": 2}])";
  for (std::size_t size = 0; size < text.size(); ++size) {
    EXPECT_THAT(rows_in(text.substr(0, size)).back(), HasSubstr("1! ")) << size;
  }
}

TEST(Rows, RefusesWhatIsNotUtf8OrIsAmbiguous) {
  EXPECT_THAT(rows_in("# mine\n{}"), ElementsAre("1! this is not a whole JSON object"));
  EXPECT_THAT(rows_in("the_question,expect\ncaf\xE9,1"),
              ElementsAre("2! this file is not UTF-8 text"));
  EXPECT_THAT(rows_in(R"({"expect": 1, "expect": 2})"), ElementsAre(HasSubstr("not valid JSON")));
  EXPECT_THAT(rows_in("{\"a\":" + std::string(100'000, '[') + "}"),
              ElementsAre(HasSubstr("not valid JSON")));
}

}  // namespace
}  // namespace qualify::steps
