#include "log_rows.hpp"

#include <archive.h>
#include <re2/re2.h>

#include <cstring>

#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"

namespace qualify::steps {
namespace {

constexpr std::size_t log_block_bytes = 1 << 20;
constexpr std::size_t most_table_bytes = 256 << 20;

class Decompressed {
 public:
  explicit Decompressed(const fs::path& path) {
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    archive_entry* entry = nullptr;
    if (archive_read_open_filename(archive_.get(), path.c_str(), log_block_bytes) != ARCHIVE_OK) {
      throw RowError("this file cannot be read", "check its permissions, and that it is whole");
    }
    has_ended_ = archive_read_next_header(archive_.get(), &entry) == ARCHIVE_EOF;
  }

  // False at the end.
  bool append_block(std::string& text) {
    const std::size_t before = text.size();
    text.resize(before + log_block_bytes);
    const la_ssize_t count =
        has_ended_ ? 0 : archive_read_data(archive_.get(), &text[before], log_block_bytes);
    if (count < 0) {
      throw RowError("this file is cut short or damaged", "export or compress it again");
    }
    text.resize(before + count);
    has_ended_ = count == 0;
    return !has_ended_;
  }

 private:
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
  bool has_ended_ = false;
};

// Finds the outermost objects. A logger may put its own words before each, and may have been
// stopped in the middle of one.
class ObjectFinder {
 public:
  explicit ObjectFinder(const UseLogRow& use) : use_(use) {}

  // Drops from `text` what it has no more use for.
  void take(std::string& text, bool is_last) {
    // One byte is kept back, to see what follows a backslash or a line feed.
    const std::size_t end = text.size() - (is_last || text.empty() ? 0 : 1);
    while (at_ < end) {
      if (in_string_) {
        pass_string(text, end);
      } else {
        pass_letter(text);
      }
    }
    if (is_last && (depth_ > 0 || has_words_)) {
      end_row(depth_ > 0 ? row_line_ : line_, {});
    }
    is_too_long_ = is_too_long_ || (depth_ > 0 && at_ - start_ > most_log_row_bytes);
    const std::size_t done = depth_ > 0 && !is_too_long_ ? start_ : std::min(at_, text.size());
    text.erase(0, done);
    at_ -= done;
    start_ = 0;
  }

 private:
  void end_row(std::uint64_t line, std::string_view row) {
    use_(line, is_too_long_ ? std::string_view() : row);
    depth_ = 0;
    in_string_ = is_too_long_ = has_words_ = false;
  }

  void pass_string(const std::string& text, std::size_t end) {
    at_ = std::min(at_ + std::strcspn(&text[at_], "\"\\\n"), end);
    if (at_ == end) {
      return;
    }
    if (text[at_] == '\n') {
      end_row(row_line_, {});
      return;
    }
    in_string_ = text[at_] != '"';
    at_ += text[at_] == '\\' && text[at_ + 1] != '\n' ? 2 : 1;
  }

  void pass_letter(const std::string& text) {
    const char letter = text[at_++];
    if (letter == '\n') {
      // No layout puts an inner object at the start of a line.
      if (depth_ > 0 ? text[at_] == '{' : has_words_) {
        end_row(depth_ > 0 ? row_line_ : line_, {});
      }
      ++line_;
    } else if (letter == '{' && depth_++ == 0) {
      start_ = at_ - 1;
      row_line_ = line_;
    } else if (depth_ == 0) {
      has_words_ = has_words_ || std::isalnum(static_cast<unsigned char>(letter)) != 0;
    } else if (letter == '"') {
      in_string_ = true;
    } else if (letter == '}' && --depth_ == 0) {
      end_row(row_line_, std::string_view(text).substr(start_, at_ - start_));
    }
  }

  const UseLogRow& use_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
  std::size_t depth_ = 0;
  std::uint64_t line_ = 1;
  std::uint64_t row_line_ = 1;
  bool in_string_ = false;
  bool is_too_long_ = false;
  bool has_words_ = false;  // on this line, outside any object
};

// In a table's cell, the quotes of JSON are doubled.
bool has_json_rows(std::string_view start) {
  static const RE2 object(R"((?m)(?:^|[^"\s])\s*\{\s*"[^"]+"\s*:)", RE2::Latin1);
  return RE2::PartialMatch(start.substr(0, log_block_bytes / 16), object);
}

void read_table(Decompressed& file, std::string text, const Fields& columns, const UseLogRow& use) {
  while (file.append_block(text)) {
    if (text.size() > most_table_bytes) {
      throw RowError(fmt::format("a table may have {} MiB", most_table_bytes >> 20),
                     "export the log as JSON Lines, which may have any size");
    }
  }
  const auto problems = csv_rows(without_byte_order_mark(text), columns)->read([&](const Row& row) {
    protocol::JsonObject object;
    for (const auto& [name, cell] : row.cells) {
      object.string(name, cell.text);
    }
    use(row.line, object.text());
  });
  if (!problems.empty()) {
    throw RowError(problems.front().text, problems.front().remedy, problems.front().line);
  }
}

}  // namespace

void for_each_log_row(const fs::path& path, const Fields& columns, const UseLogRow& use) {
  Decompressed file(path);
  std::string text;
  file.append_block(text);
  if (!has_json_rows(text)) {
    read_table(file, std::move(text), columns, use);
    return;
  }
  ObjectFinder finder(use);
  do {
    finder.take(text, false);
  } while (file.append_block(text));
  finder.take(text, true);
}

}  // namespace qualify::steps
