#include "qualify/bundle/segments.hpp"

#include <fcntl.h>
#include <zstd.h>

#include "folder.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/keys.hpp"
#include "qualify/bundle/layout.hpp"

namespace qualify::bundle {
namespace {

constexpr std::string_view compressed_suffix = ".zst";
constexpr std::uint64_t compress_from_bytes = 1 << 20;
constexpr std::uint64_t full_segment_bytes = 4 << 20;

std::string segment_name(const std::string& folder, std::size_t number) {
  return fmt::format("{}/{:06}.jsonl", folder, number);
}

std::string compress(std::string_view text) {
  std::string bytes(ZSTD_compressBound(text.size()), '\0');
  const std::size_t size =
      ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) {
    throw Error("cannot compress: {}", ZSTD_getErrorName(size));
  }
  bytes.resize(size);
  return bytes;
}

std::string decompress(std::string_view bytes) {
  // "Unknown" and "error" are the two largest values, so the limit refuses them too.
  const unsigned long long stated = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (stated > layout::max_file_bytes) {
    throw VerifyError("it is not zstd data of at most {} bytes", layout::max_file_bytes);
  }
  std::string text(stated, '\0');
  if (ZSTD_decompress(text.data(), text.size(), bytes.data(), bytes.size()) != text.size()) {
    throw VerifyError("it cannot be decompressed");
  }
  return text;
}

}  // namespace

SegmentWriter::SegmentWriter(fs::path bundle, std::string folder, const Receipt& earlier)
    : bundle_(std::move(bundle)),
      folder_(std::move(folder)),
      count_(earlier.observation_count),
      closed_(earlier.segments) {}

std::string SegmentWriter::open_segment_name() const {
  return segment_name(folder_, closed_.size() + 1);
}

void SegmentWriter::append(std::string_view line) {
  if (!open_) {
    const std::string name = open_segment_name();
    open_.emplace(bundle_ / name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND,
                  prepare_place(bundle_, name));
    open_bytes_ = 0;
  }
  // The digest of a segment is public, and must confirm no guess at a private one.
  std::string salted;
  if (open_bytes_ == 0 && folder_.starts_with(layout::private_folder)) {
    line = salted = fmt::format(R"({{"salt":"{}",{})", to_hex(random_bytes(16)), line.substr(1));
  }
  append_line(*open_, open_bytes_, line);
  ++count_;
  if (open_bytes_ >= full_segment_bytes) {
    close_segment();
  }
}

void SegmentWriter::close_segment() {
  const std::string plain = open_segment_name();
  const std::string text = read_file(bundle_ / plain);
  if (text.size() < compress_from_bytes) {
    open_->sync();
    sync_folder(bundle_ / folder_);
    closed_.push_back({plain, sha256(text)});
  } else {
    const std::string name = plain + std::string(compressed_suffix);
    const std::string bytes = compress(text);
    write_file(bundle_ / name, bytes, prepare_place(bundle_, name));
    fs::remove(bundle_ / plain);
    closed_.push_back({name, sha256(bytes)});
  }
  open_.reset();
}

const std::vector<FileReference>& SegmentWriter::close() {
  if (open_) {
    close_segment();
  }
  return closed_;
}

void gather_segments(const fs::path& bundle, const std::string& folder, Receipt& receipt) {
  while (true) {
    const std::string plain = segment_name(folder, receipt.segments.size() + 1);
    const std::string packed = plain + std::string(compressed_suffix);
    const bool is_packed = fs::exists(bundle / packed);
    if (!is_packed && !fs::exists(bundle / plain)) {
      return;
    }
    const std::string& name = is_packed ? packed : plain;
    const std::string bytes =
        is_packed ? read_file(bundle / name) : keep_whole_lines(bundle / name);
    receipt.segments.push_back({name, sha256(bytes)});
    receipt.observation_count += std::ranges::count(segment_text(name, bytes), '\n');
  }
}

std::string segment_text(std::string_view name, std::string bytes) {
  return name.ends_with(compressed_suffix) ? decompress(bytes) : std::move(bytes);
}

}  // namespace qualify::bundle
