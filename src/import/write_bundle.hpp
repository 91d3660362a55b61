#pragma once

#include "qualify/base/basics.hpp"
#include "qualify/bundle/writer.hpp"
#include "qualify/import/import.hpp"
#include "qualify/import/read.hpp"

namespace qualify::imports {

// All but the decision and the seal. The tables are its inputs, and the originals are private.
bundle::BundleWriter write_imported_bundle(const fs::path& folder, const ImportRequest& request,
                                           const std::vector<ImportedStep>& steps,
                                           const std::vector<formats::ResultFile>& originals,
                                           const bundle::PrivateKey& key);

}  // namespace qualify::imports
