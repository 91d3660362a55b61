// Each sign-off names those before it, so only the last could be deleted unseen. The store's copies
// close that gap.
#include <nlohmann/json.hpp>

#include "qualify/base/file.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/runner/store.hpp"
#include "store_index.hpp"

namespace qualify::runner {
namespace {

fs::path copies_in(const fs::path& store, const bundle::Bundle& bundle) {
  return store / ".sign-offs" / bundle.seal_sha256().value_or("");
}

}  // namespace

std::vector<fs::path> stores_at_hand(const bundle::Bundle& bundle) {
  std::vector<fs::path> stores = {fs::canonical(bundle.folder()).parent_path(), default_store};
  if (const auto file =
          bundle.sealed_file(bundle::layout::private_folder + std::string("run.json"))) {
    bundle.use_json(
        *file, [&](const Json& run) { stores.emplace_back(run.value("store", default_store)); });
  }
  std::erase_if(stores, [](const fs::path& store) {
    std::error_code unreadable;
    return !fs::exists(store / index_name, unreadable);
  });
  return stores;
}

void recall_sign_offs(const std::vector<fs::path>& stores, bundle::Bundle& bundle) {
  for (const fs::path& store : stores) {
    if (bundle.seal_sha256() && fs::exists(copies_in(store, bundle))) {
      bundle.add_attestations_from(copies_in(store, bundle));
    }
  }
}

void record_sign_off(const fs::path& store, const bundle::Bundle& bundle,
                     const bundle::AttestationFile& file) {
  write_file(copies_in(store, bundle) / file.name, file.bytes);
}

}  // namespace qualify::runner
