// A row of a log, or of a trace with only lengths, as load.
#pragma once

#include "log_sample.hpp"

namespace qualify::steps {

// It is streamed, so that it can be timed. Requests with one `marker` share the prefixes that they
// did in the log, and none with any other request.
protocol::ChatRequest replayed_request(const SampledRequest& row, const std::string& marker);

}  // namespace qualify::steps
