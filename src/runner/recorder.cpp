#include "recorder.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "qualify/bundle/layout.hpp"

namespace qualify::runner {

std::int64_t Recorder::now_ms() const {
  return (std::chrono::steady_clock::now() - began_) / std::chrono::milliseconds(1);
}

std::string Recorder::own_name(const std::string& name) const {
  return handover_ == 0 ? name : "reopened/" + std::to_string(handover_) + "/" + name;
}

bool Recorder::bundle_is_gone() const {
  std::error_code unknown;
  return writer_ && !fs::exists(writer_->folder() / bundle::layout::plan, unknown) && !unknown;
}

void Recorder::wind_down() {
  if (!std::exchange(winding_down_, true) && writer_) {
    writer_->release_room();
  }
}

void Recorder::write(const std::function<void()>& work) {
  if (!writer_) {
    return;
  }
  try {
    // Open files would go on taking evidence that nobody can read, for as long as the trial lasts.
    if (bundle_is_gone()) {
      fail_to("go on writing in", writer_->folder(), ENOENT);
    }
    work();
  } catch (const std::system_error& error) {
    const bool first = !std::exchange(lost_evidence_, true);
    if (!winding_down_) {
      throw;
    }
    if (first) {
      progress_.warn(error.what());
    }
  }
}

void Recorder::record(const bundle::Record& record) {
  write([&] { writer_->journal().append(record, now_ms()); });
}

void Recorder::record_durably(const bundle::Record& record) {
  write([&] {
    writer_->journal().append(record, now_ms());
    writer_->journal().sync();
  });
}

void Recorder::record_receipt(const bundle::Receipt& receipt) {
  record_file(bundle::layout::receipt(receipt.step, receipt.profile), receipt,
              bundle::ReceiptWritten{});
}

void Recorder::write_private(const std::string& name, std::string_view bytes) {
  write([&] { write_file(writer_->private_path(name), bytes, 0600); });
}

void Recorder::append_private(const std::string& name, const std::string& line) {
  write([&] {
    File(writer_->private_path(name), O_WRONLY | O_CREAT | O_APPEND, 0600).write(line + '\n');
  });
}

}  // namespace qualify::runner
