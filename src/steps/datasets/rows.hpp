// A user's table of records: JSON Lines, a JSON array, or CSV as spreadsheets save it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/campaign/step_kind.hpp"
#include "qualify/protocol/request.hpp"

namespace qualify::steps {

// Thrown by whoever finds a row unfit. It is reported at that row's line.
class RowError : public std::runtime_error {
 public:
  RowError(const std::string& problem, std::string fix, std::size_t at_line = 1)
      : std::runtime_error(problem), remedy(std::move(fix)), line(at_line) {}
  std::string remedy;
  std::size_t line;  // where the catcher does not know it
};

struct Cell {
  std::string text;
  bool is_json = false;               // `text` spells a JSON value that is not a string
  bool decimal_comma_likely = false;  // as where spreadsheets separate cells by semicolons
};

struct Row {
  std::size_t line = 1;
  std::string_view text;              // its part of the file
  std::map<std::string, Cell> cells;  // by field; a null, or an empty CSV cell, is left out
  std::vector<std::string> names;     // all that the file calls its fields
  std::vector<std::string> blank;     // the fields that were left out of `cells`

  const Cell* find(const std::string& field) const;
  // Throws a RowError that says how to supply the field.
  const Cell& at(const std::string& field) const;
};

// The fields to read, each with its name in the file. Case and spacing do not matter there.
using Fields = std::map<std::string, std::string>;

std::string folded_field_name(std::string_view name);

// Fields that no key names. The first has the other members of a logged body, as a JSON object.
inline constexpr const char* logged_settings = "logged settings";
inline constexpr const char* other_prompt = "question";
inline constexpr const char* promptfoo_assertion = "__expected";
inline constexpr const char* berkeley_answer = "ground_truth";

// The reader of one format. The file's bytes must outlive it.
class RowSource {
 public:
  RowSource(std::string_view text, const Fields& fields);
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  // Calls `use` with each row that is not empty, and gives the first faults of the file.
  std::vector<campaign::FileReport::Problem> read(const std::function<void(const Row&)>& use);
  // The cells of a row that read() gave, from its `text`.
  Row read_again(std::string_view text) const;

 protected:
  std::string_view rest() const { return rest_; }
  std::size_t line() const { return line_; }
  void advance(std::size_t bytes);

  const Fields& names() const { return names_; }
  // Whether the step says where the question is, so that nothing is left to recognise.
  bool names_its_prompt() const;
  // The fields that go by this name in the file.
  const std::vector<std::string>& fields_named(std::string_view name) const;

 private:
  // Sets the next row's line and text, or says that there is none. After a RowError, `row.line` is
  // the place of the fault, and the source has moved past it.
  virtual bool find_next(Row& row) = 0;
  virtual void fill(Row& row) const = 0;

  std::string_view rest_;
  std::size_t line_ = 1;
  Fields names_;
  std::map<std::string, std::vector<std::string>> fields_;  // by their folded name in the file
};

// The last chooses between the others, by how the file begins.
std::unique_ptr<RowSource> json_rows(std::string_view text, const Fields& fields);
std::unique_ptr<RowSource> csv_rows(std::string_view text, const Fields& fields);
std::unique_ptr<RowSource> open_rows(std::string_view bytes, const Fields& fields);

// What a row asks: its `prompt` or `messages`, with any `system`, `image`, `video` and `tools`. An
// image or video is left as the row gives it, a URL or a file's name. Throws RowError.
struct RowRequest {
  std::vector<protocol::Message> messages;
  std::vector<protocol::Tool> tools;
  // The assistant's last turn, where the row expects nothing else. It is never sent.
  std::optional<protocol::Message> answer;
};

RowRequest request_of(const Row& row);

// Its `response_format`, `stop`, `tool_choice` and `parallel_tool_calls`, for a request that has
// its tools already. Throws RowError.
void add_row_options(const Row& row, protocol::ChatRequest& request);

}  // namespace qualify::steps
