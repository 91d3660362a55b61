#include "rows.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "grading/graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

constexpr std::size_t most_row_problems = 10;

// Counts from 1; 0 if the whole text is sound. UTF-16 shows by its NUL bytes.
std::size_t first_line_not_utf8(std::string_view text) {
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::string_view content = take_text_line(text);
    if (!is_valid_utf8(content) || contains(content, '\0')) {
      return line;
    }
  }
  return 0;
}

// Also after comments or a code fence, so that it is those that are refused.
bool begins_as_json(std::string_view text) {
  static const RE2 opening(R"(^\s*(?:(?:#|//|```).*\n\s*)*(\{|\[\s*[\]\[{"]))");
  return RE2::PartialMatch({text.data(), text.size()}, opening);
}

}  // namespace

std::string folded_field_name(std::string_view name) {
  std::string folded(trimmed(name));
  boost::to_lower(folded, std::locale::classic());
  std::ranges::replace(folded, ' ', '_');
  std::ranges::replace(folded, '-', '_');
  return folded;
}

const Cell* Row::find(const std::string& field) const {
  return find_in(cells, field);
}

const Cell& Row::at(const std::string& field) const {
  if (const Cell* cell = find(field)) {
    return *cell;
  }
  if (has(blank, field)) {
    throw RowError(fmt::format("this row leaves its {} empty", field),
                   "fill it in, or remove the row");
  }
  throw RowError(
      fmt::format("this row has no {}; its fields are {}", field, visible(joined(names, ", "))),
      fmt::format(R"(fill it in, or give the step fields = {{ {} = "NAME" }})", field));
}

RowSource::RowSource(std::string_view text, const Fields& fields) : rest_(text), names_(fields) {
  for (const auto& [field, name] : fields) {
    fields_[folded_field_name(name)].push_back(field);
  }
}

void RowSource::advance(std::size_t bytes) {
  const std::string_view passed = rest_.substr(0, bytes);
  line_ += std::ranges::count(passed, '\n');
  rest_.remove_prefix(passed.size());
}

bool RowSource::names_its_prompt() const {
  return value_in(names_, "prompt") != "prompt" || value_in(names_, "messages") != "messages";
}

const std::vector<std::string>& RowSource::fields_named(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = fields_.find(folded_field_name(name));
  return found == fields_.end() ? none : found->second;
}

std::vector<campaign::FileReport::Problem> RowSource::read(
    const std::function<void(const Row&)>& use) {
  if (const std::size_t bad = first_line_not_utf8(rest_); bad != 0) {
    return {{line_ + bad - 1, "this file is not UTF-8 text", "save it as UTF-8 JSON Lines or CSV"}};
  }
  std::vector<campaign::FileReport::Problem> problems;
  bool any = false;
  for (Row row; problems.size() < most_row_problems; any = true) {
    try {
      row.cells.clear();
      row.blank.clear();
      if (!find_next(row)) {
        break;
      }
      fill(row);
      use(row);
    } catch (const RowError& error) {
      // A misnamed field is wrong in every row, and once is enough to say so.
      if (problems.empty() || problems.back().text != error.what()) {
        problems.push_back({row.line, error.what(), error.remedy});
      }
    }
  }
  if (!any) {
    problems.push_back({1, "this file has no rows", "add at least one"});
  }
  return problems;
}

Row RowSource::read_again(std::string_view text) const {
  Row row{.text = text};
  fill(row);
  return row;
}

std::unique_ptr<RowSource> open_rows(std::string_view bytes, const Fields& fields) {
  bytes = without_byte_order_mark(bytes);
  return (begins_as_json(bytes) ? json_rows : csv_rows)(bytes, fields);
}

}  // namespace qualify::steps
