#include "folder.hpp"

#include <fcntl.h>

#include <vector>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/keys.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/staging.hpp"

namespace qualify::bundle {
namespace {

// People name an archive, the folder that it unpacks to, or a store of runs.
std::string way_to_a_bundle(const fs::path& path) {
  std::error_code unreadable;
  if (fs::is_regular_file(path, unreadable)) {
    return is_bundle(fs::absolute(path).parent_path())
               ? "name the folder that it is in"
               : "name a run's folder, and unpack an archive first";
  }
  std::set<fs::path> inside;
  const fs::directory_iterator entries(path, unreadable);
  if (unreadable) {
    return unreadable.message();
  }
  for (const fs::directory_entry& entry : entries) {
    if (is_bundle(entry.path())) {
      inside.insert(entry.path());
    }
  }
  return inside.empty() ? fmt::format("name the folder that holds a run's {}", layout::plan)
                        : "name one of those inside it, such as " + inside.rbegin()->string();
}

// What is private, and whatever holds or quotes a prompt or a model's text.
bool may_be_withheld(const std::string& name) {
  return name.starts_with(layout::private_folder) || contains(name, layout::observations_folder) ||
         name.starts_with(layout::inputs_folder) || name.starts_with(layout::reproducers_folder) ||
         name.starts_with(layout::details_folder) || name == layout::decision;
}

}  // namespace

bool is_bundle(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / layout::plan, unreadable) ||
         fs::exists(folder / layout::journal, unreadable);
}

void refuse_as_no_bundle(const fs::path& path) {
  throw InputError("{} is not a bundle: {}", path.string(), way_to_a_bundle(path));
}

void require_outside(const fs::path& bundle, const fs::path& path) {
  const fs::path folder = fs::canonical(bundle);
  const fs::path place = fs::weakly_canonical(fs::absolute(path));
  if (std::ranges::mismatch(folder, place).in1 == folder.end()) {
    throw InputError(
        "{} is inside the bundle, where it would break the seal; name a place outside it",
        path.string());
  }
}

std::set<std::string> list_bundle(const fs::path& bundle) {
  std::set<std::string> names;
  // `private` is closed to other users, who can still check the rest.
  for (const auto& entry :
       fs::recursive_directory_iterator(bundle, fs::directory_options::skip_permission_denied)) {
    const std::string name = entry.path().lexically_relative(bundle).string();
    const fs::file_type type = entry.symlink_status().type();
    if (type == fs::file_type::regular) {
      names.insert(name);
    } else if (type != fs::file_type::directory) {
      throw VerifyError("{}: a bundle holds only plain files and folders", name);
    }
  }
  return names;
}

mode_t prepare_place(const fs::path& bundle, const std::string& name) {
  const bool is_private = name.starts_with(layout::private_folder);
  if (is_private && fs::create_directory(bundle / layout::private_folder)) {
    fs::permissions(bundle / layout::private_folder, fs::perms::owner_all);
  }
  fs::create_directories((bundle / name).parent_path());
  return is_private ? 0600 : 0644;
}

bool is_desktop_litter(const std::string& name) {
  const std::string file = fs::path(name).filename();
  return file == ".DS_Store" || file == "Thumbs.db" || file == "desktop.ini" ||
         file.starts_with("._");
}

Subject describe_file(const fs::path& bundle, const std::string& name) {
  const File file(bundle / name, O_RDONLY | O_NOFOLLOW);
  std::vector<char> buffer(1 << 16);
  Sha256 hash;
  std::uint64_t bytes = 0;
  while (const std::size_t count = file.read(buffer)) {
    hash.update({buffer.data(), count});
    bytes += count;
  }
  return {hash.hex(), bytes, may_be_withheld(name)};
}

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
