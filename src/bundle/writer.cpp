#include "qualify/bundle/writer.hpp"

#include <fcntl.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "folder.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/version.hpp"

namespace qualify::bundle {
namespace {

std::string reserve_name() {
  return "reserve" + std::string(partial_suffix);
}

constexpr std::string_view seals_folder = "seals";
constexpr std::string_view seals_set_aside = "seals.earlier";

// Returns the plan's digest.
std::string write_signed_plan(const fs::path& folder, const Json& plan, const PrivateKey& key) {
  require_unused_folder(folder);
  write_file(folder / layout::public_key, key.public_key().pem());
  write_file(folder / layout::plan, pretty_json(plan));
  const Subject subject = describe_file(folder, layout::plan);
  write_file(folder / layout::plan_signature,
             sign_statement(layout::plan_predicate, {{layout::plan, subject}},
                            {{"format", bundle_format}, {"version", product_version()}}, key));
  return subject.sha256;
}

}  // namespace

void require_unused_folder(const fs::path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw InputError(
        "{} is already in use, and evidence is never overwritten; name a new or empty folder",
        folder.string());
  }
}

BundleWriter::BundleWriter(fs::path folder, const Json& plan, PrivateKey key)
    : folder_(std::move(folder)),
      key_(std::move(key)),
      plan_sha256_(write_signed_plan(folder_, plan, key_)),
      journal_(folder_ / layout::journal, plan_sha256_) {}

BundleWriter::BundleWriter(const Bundle& bundle, PrivateKey key)
    : folder_(bundle.folder()),
      key_(std::move(key)),
      plan_sha256_(bundle.plan_sha256()),
      journal_(folder_ / layout::journal, plan_sha256_) {
  if (key_.public_key().id() != bundle.signer().id()) {
    throw InputError("the key is not the one that signed the plan");
  }
  for (const std::string& name : list_bundle(folder_)) {
    if (name.ends_with(partial_suffix)) {
      fs::remove(folder_ / name);
    }
  }
}

void BundleWriter::reserve_room() const {
  const File room(folder_ / reserve_name(), O_WRONLY | O_CREAT);
  if (const int cause = ::posix_fallocate(room.descriptor(), 0, layout::reserved_bytes);
      cause != 0) {
    fail_to("reserve room in", folder_, cause);
  }
}

void BundleWriter::release_room() const {
  std::error_code ignored;
  fs::remove(folder_ / reserve_name(), ignored);
}

FileReference BundleWriter::write(const std::string& name, std::string_view bytes) const {
  write_file(folder_ / name, bytes, prepare_place(folder_, name));
  return {name, sha256(bytes)};
}

fs::path BundleWriter::private_path(const std::string& name) const {
  prepare_place(folder_, layout::private_folder + name);
  return folder_ / layout::private_folder / name;
}

void BundleWriter::set_seals_aside() const {
  fs::rename(folder_ / seals_folder, folder_ / seals_set_aside);
  remove_conclusions();
  sync_folder(folder_);
}

void BundleWriter::remove_conclusions() const {
  for (const char* name : {layout::decision, layout::grades_folder, layout::details_folder}) {
    fs::remove_all(folder_ / name);
  }
  fs::remove_all(folder_ / layout::text_folder / layout::details_folder);
}

void BundleWriter::seal(bool final) const {
  journal_.sync();
  // The new seal joins the earlier ones where they are, so that one rename brings them all back.
  const bool aside = fs::exists(folder_ / seals_set_aside);
  Subjects subjects;
  for (const std::string& name : list_bundle(folder_)) {
    if (!is_desktop_litter(name)) {
      subjects[boost::replace_first_copy(name, seals_set_aside, seals_folder)] =
          describe_file(folder_, name);
    }
  }
  int number = 1;
  while (subjects.contains(layout::seal(number))) {
    ++number;
  }
  const Json previous = number == 1 ? Json() : Json(subjects[layout::seal(number - 1)].sha256);
  write(boost::replace_first_copy(layout::seal(number), seals_folder,
                                  aside ? seals_set_aside : seals_folder),
        sign_statement(layout::seal_predicate, subjects,
                       {{"number", number}, {"previous", previous}, {"final", final}}, key_));
  if (aside) {
    fs::rename(folder_ / seals_set_aside, folder_ / seals_folder);
    sync_folder(folder_);
  }
}

}  // namespace qualify::bundle
