#include "qualify/base/file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <system_error>
#include <tuple>
#include <utility>

#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"

namespace qualify {

void fail_to(std::string_view action, const fs::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot {} {}", action, path.string()));
}

File::File(fs::path path, int flags, mode_t mode)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) {
    fail_to("open", path_);
  }
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) {
    ::close(descriptor_);
  }
}

std::size_t File::read(std::span<char> buffer) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, buffer.data(), buffer.size()));
  if (count < 0) {
    fail_to("read", path_);
  }
  return static_cast<std::size_t>(count);
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) {
      fail_to("write", path_);
    }
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) {
    fail_to("sync", path_);
  }
}

namespace {

std::string read_to_end(const fs::path& path, std::size_t limit) {
  const File file(path, O_RDONLY);
  std::string bytes;
  std::array<char, 65536> buffer;
  while (const std::size_t count = file.read(buffer)) {
    if (count > limit - bytes.size()) {
      fail_to(fmt::format("read more than {} bytes of", limit), path, EFBIG);
    }
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  if (std::error_code unseen; fs::is_other(fs::status(path, unseen))) {
    throw std::system_error(
        EINVAL, std::generic_category(),
        fmt::format("cannot read {}, which is a pipe or a device and not a file", path.string()));
  }
  return read_to_end(path, limit);
}

std::string read_file_or_pipe(const fs::path& path, std::size_t limit) {
  struct statfs place {};
  const bool from_a_shell = ::statfs(path.c_str(), &place) == 0 && place.f_type == PIPEFS_MAGIC;
  return from_a_shell ? read_to_end(path, limit) : read_file(path, limit);
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  const fs::path folder = fs::absolute(path).parent_path();
  fs::create_directories(folder);
  const fs::path partial =
      fmt::format("{}.{}-{:x}{}", path.string(), ::getpid(), ::pthread_self(), partial_suffix);
  try {
    const File file(partial, O_WRONLY | O_CREAT | O_TRUNC, mode);
    file.write(bytes);
    file.sync();
    fs::rename(partial, path);
  } catch (const std::system_error&) {
    ::unlink(partial.c_str());
    throw;
  }
  sync_folder(folder);
}

void sync_folder(const fs::path& folder) {
  File(folder, O_RDONLY | O_DIRECTORY).sync();
}

void append_line(const File& file, std::uint64_t& size, std::string_view line) {
  try {
    file.write(std::string(line) + '\n');
  } catch (const std::system_error&) {
    std::ignore = ::ftruncate(file.descriptor(), static_cast<off_t>(size));
    throw;
  }
  size += line.size() + 1;
}

std::string keep_whole_lines(const fs::path& path) {
  std::string text = read_file(path);
  text.resize(text.rfind('\n') + 1);
  fs::resize_file(path, text.size());
  return text;
}

void for_each_whole_line(std::string_view text,
                         const std::function<void(std::string_view)>& visit) {
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    visit(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string read_text_file(const fs::path& path, std::size_t limit) {
  std::string text(without_byte_order_mark(read_file_or_pipe(path, limit)));
  if (contains(text, '\0')) {
    throw InputError(path.string() + " is UTF-16, or is not text; save it as UTF-8");
  }
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace qualify
