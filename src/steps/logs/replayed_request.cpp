#include "replayed_request.hpp"

#include <bit>

#include "datasets/row_json.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {
namespace {

constexpr std::int64_t most_trace_tokens = 4'000'000;

// A trace does not state the size of its blocks. It is a power of two, and the last may be short.
std::string prompt_of_blocks(const SampledRequest& row, const std::string& marker) {
  const auto tokens = static_cast<std::size_t>(std::min(row.prompt_tokens, most_trace_tokens));
  const std::size_t blocks = std::max<std::size_t>(row.blocks.size(), 1);
  const std::size_t size = std::bit_ceil((tokens + blocks - 1) / blocks);
  std::vector<std::string> parts;
  for (std::size_t block = 0; block * size < tokens; ++block) {
    Random random(row.blocks.empty() ? marker + row.id
                                     : fmt::format("{}/{}", marker, row.blocks[block]));
    parts.push_back(random_words(random, std::min(size, tokens - block * size)));
  }
  return joined(parts, " ");
}

}  // namespace

protocol::ChatRequest replayed_request(const SampledRequest& row, const std::string& marker) {
  if (row.body.empty()) {
    return {
        .messages = {protocol::text_message(protocol::Role::user, prompt_of_blocks(row, marker))},
        .stream = true,
        .max_tokens = std::max<std::int64_t>(row.output_tokens, 1),
        .ignore_eos = true,
        .allow_repetition = true};
  }
  RowJson body = parse_row_json(row.body, "the request");
  RowJson& content = body["messages"][0]["content"];
  if (content.is_array()) {
    content.insert(content.begin(), RowJson{{"type", "text"}, {"text", marker}});
  } else {
    content = marker + "\n" + (content.is_string() ? content.get<std::string>() : "");
  }
  body["stream"] = true;
  body["stream_options"] = {{"include_usage", true}};
  body.erase("n");
  return logged_request(body.dump());
}

}  // namespace qualify::steps
