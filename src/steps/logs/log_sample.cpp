#include "log_sample.hpp"

#include <queue>

#include "log_rows.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/protocol/json_text.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {

QUALIFY_JSON_FIELDS(SampledRequest, id, shape, body, at_seconds, blocks, prompt_tokens,
                    output_tokens)
QUALIFY_JSON_FIELDS(SkippedRows, count, first_lines)
QUALIFY_JSON_FIELDS(LogSample, format, requests, shapes, skipped, rows)

namespace {

constexpr std::size_t most_sample_bytes = 48 << 20;
constexpr std::size_t most_named_lines = 3;

// One row of the file may wrap many requests.
struct LogPlace {
  std::uint64_t row = 0;
  std::uint32_t part = 0;
  std::uint32_t bytes = 0;

  bool operator<(const LogPlace& other) const {
    return std::pair(row, part) < std::pair(other.row, other.part);
  }
};

std::size_t bytes_in(JsonView value) {
  std::size_t bytes = value.key().size() + value.spelling().size() + 4;
  for (const JsonView part : value) {
    bytes += bytes_in(part);
  }
  return bytes;
}

// The first reading counts, and notes only places. The second fetches those that were chosen.
class TwoReadings {
 public:
  // Gives what the row is instead, if the request is of no use; else null.
  using Note = std::function<const char*(const LoggedRequest&, LogPlace)>;

  TwoReadings(const fs::path& log, const Fields& paths) : log_(log), reader_(paths) {}

  LogSample& survey(const Note& note) {
    std::map<std::string_view, std::uint64_t> formats;
    LogPlace place;
    for_each_log_row(log_, reader_.columns(), [&](std::uint64_t line, std::string_view text) {
      place = {place.row + 1};
      const auto skip = [&](const char* what) {
        SkippedRows& skipped = sample_.skipped[what];
        if (++skipped.count <= most_named_lines) {
          skipped.first_lines.push_back(line);
        }
      };
      const auto use = [&](const LoggedRequest& request) {
        ++place.part;
        place.bytes = static_cast<std::uint32_t>(bytes_in(request.body));
        if (const char* unfit = note(request, place)) {
          skip(unfit);
        } else {
          ++sample_.requests;
          ++formats[request.format];
        }
      };
      reader_.read(text, use, skip);
    });
    if (formats.empty()) {
      throw RowError("no row is a request that can be sent: " + sample_.skipped_words(),
                     R"(say where a row has it, as in fields = { request = "http.body" })");
    }
    sample_.format = joined(keys_in(formats), " and ");
    return sample_;
  }

  LogSample fetch(const std::vector<LogPlace>& chosen) {
    std::map<LogPlace, std::size_t> wanted;
    std::set<std::uint64_t> rows;
    for (std::size_t bytes = 0; const LogPlace& place : chosen) {
      if (bytes + place.bytes <= most_sample_bytes || wanted.empty()) {
        bytes += place.bytes;
        rows.insert(place.row);
        wanted.emplace(place, wanted.size());
      }
    }
    sample_.rows.resize(wanted.size());
    LogPlace place;
    std::pair<std::uint64_t, int> on_line;
    for_each_log_row(log_, reader_.columns(), [&](std::uint64_t line, std::string_view text) {
      place = {place.row + 1};
      const auto use = [&](const LoggedRequest& request) {
        ++place.part;
        if (const std::size_t* index = find_in(wanted, place)) {
          on_line = {line, on_line.first == line ? on_line.second + 1 : 1};
          sample_.rows[*index] = sampled(request, on_line.first, on_line.second);
        }
      };
      if (rows.contains(place.row)) {
        reader_.read(text, use, [](const char*) {});
      }
    });
    if (has(sample_.rows, "", &SampledRequest::id)) {
      throw RowError("this file changed while it was read", "give a copy that is at rest");
    }
    return std::move(sample_);
  }

 private:
  static SampledRequest sampled(const LoggedRequest& request, std::uint64_t line, int number) {
    SampledRequest row{fmt::format("line/{}", line), shape_of(request)};
    row.id += number > 1 ? fmt::format("/{}", number) : "";
    row.at_seconds = request.seconds().value_or(0);
    if (request.is_trace()) {
      row.prompt_tokens = *request.body["input_length"].count();
      row.output_tokens = request.body["output_length"].count().value_or(1);
      row.blocks = mapped(request.body["hash_ids"],
                          [](JsonView block) { return block.count().value_or(-1); });
    } else {
      row.body = request.text();
    }
    return row;
  }

  const fs::path& log_;
  LogReader reader_;
  LogSample sample_;
};

// Half of a shape's weight is its share. The rest gives a shape of 1% enough requests for a fault
// of its own to show, and stops at that.
double weight_of(double share) {
  return share / 2 + std::min(4 * share, 0.03);
}

std::vector<LogPlace> in_order_of_asking(const LogSample& sample,
                                         std::map<RequestShape, std::vector<LogPlace>>& kept,
                                         Random& random) {
  // However rare, the next largest shape comes within so many requests.
  constexpr double turns_between_new_shapes = 4;
  const auto share_of = [&](RequestShape shape) {
    return static_cast<double>(sample.shapes.at(shape)) / static_cast<double>(sample.requests);
  };
  std::vector<RequestShape> shapes = keys_in(kept);
  std::ranges::stable_sort(shapes, std::greater(), share_of);
  double all = 0;
  for (const RequestShape shape : shapes) {
    all += weight_of(share_of(shape));
  }
  std::multimap<double, LogPlace> by_turn;
  for (double latest = 0; const RequestShape shape : shapes) {
    const double stride = all / weight_of(share_of(shape));
    double turn = std::min(stride / 2, latest);
    for (const LogPlace& place : random.pick_several(kept[shape], kept[shape].size())) {
      by_turn.emplace(turn, place);
      turn += stride;
    }
    latest += turns_between_new_shapes;
  }
  return mapped(by_turn, [](const auto& entry) { return entry.second; });
}

void read_tools(JsonView body, protocol::ChatRequest& request) {
  using protocol::ToolChoice;
  for (const JsonView tool : body["tools"]) {
    const JsonView function = tool["function"].otherwise(tool["custom"]);
    request.tools.push_back(
        {std::string(function["name"].string()), std::string(function["description"].string()),
         function["parameters"].present() ? json_text(function["parameters"]) : "true"});
  }
  static const std::map<std::string_view, ToolChoice> choices = {
      {"none", ToolChoice::none}, {"required", ToolChoice::required}};
  request.named_tool = body["tool_choice"]["function"]["name"].string();
  request.tool_choice = request.named_tool.empty() ? value_in(choices, body["tool_choice"].string())
                                                   : ToolChoice::named;
  if (body["parallel_tool_calls"].present()) {
    request.parallel_tool_calls = body["parallel_tool_calls"].is_true();
  }
}

}  // namespace

std::string LogSample::text() const {
  return json_line(*this);
}

std::string LogSample::skipped_words() const {
  std::vector<std::string> parts;
  for (const auto& [what, some] : skipped) {
    parts.push_back(fmt::format("{} {} ({} {}{})", some.count, what,
                                some.count == 1 ? "line" : "lines", joined(some.first_lines, ", "),
                                some.count > some.first_lines.size() ? ", …" : ""));
  }
  return joined(parts, "; ");
}

std::int64_t LogSample::typical_tokens() const {
  constexpr std::int64_t bytes_in_a_token = 4;
  std::int64_t tokens = 0;
  for (const SampledRequest& row : rows) {
    tokens += row.prompt_tokens + std::ssize(row.body) / bytes_in_a_token;
  }
  return tokens / std::max<std::int64_t>(std::ssize(rows), 1);
}

LogSample stored_sample(const campaign::Value& settings, const campaign::Inputs& inputs) {
  const std::string* text = find_in(inputs, settings["file"].text_or_empty());
  return text == nullptr ? LogSample() : parse_json(*text).get<LogSample>();
}

LogSample sample_by_shape(const fs::path& log, const Fields& paths, std::size_t most,
                          std::uint64_t seed) {
  Random random(fmt::format("{}/log", seed));
  std::map<RequestShape, std::vector<LogPlace>> kept;
  std::map<RequestShape, std::uint64_t> counts;
  TwoReadings readings(log, paths);
  LogSample& sample = readings.survey([&](const LoggedRequest& request, LogPlace place) {
    if (request.is_trace()) {
      return "lengths alone, which only `capacity` can replay";
    }
    const RequestShape shape = shape_of(request);
    std::vector<LogPlace>& reservoir = kept[shape];
    if (const std::uint64_t slot = random.next() % ++counts[shape]; reservoir.size() < most) {
      reservoir.push_back(place);
    } else if (slot < most) {
      reservoir[slot] = place;
    }
    return static_cast<const char*>(nullptr);
  });
  sample.shapes = counts;
  std::vector<LogPlace> order = in_order_of_asking(sample, kept, random);
  order.resize(std::min(order.size(), most));
  return readings.fetch(order);
}

LogSample sample_by_time(const fs::path& log, const Fields& paths, std::size_t most) {
  std::set<std::pair<double, LogPlace>> earliest;
  TwoReadings readings(log, paths);
  readings.survey([&](const LoggedRequest& request, LogPlace place) -> const char* {
    const std::optional<double> seconds = request.seconds();
    if (!seconds) {
      return "with no time of arrival, which fields = { time = \"PATH\" } would find";
    }
    earliest.emplace(*seconds, place);
    if (earliest.size() > most) {
      earliest.erase(std::prev(earliest.end()));
    }
    return nullptr;
  });
  LogSample sample = readings.fetch(mapped(earliest, [](const auto& one) { return one.second; }));
  for (SampledRequest& row : sample.rows) {
    row.at_seconds -= earliest.begin()->first;
  }
  return sample;
}

campaign::Condensed condensed(const std::function<LogSample()>& take) {
  try {
    return {take().text()};
  } catch (const RowError& error) {
    return {.problem = campaign::FileReport::Problem{error.line, error.what(), error.remedy}};
  }
}

protocol::ChatRequest logged_request(std::string body) {
  protocol::JsonParser parser;
  const JsonView logged = parser.parse(body);
  protocol::ChatRequest request{.stream = logged["stream"].is_true()};
  for (const JsonView message : logged["messages"]) {
    protocol::Message& read = request.messages.emplace_back();
    read.role =
        message["role"].string() == "user" ? protocol::Role::user : protocol::Role::assistant;
    read.parts.push_back({.value = std::string(message["content"].string())});
    for (const JsonView part : message["content"]) {
      read.parts.front().value += part["text"].string();
    }
  }
  read_tools(logged, request);
  request.max_tokens = logged["max_completion_tokens"].otherwise(logged["max_tokens"]).count();
  request.temperature = logged["temperature"].number();
  request.stop = mapped(logged["stop"], [](JsonView one) { return std::string(one.string()); });
  if (!logged["stop"].string().empty()) {
    request.stop.emplace_back(logged["stop"].string());
  }
  if (const JsonView format = logged["response_format"];
      format["type"].string().starts_with("json")) {
    const JsonView schema = format["json_schema"]["schema"].otherwise(format["schema"]);
    request.format = protocol::Format::json_schema;
    request.schema = schema.present() ? json_text(schema) : "true";
  }
  request.ignore_eos = logged["ignore_eos"].is_true();
  request.verbatim = std::move(body);
  return request;
}

}  // namespace qualify::steps
