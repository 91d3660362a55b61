#pragma once

#include <cstdint>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/journal.hpp"
#include "qualify/bundle/keys.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/bundle/segments.hpp"

namespace qualify::bundle {

class BundleWriter {
 public:
  // Begins a bundle with its signed plan. Throws InputError unless the folder is absent or empty.
  BundleWriter(fs::path folder, const Json& plan, PrivateKey key);
  // Goes on with one that has no final seal. Throws InputError unless the key is the one that began
  // it.
  BundleWriter(const Bundle& bundle, PrivateKey key);

  const fs::path& folder() const { return folder_; }
  const std::string& plan_sha256() const { return plan_sha256_; }
  JournalWriter& journal() { return journal_; }

  FileReference write(const std::string& name, std::string_view bytes) const;

  // Where a sidecar goes. Its folder is made, and is open to the owner alone.
  fs::path private_path(const std::string& name) const;

  // Holds disk space, so that a run which fills the disk can still be sealed; and gives it back.
  void reserve_room() const;
  void release_room() const;

  // Sets the seals aside, for a run that goes on. Until the next seal takes them in again, the
  // bundle reads as that of a killed run, and not as one that was changed after it was sealed.
  void set_seals_aside() const;

  // Removes the grades and the decision, which each seal has anew.
  void remove_conclusions() const;

  // Signs every file now in the bundle. A seal that is not final leaves room for the run to go on.
  void seal(bool final) const;

 private:
  fs::path folder_;
  PrivateKey key_;
  std::string plan_sha256_;
  JournalWriter journal_;
};

// Throws the InputError that BundleWriter would.
void require_unused_folder(const fs::path& folder);

}  // namespace qualify::bundle
