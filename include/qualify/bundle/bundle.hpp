// A bundle opened for reading. Nothing comes out of it that a signature, or the journal's chain
// back to the signed plan, does not vouch for.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/keys.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/bundle/statement.hpp"

namespace qualify::bundle {

// A file under attestations/. No seal covers it, so it counts only by a signature of its own.
struct AttestationFile {
  std::string name;  // relative to the bundle
  std::string bytes;
};

class Bundle {
 public:
  // Checks the signatures and every sealed file. Throws VerifyError, naming the file at fault; or
  // InputError if the folder is no bundle, or is from a later version.
  explicit Bundle(fs::path folder);

  const fs::path& folder() const { return folder_; }
  const PublicKey& signer() const { return *signer_; }
  const std::string& plan_sha256() const { return plan_.sha256; }
  // The version of qualify that began the run.
  const std::string& version() const { return version_; }
  int format() const { return format_; }

  // The digest of the seal that covers the bundle as it stands. A run that was killed has none.
  const std::optional<std::string>& seal_sha256() const { return seal_sha256_; }
  const std::string& seal_name() const { return seal_name_; }
  bool finally_sealed() const { return finally_sealed_; }
  // The stored copy of a sealed file, if there is one.
  std::optional<FileReference> sealed_file(const std::string& name) const;
  // All that the last seal lists, whether or not this copy has it.
  const Subjects& sealed_files() const { return sealed_; }
  // Those of them in one folder, in order of name.
  std::vector<FileReference> sealed_files_in(const std::string& folder) const;
  // Whether the file was sealed or is private, and is left out of this copy.
  bool withheld(const std::string& name) const;

  // In order of name, and unchecked.
  std::vector<AttestationFile> attestations() const;
  // Takes in those that the bundle lacks, from a folder that has its own attestations/.
  void add_attestations_from(const fs::path& copies);
  std::vector<std::string> attestations_from_elsewhere() const { return keys_in(elsewhere_); }

  std::string read(const FileReference& file) const;

  // Each of these hands over what it parsed. Whatever goes wrong in parsing, or in `use`, for want
  // of the right shape becomes a VerifyError that names the file.
  void use_json(const FileReference& file, const std::function<void(const Json&)>& use) const;
  void use_plan(const std::function<void(const Json&)>& use) const { use_json(plan_, use); }
  void use_records(const std::function<void(const Record&)>& use) const;
  void use_lines(const FileReference& segment, const std::function<void(const Json&)>& use) const;
  void use_observations(const Receipt& receipt, const std::function<void(const Json&)>& use) const;

 private:
  std::string read_unchecked(const std::string& name) const;
  Json read_statement(const std::string& name, std::string_view type, Subjects& subjects) const;
  void check_plan();
  void check_last_seal();
  void check_sealed_files() const;
  void check_attestation_limits() const;
  std::set<std::string> withheld_by_ledger() const;

  fs::path folder_;
  std::set<std::string> names_;
  std::map<std::string, std::string> elsewhere_;  // attestations, by name
  std::optional<PublicKey> signer_;
  FileReference plan_;
  std::string version_;
  int format_ = 0;
  Subjects sealed_;
  std::optional<std::string> seal_sha256_;
  std::string seal_name_;
  bool finally_sealed_ = false;
};

// What a published copy says of itself: the files that were withheld, and a manifest of the rest.

// `unsealed` holds the files of the copy that the last seal does not list: itself, and the
// attestations.
std::string ledger_text(const Subjects& sealed, const std::set<std::string>& withheld,
                        const Subjects& unsealed);

// Telling a run's folder from any other, before anything in it is verified.

bool is_bundle(const fs::path& folder);

// Throws an InputError that says where a bundle may be.
[[noreturn]] void refuse_as_no_bundle(const fs::path& path);

// Throws InputError if `path` lies in the bundle, whose seal a new file would break.
void require_outside(const fs::path& bundle, const fs::path& path);

}  // namespace qualify::bundle
