#pragma once

#include "qualify/evidence/bundle_writer.hpp"
#include "qualify/exchange/import.hpp"
#include "qualify/formats/read.hpp"

namespace qualify::exchange {

// All but the decision and the seal. The tables are its inputs, and the originals are private.
evidence::BundleWriter write_imported_bundle(const std::filesystem::path& folder,
                                             const ImportRequest& request,
                                             const std::vector<ImportedStep>& steps,
                                             const std::vector<formats::Source>& originals,
                                             const evidence::PrivateKey& key);

}  // namespace qualify::exchange
