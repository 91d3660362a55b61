#include "archive_file.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <memory>
#include <set>

#include "qualify/evidence/file.hpp"

namespace qualify::exchange {

namespace fs = std::filesystem;

std::optional<std::string> archive_stem(const fs::path& file) {
  const std::string name = file.filename().string();
  for (const std::string_view ending : {".tar.gz", ".tgz", ".tar.xz", ".tar", ".zip"}) {
    if (name.ends_with(ending) && name.size() > ending.size()) {
      return name.substr(0, name.size() - ending.size());
    }
  }
  return std::nullopt;
}

void write_archive(const fs::path& folder, const fs::path& file) {
  constexpr time_t first_zip_day = 315'619'200;  // 2 January 1980
  const evidence::File out(file, O_WRONLY | O_CREAT | O_EXCL);
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < ARCHIVE_OK && status != ARCHIVE_WARN) {
      const char* cause = archive_error_string(writer.get());
      throw std::runtime_error(fmt::format("cannot write {}: {}", file.filename().string(),
                                           cause != nullptr ? cause : "unknown cause"));
    }
  };
  check(archive_write_set_format_filter_by_ext(writer.get(), file.c_str()));
  check(archive_write_open_fd(writer.get(), out.descriptor()));
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (fs::is_directory(path)) {
      continue;
    }
    const std::string bytes = evidence::read_file(path);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.lexically_relative(folder.parent_path()).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_mtime(entry.get(), first_zip_day, 0);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    check(archive_write_header(writer.get(), entry.get()));
    check(archive_write_data(writer.get(), bytes.data(), bytes.size()));
  }
  check(archive_write_close(writer.get()));
  out.sync();
}

}  // namespace qualify::exchange
