// Files that must survive a crash. Every failure is a std::system_error that names the action, the
// path and the cause.
#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>

#include "qualify/base/basics.hpp"

namespace qualify {

[[noreturn]] void fail_to(std::string_view action, const fs::path& path, int cause = errno);

// An open file descriptor, never inherited by a child.
class File {
 public:
  File(fs::path path, int flags, mode_t mode = 0644);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Returns the number of bytes read, which is 0 only at the end.
  std::size_t read(std::span<char> buffer) const;
  void write(std::string_view bytes) const;
  void sync() const;

  int descriptor() const { return descriptor_; }

 private:
  fs::path path_;
  int descriptor_;
};

// A file longer than `limit` is refused with EFBIG. So, with EINVAL, is a pipe or a device, which
// may never open or never end.
std::string read_file(const fs::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

// Also takes what a shell hands over as /dev/stdin or <(command). That pipe has its writer already.
std::string read_file_or_pipe(const fs::path& path, std::size_t limit);

// Writes the whole file or leaves the old one, also across a power cut. Creates missing folders.
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = 0644);

// What write_file calls a file until it is whole.
inline constexpr std::string_view partial_suffix = ".partial";

// Makes a new or renamed entry of the folder durable.
void sync_folder(const fs::path& folder);

// Append-only files of lines, in which only a line with its newline counts.

// Adds the line to a file of `size` bytes that is open for appending, and updates `size`. If the
// disk fills part-way, the part is taken back, so that a later line does not follow half of this
// one.
void append_line(const File& file, std::uint64_t& size, std::string_view line);

// Cuts off a last line that has no end, and returns what is left.
std::string keep_whole_lines(const fs::path& path);

void for_each_whole_line(std::string_view text, const std::function<void(std::string_view)>& visit);

// Text files that people write, however their editor saves them.

std::string_view without_byte_order_mark(std::string_view text);

// With no byte order mark, and every line ended by \n. Throws InputError for UTF-16, and
// std::system_error as read_file_or_pipe does.
std::string read_text_file(const fs::path& path, std::size_t limit);

}  // namespace qualify
