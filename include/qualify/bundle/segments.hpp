// Observations are JSON Lines in numbered segments. The newest segment is plain, so that a line is
// safe as soon as it is written; a segment is compressed once it is large.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/records.hpp"

namespace qualify::bundle {

class SegmentWriter {
 public:
  // `folder` is relative to `bundle`. It goes on after the segments that `earlier` lists.
  SegmentWriter(fs::path bundle, std::string folder, const Receipt& earlier = {});

  void append(std::string_view line);  // a JSON object that has members
  std::uint64_t count() const { return count_; }

  // Makes the lines so far durable and returns their segments.
  const std::vector<FileReference>& close();

 private:
  std::string open_segment_name() const;
  void close_segment();

  fs::path bundle_;
  std::string folder_;
  std::optional<File> open_;
  std::uint64_t open_bytes_ = 0;
  std::uint64_t count_ = 0;
  std::vector<FileReference> closed_;
};

// Adds to the receipt what a writer that was killed left in `folder`, after the receipt's segments.
void gather_segments(const fs::path& bundle, const std::string& folder, Receipt& receipt);

// The lines of the segment that is stored under `name` as `bytes`.
std::string segment_text(std::string_view name, std::string bytes);

}  // namespace qualify::bundle
