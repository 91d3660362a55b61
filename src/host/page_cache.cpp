#include "qualify/host/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "qualify/evidence/file.hpp"

namespace qualify::host {
namespace {

std::uint64_t cached_bytes_of(const std::filesystem::path& path) {
  const std::uint64_t size = std::filesystem::file_size(path);
  if (size == 0) {
    return 0;
  }
  const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> pages((size + page - 1) / page);
  const evidence::File file(path, O_RDONLY);
  void* const mapping = ::mmap(nullptr, size, PROT_NONE, MAP_SHARED, file.descriptor(), 0);
  if (mapping == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map " + path.string());
  }
  ::mincore(mapping, size, pages.data());
  ::munmap(mapping, size);
  return page * std::ranges::count_if(pages, [](unsigned char state) { return (state & 1) != 0; });
}

}  // namespace

std::uint64_t cached_bytes(const std::vector<std::filesystem::path>& files) {
  std::uint64_t bytes = 0;
  for (const std::filesystem::path& path : files) {
    bytes += cached_bytes_of(path);
  }
  return bytes;
}

void drop_from_page_cache(const std::vector<std::filesystem::path>& files) {
  for (const std::filesystem::path& path : files) {
    const evidence::File file(path, O_RDONLY);
    // The pages of a file that was only just downloaded cannot go until they are written out.
    ::fdatasync(file.descriptor());
    ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

}  // namespace qualify::host
