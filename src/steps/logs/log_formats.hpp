// The chat requests in a row of a log, whichever tool wrote it. docs/reference/traffic.md lists the
// formats.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "datasets/rows.hpp"
#include "qualify/protocol/json_view.hpp"

namespace qualify::steps {

using protocol::JsonView;

inline constexpr const char* spoilt_row = "redacted, cut or left out by the logger";

// The views last until the reader's next row.
struct LoggedRequest {
  const char* format = "";
  // Of the chat API. Its `model` and any final answer are still in it.
  JsonView body;
  // The first messages are the prompt, and the next is the logged answer.
  std::size_t prompt_messages = 0;
  JsonView id;
  JsonView time;

  // As it is sent, with a null in the place of the model's name.
  std::string text() const;
  JsonView answer() const;
  // From 1970, or from the log's own start.
  std::optional<double> seconds() const;
  // Its body is then the row, which has only lengths and the numbers of the prompt's blocks.
  bool is_trace() const { return prompt_messages == 0; }
};

// "a.b.0" or "/a/b/0", also through a text that holds JSON. Letter case does not matter.
class PathFollower {
 public:
  JsonView follow(JsonView value, std::string_view path);
  // What a text spells, if that is an object or a list. Any other value is itself.
  JsonView opened(JsonView value);
  JsonView parse(std::string_view text);
  // Ends the life of every view that it has given.
  void forget() { used_ = 0; }

 private:
  std::deque<protocol::JsonParser> parsers_;
  std::size_t used_ = 0;
};

class LogReader {
 public:
  using Use = std::function<void(const LoggedRequest&)>;
  // Is given what the row is instead, such as "not JSON".
  using Skip = std::function<void(const char*)>;

  // `paths` has those of the step's `fields`.
  explicit LogReader(Fields paths = {}) : paths_(std::move(paths)) {}

  void read(std::string_view row, const Use& use, const Skip& skip);
  // Those of a table that read() may look at.
  Fields columns() const;

 private:
  struct Found {
    const char* format;
    JsonView body;
    bool may_hold_answer = false;
  };

  void read(JsonView row, const Use& use, const Skip& skip);
  // What a gateway, a batch or a tracer wrote around a request.
  std::optional<Found> exported(JsonView row, JsonView request);
  Found conversation(JsonView row);
  static void finish(LoggedRequest request, bool may_hold_answer, const Use& use, const Skip& skip);
  JsonView field(JsonView row, const char* name, std::string_view usual_paths);
  JsonView from_messages(JsonView row, JsonView messages);
  JsonView from_observation(JsonView row);

  Fields paths_;
  PathFollower json_;
};

// The keys of `fields` for a step that reads a log.
campaign::Key log_fields_key();
Fields log_paths(const campaign::Value& settings);

// Each gives the text of a chat request, or nothing if the row has none.
std::string from_sharegpt(JsonView row, JsonView turns, PathFollower& json);
std::string from_span(JsonView span, PathFollower& json);

// With or without the chat API's wrapper, and with the types of the Berkeley sets renamed.
std::string tools_text(JsonView tools);

}  // namespace qualify::steps
