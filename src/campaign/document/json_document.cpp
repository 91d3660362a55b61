#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "document.hpp"
#include "qualify/base/text.hpp"

namespace qualify::campaign {
namespace {

// Follows the parser through the text and notes where each key and value begins.
class Locator {
 public:
  explicit Locator(SourceText& source) : source_(source), stream_(source.text) {}

  void run() { Json::sax_parse(stream_, this); }

  bool null() { return value(); }
  bool boolean(bool) { return value(); }
  bool number_integer(std::int64_t) { return value(); }
  bool number_unsigned(std::uint64_t) { return value(); }
  bool number_float(double, const std::string&) { return value(); }
  bool string(std::string&) { return value(); }
  bool binary(Json::binary_t&) { return value(); }
  bool start_object(std::size_t) { return open(false); }
  bool start_array(std::size_t) { return open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    where_ = member_of(open_.back().where, name);
    const Position position = token_start();
    if (!source_.keys.emplace(where_, position).second) {
      refuse(source_, position, "the key " + in_quotes(name) + " appears twice", "keep one");
    }
    return true;
  }

  bool parse_error(std::size_t offset, const std::string&, const Json::exception& error) {
    advance_to(offset - 1);
    const std::string_view message = error.what();
    const std::size_t start = message.find(" - ");
    const std::string_view problem = message.substr(start == std::string::npos ? 0 : start + 3);
    const std::size_t last = source_.text.find_last_not_of(" \t\n", offset_ - 1);
    const bool trailing_comma = offset_ > 0 && last != std::string::npos &&
                                source_.text[last] == ',' &&
                                (source_.text[offset_] == '}' || source_.text[offset_] == ']');
    refuse_syntax(source_, position_, problem.substr(0, problem.find("; last read")),
                  trailing_comma ? "remove the comma before this" : "this is not valid JSON");
  }

 private:
  struct Open {
    std::string where;
    bool is_array = false;
    std::size_t items = 0;
  };

  void advance_to(std::size_t offset) {
    for (; offset_ < std::min(offset, source_.text.size()); ++offset_) {
      const char byte = source_.text[offset_];
      if (byte == '\n') {
        position_ = {position_.line + 1, 1};
      } else if ((byte & 0xC0) != 0x80) {
        ++position_.column;
      }
    }
  }

  // The parser has just read a token, which began after the last one and any punctuation.
  Position token_start() {
    advance_to(source_.text.find_first_not_of(" \t\r\n,:]}", offset_));
    const Position start = position_;
    advance_to(
        static_cast<std::size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)));
    return start;
  }

  bool value() {
    if (!open_.empty() && open_.back().is_array) {
      where_ = member_of(open_.back().where, std::to_string(open_.back().items++));
    }
    note_value(source_, where_, token_start());
    return true;
  }

  bool open(bool is_array) {
    value();
    open_.push_back({where_, is_array});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  SourceText& source_;
  std::istringstream stream_;
  std::vector<Open> open_;
  std::string where_;
  std::size_t offset_ = 0;
  Position position_;
};

}  // namespace

Json read_json(SourceText& source) {
  Locator(source).run();
  return parse_json(source.text);
}

}  // namespace qualify::campaign
