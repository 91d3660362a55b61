#pragma once

#include "qualify/protocol/request.hpp"
#include "rows.hpp"

namespace qualify::steps {

// What a row asks: its `prompt` or `messages`, with any `system`, `image`, `video` and `tools`. An
// image or video is left as the row gives it, a URL or a file's name. Throws RowError.
struct RowRequest {
  std::vector<protocol::Message> messages;
  std::vector<protocol::Tool> tools;
};

RowRequest request_of(const Row& row);

}  // namespace qualify::steps
