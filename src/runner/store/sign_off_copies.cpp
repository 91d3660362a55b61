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

// A copy that has been taken elsewhere has left the store that it was run with.
bool is_listed_in(const fs::path& store, const bundle::Bundle& bundle) {
  try {
    return std::ranges::any_of(read_index(store), [&](const decide::RunRecord& record) {
      std::error_code gone;
      return fs::equivalent(store / record.folder, bundle.folder(), gone);
    });
  } catch (const std::runtime_error&) {
    return true;  // the copies do not depend on the index
  }
}

}  // namespace

bool is_store(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / index_name, unreadable);
}

std::vector<fs::path> stores_at_hand(const bundle::Bundle& bundle) {
  std::vector<fs::path> stores = {fs::canonical(bundle.folder()).parent_path(), default_store};
  if (const auto file = bundle.sealed_file(bundle::layout::private_folder +
                                           std::string(bundle::layout::run_facts))) {
    bundle.use_json(*file, [&](const Json& run) {
      if (const fs::path store = run.value("store", default_store); is_listed_in(store, bundle)) {
        stores.push_back(store);
      }
    });
  }
  std::erase_if(stores, [](const fs::path& store) { return !is_store(store); });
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
