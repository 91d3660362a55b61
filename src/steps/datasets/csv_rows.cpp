// RFC 4180, with the delimiter and the header's place found from the names of the fields.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "grading/graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "rows.hpp"

namespace qualify::steps {
namespace {

constexpr std::size_t most_title_lines = 30;
// A line feed as the delimiter makes each line one cell. It comes first, and so wins a tie.
constexpr std::string_view csv_delimiters = "\n,;\t|";

struct CsvDialect {
  char delimiter = ',';
  bool padded = false;  // spaces around unquoted cells are layout, not content
};

struct CsvRecord {
  std::vector<std::string> cells;
  std::size_t bytes = 0;  // that it takes up, with its line end
  const char* fault = nullptr;
};

// `at` is just past the opening quote. Gives the place just past the closing one, if there is one.
std::size_t read_quoted_cell(std::string_view text, std::size_t at, std::string& cell) {
  for (std::size_t quote = 0; (quote = text.find('"', at)) != std::string_view::npos;) {
    cell += text.substr(at, quote - at);
    if (text.substr(quote + 1, 1) != "\"") {
      return quote + 1;
    }
    cell += '"';
    at = quote + 2;
  }
  return std::string_view::npos;
}

CsvRecord read_csv_record(std::string_view text, CsvDialect dialect) {
  const std::string ends = {dialect.delimiter, '\r', '\n'};
  CsvRecord record;
  for (std::size_t at = 0;; ++at) {
    std::string& cell = record.cells.emplace_back();
    const std::size_t first = text.find_first_not_of(' ', at);
    const bool quoted = first != std::string_view::npos && text[first] == '"';
    if (quoted && (at = read_quoted_cell(text, first + 1, cell)) == std::string_view::npos) {
      return {{}, text.size(), "a quoted cell that begins in this row never ends"};
    }
    const std::string_view bare = text.substr(at, text.find_first_of(ends, at) - at);
    if (!quoted) {
      cell = dialect.padded ? trimmed(bare) : bare;
    } else if (!trimmed(bare).empty()) {
      record.fault = "text follows the closing quote of a cell";
    }
    at += bare.size();
    if (at == text.size() || text[at] == '\r' || text[at] == '\n') {
      record.bytes = std::min(text.size(), at + (text.substr(at, 2) == "\r\n" ? 2 : 1));
      return record;
    }
  }
}

bool is_blank_cell(const std::string& cell) {
  return trimmed(cell).empty();
}

// What is left of a table that was copied from a chat or a page. In quotes, it is a cell like any.
void refuse_markdown(std::string_view line) {
  static const RE2 fence(R"((?:`{3,}|~{3,})\w*[,;|]*)");
  static const RE2 rule(R"(\|?(?: *:?-{3,}:? *\|)+(?: *:?-{3,}:?)?)");
  if (RE2::FullMatch(trimmed(line), fence)) {
    throw RowError("this line is a code fence, and no row", "remove Markdown's fences");
  }
  if (RE2::FullMatch(trimmed(line), rule)) {
    throw RowError("this line is the rule of a Markdown table, and no row", "remove it");
  }
}

class CsvRows : public RowSource {
 public:
  using RowSource::RowSource;

 private:
  bool find_next(Row& row) override {
    if (header_.empty() && !trimmed(rest()).empty()) {
      read_header(row);
    }
    while (!header_.empty() && !rest().empty()) {
      row.line = line();
      const CsvRecord record = read_csv_record(rest(), dialect_);
      row.text = rest().substr(0, record.bytes);
      advance(record.bytes);
      if (record.fault != nullptr) {
        throw RowError(record.fault, R"(put the whole cell in quotes, and write " in it as "")");
      }
      refuse_markdown(row.text);
      // Files that were joined repeat their header.
      if (record.cells != header_ && !std::ranges::all_of(record.cells, is_blank_cell)) {
        return true;
      }
    }
    return false;
  }

  // The header is the earliest line that names the most fields.
  void find_header() {
    std::ptrdiff_t most = 0;
    std::size_t header_at = 0;
    for (std::size_t at = 0, tried = 0; at < rest().size() && tried < most_title_lines; ++tried) {
      for (const char delimiter : csv_delimiters) {
        const auto named = std::ranges::count_if(
            read_csv_record(rest().substr(at), {delimiter}).cells,
            [&](const std::string& name) { return !fields_named(name).empty(); });
        if (named > most) {
          most = named;
          header_at = at;
          dialect_.delimiter = delimiter;
        }
      }
      at = rest().find_first_not_of("\r\n", rest().find_first_of("\r\n", at));
    }
    advance(most == 0 ? rest().size() : header_at);
  }

  void read_header(Row& row) {
    find_header();
    if (rest().empty()) {
      throw RowError("this is not JSON Lines, and no CSV header in it names a known field",
                     R"(add a header, or give the step fields = { prompt = "NAME" })");
    }
    row.line = line();
    dialect_.padded = std::ranges::any_of(read_csv_record(rest(), dialect_).cells,
                                          [](const auto& name) { return name.starts_with(' '); });
    const CsvRecord record = read_csv_record(rest(), dialect_);
    advance(record.bytes);
    row.names = header_ = record.cells;
    columns_ = mapped(header_, [&](const std::string& name) { return fields_named(name); });
    std::set<std::string> seen;
    for (const std::vector<std::string>& fields : columns_) {
      if (!fields.empty() && !seen.insert(fields.front()).second) {
        throw RowError(fmt::format("two columns give the {}", fields.front()), "rename one");
      }
    }
  }

  void fill(Row& row) const override {
    std::vector<std::string> cells = read_csv_record(row.text, dialect_).cells;
    if (cells.size() > columns_.size() &&
        !std::all_of(cells.begin() + std::ssize(columns_), cells.end(), is_blank_cell)) {
      throw RowError(
          fmt::format("this row has {} cells, and the header {}", cells.size(), header_.size()),
          "put quotes around a cell that holds the delimiter");
    }
    cells.resize(columns_.size());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      for (const std::string& field : columns_[column]) {
        if (is_blank_cell(cells[column])) {
          row.blank.push_back(field);
        } else {
          row.cells[field] = {.text = cells[column],
                              .decimal_comma_likely = dialect_.delimiter == ';'};
        }
      }
    }
  }

  CsvDialect dialect_;
  std::vector<std::string> header_;
  std::vector<std::vector<std::string>> columns_;  // the fields that each one gives
};

}  // namespace

std::unique_ptr<RowSource> csv_rows(std::string_view text, const Fields& fields) {
  return std::make_unique<CsvRows>(text, fields);
}

}  // namespace qualify::steps
