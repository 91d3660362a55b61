#include "qualify/bundle/staging.hpp"

#include <vector>

#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/keys.hpp"

namespace qualify::bundle {

Staging::Staging(const fs::path& out) : out_(fs::weakly_canonical(fs::absolute(out))) {
  out_ = out_.has_filename() ? out_ : out_.parent_path();
  // An empty folder may be a mount point or a shell's own, so it is filled and not replaced.
  folder_ = (fs::is_directory(out_) ? out_ : out_.parent_path()) /
            fmt::format("{}{}", to_hex(bundle::random_bytes(4)), partial_suffix);
  fs::create_directories(folder_);
}

Staging::~Staging() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Staging::deliver(const fs::path& made) const {
  if (fs::is_directory(out_)) {
    const std::vector<fs::path> entries(fs::directory_iterator(made), {});
    for (const fs::path& entry : entries) {
      fs::rename(entry, out_ / entry.filename());
    }
  } else {
    fs::rename(made, out_);
  }
  sync_folder(folder_.parent_path());
}

}  // namespace qualify::bundle
