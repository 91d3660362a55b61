// Writes a run's evidence. During the trial a failed write ends the trial. Once the run is winding
// down it is only reported, because the incumbent must come back even if nothing can be written.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "qualify/bundle/writer.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner {

class Recorder {
 public:
  // With no writer, nothing is recorded. `handover` counts the processes that have taken over.
  Recorder(std::optional<bundle::BundleWriter> writer, Progress& progress, int handover = 0)
      : writer_(std::move(writer)), progress_(progress), handover_(handover) {}

  bool has_bundle() const { return writer_.has_value(); }
  // Whether it has been deleted or moved under the run.
  bool bundle_is_gone() const;
  // A name in the bundle that no earlier process of this run can have used.
  std::string own_name(const std::string& name) const;

  const bundle::BundleWriter& bundle() const { return *writer_; }
  std::int64_t now_ms() const;

  void wind_down();
  bool winding_down() const { return winding_down_; }
  // Whether some of the evidence could not be written.
  bool lost_evidence() const { return lost_evidence_; }

  // Runs work that writes, under the rule above.
  void write(const std::function<void()>& work);

  void record(const bundle::Record& record);
  // For a change to the host, which must be on disk before it is made.
  void record_durably(const bundle::Record& record);
  // Writes the file, and then the record, with its `file` filled in.
  void record_file(const std::string& name, const Json& content, auto naming) {
    write([&] {
      naming.file = writer_->write(own_name(name), pretty_json(content));
      record(naming);
    });
  }

  void record_receipt(const bundle::Receipt& receipt);

  void write_private(const std::string& name, std::string_view bytes);
  void append_private(const std::string& name, const std::string& line);

 private:
  std::optional<bundle::BundleWriter> writer_;
  Progress& progress_;
  int handover_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool winding_down_ = false;
  bool lost_evidence_ = false;
};

}  // namespace qualify::runner
