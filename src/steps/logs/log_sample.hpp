// The part of a log that a step asks. It is taken when the campaign is read, and it, not the log,
// is the bundle's input.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "request_shape.hpp"

namespace qualify::steps {

struct SampledRequest {
  std::string id;  // "line/N", since a log's own ids may name people
  RequestShape shape = 0;
  std::string body;
  double at_seconds = 0;  // from the first
  // In place of a body, for a trace: equal numbers stand for equal blocks of the prompt.
  std::vector<std::int64_t> blocks;
  std::int64_t prompt_tokens = 0;
  std::int64_t output_tokens = 0;
};

struct SkippedRows {
  std::uint64_t count = 0;
  std::vector<std::uint64_t> first_lines;
};

struct LogSample {
  std::string format;
  std::uint64_t requests = 0;  // in the whole log
  std::map<RequestShape, std::uint64_t> shapes;
  std::map<std::string, SkippedRows> skipped;  // by what they are
  std::vector<SampledRequest> rows;

  std::string text() const;
  // With those that the logger spoilt.
  std::uint64_t all_requests() const { return requests + value_in(skipped, spoilt_row).count; }
  // Empty if there are none.
  std::string skipped_words() const;
  std::int64_t typical_tokens() const;
};

// Of a step's `file`. It is empty in a copy that withholds its text.
LogSample stored_sample(const campaign::Value& settings, const campaign::Inputs& inputs);

// Both throw RowError for a file with no request in it.

// In an order of which any beginning covers the log, and its rare shapes more than their share.
LogSample sample_by_shape(const fs::path& log, const Fields& paths, std::size_t most,
                          std::uint64_t seed);
// The earliest, in order of time.
LogSample sample_by_time(const fs::path& log, const Fields& paths, std::size_t most);

// For StepKind::condense_file.
campaign::Condensed condensed(const std::function<LogSample()>& take);

// What the protocol's checks need to know of a logged body, which is sent as it is.
protocol::ChatRequest logged_request(std::string body);

}  // namespace qualify::steps
