// The run's history, one JSON object a line. Each line holds the SHA-256 of the line before, and
// the first holds the plan's, so that no record can be changed, dropped or moved to another run
// unseen.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/records.hpp"

namespace qualify::bundle {

class JournalWriter {
 public:
  // A journal that is there already is continued from its last whole record.
  JournalWriter(const fs::path& path, std::string plan_sha256);

  // The record survives the end of this process. A failed write leaves the journal as it was.
  void append(const Record& record, std::int64_t at_ms);
  // The records so far survive a power cut.
  void sync() const { file_.sync(); }

 private:
  File file_;
  std::string previous_;
  std::uint64_t bytes_ = 0;
};

inline constexpr std::size_t max_record_bytes = 16 << 20;

// Calls `visit` for each whole record, and returns the digest of the text. A last line with no end,
// as a crash leaves it, is passed over. Throws VerifyError where the chain breaks. Only one line is
// held at a time, since a soak of days writes millions.
std::string read_journal(std::istream& text, std::string_view plan_sha256,
                         const std::function<void(const Record&)>& visit);

}  // namespace qualify::bundle
