#include "options.hpp"

#include "command.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/sign_offs.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/import/kind.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

void BundleOptions::declare(const Arguments& arguments) {
  arguments.required("BUNDLE", bundle, "A run's folder");
  arguments.repeated("--trust", trusted,
                     "A public key. The run must be signed by one, and only their sign-offs count");
  arguments.if_given("--campaign", campaign_file, "The campaign that the bundle must have run");
  arguments.if_given("--store", store,
                     "The folder of runs that keeps its sign-offs, if that is not at hand");
}

void BundleOptions::declare_include_text(const Arguments& arguments) {
  arguments.flag("--include-text", include_text, "Include your own cases, and the replies to them");
}

std::vector<fs::path> BundleOptions::stores_of(const bundle::Bundle& opened) const {
  std::vector<fs::path> stores = runner::stores_at_hand(opened);
  if (!store.empty()) {
    if (!runner::is_store(store)) {
      throw InputError("there is no store at {}; name the folder of runs", store);
    }
    stores.emplace_back(store);
  }
  return stores;
}

decide::StoredRun BundleOptions::open() const {
  decide::StoredRun run(bundle, steps::bundle_kinds());
  runner::recall_sign_offs(stores_of(run.bundle), run.bundle);
  return run;
}

decide::Options BundleOptions::read() const {
  decide::Options options{.include_text = include_text};
  options.trusted = read_public_keys(trusted);
  if (!campaign_file.empty()) {
    options.campaign =
        campaign::load_campaign(campaign_file, steps::step_kinds(), campaign::Paths::may_be_absent);
  }
  return options;
}

const decide::Decision& decision_on(const std::string& variant, const decide::Decision& decision) {
  std::vector<std::string> names;
  for (const decide::Decision& one : decision.variants) {
    if (one.variant == variant) {
      return one;
    }
    names.push_back(one.variant);
  }
  throw InputError("the run has no variant " + in_quotes(variant) + "; " +
                   (names.empty() ? "leave --variant out" : suggest(variant, names)));
}

void ServersOptions::declare(const Arguments& arguments, bool bundle_is_required) {
  (arguments.*(bundle_is_required ? &Arguments::required : &Arguments::optional))("BUNDLE", bundle,
                                                                                  "A run's folder");
  arguments.repeated("--trust", trusted,
                     "A public key. The run must be signed by one, and only their sign-offs count");
  arguments.if_given("--campaign", campaign_file, "The run's campaign, if that has been moved");
  arguments.if_given("--variant", variant, "The one that is meant, of a run that has several");
}

std::pair<std::string, decide::Decision> ServersOptions::judge(const decide::StoredRun& run) const {
  if (!run.plan.run.is_trial() || !run.bundle.seal_sha256() || run.plan.campaign.profiles.empty()) {
    throw InputError("{} is no finished run of a candidate's server", bundle);
  }
  const decide::Decision decision = decide::decide(run, {.trusted = read_public_keys(trusted)});
  if (variant.empty() && !decision.variants.empty()) {
    throw InputError("name one of the run's variants with --variant: {}",
                     joined(run.plan.campaign.variants(), ", "));
  }
  return {variant.empty() ? campaign::candidate_name : variant,
          variant.empty() ? decision : decision_on(variant, decision)};
}

bool ServersOptions::vouches_for(const decide::StoredRun& run, const fs::path& own_key) const {
  return !trusted.empty() || !campaign_file.empty() ||
         (fs::exists(own_key) &&
          bundle::PrivateKey::load(own_key).public_key().id() == run.bundle.signer().id());
}

namespace {

bundle::Subjects seal_and_attestations(const bundle::Bundle& bundle) {
  bundle::Subjects subjects;
  for (const bundle::AttestationFile& file : bundle.attestations()) {
    subjects[file.name] = {sha256(file.bytes), file.bytes.size()};
  }
  if (subjects.size() >= bundle::layout::max_attestations) {
    throw InputError("the bundle has {} sign-offs, and takes no more", subjects.size());
  }
  const std::string& seal = bundle.seal_name();
  subjects[seal] = {*bundle.seal_sha256(), fs::file_size(bundle.folder() / seal)};
  return subjects;
}

}  // namespace

void SigningOptions::declare_signer(const Arguments& arguments) {
  arguments.optional("--key", key, "The key to sign with. By default the user's own");
  arguments.repeated(
      "--model", sign_off.models,
      "A model that wrote or helped to write this: its name, or its weights' digest");
}

void SigningOptions::check_text() const {
  if (decide::plain_name(sign_off.name).empty()) {
    throw InputError("--name must say who signs");
  }
  const std::string text =
      fmt::format("{}\n{}\n{}", sign_off.name, fmt::join(sign_off.models, "\n"),
                  fmt::join(sign_off.findings, "\n"));
  if (text.size() > bundle::SignOff::most_bytes) {
    throw InputError("the text has {} bytes, and a sign-off holds at most {}", text.size(),
                     bundle::SignOff::most_bytes);
  }
  if (!is_valid_utf8(text)) {
    throw InputError("the name or a finding is not UTF-8; save or write it as that");
  }
}

// A key that is named is never made here: nobody would trust it, and the name may be a slip.
bundle::PrivateKey SigningOptions::load_key() const {
  return bundle::PrivateKey::load(key.empty() ? signing_key("") : fs::path(key));
}

decide::Options SigningOptions::read_with(const bundle::PrivateKey& own) const {
  decide::Options options = read();
  if (options.trusted.empty()) {
    print_message("The run's signer was not checked (see --trust).");
  } else {
    options.trusted.push_back(own.public_key());
  }
  return options;
}

void SigningOptions::sign(const decide::StoredRun& run, const decide::Decision& decision,
                          const bundle::PrivateKey& own) {
  if (!run.bundle.finally_sealed()) {
    throw InputError("the run has no final seal to sign over; let it finish first");
  }
  sign_off.verdict = decide::evidence_verdict(decision);
  sign_off.created = host::timestamp();
  const std::string envelope =
      bundle::sign_sign_off(sign_off, seal_and_attestations(run.bundle), own);
  const std::string name = bundle::sign_off_file(sign_off, envelope);
  std::vector<bundle::AttestationFile> files = run.bundle.attestations();
  files.push_back({name, envelope});
  for (const bundle::AttestationFile& file : files) {
    if (!fs::exists(run.bundle.folder() / file.name)) {
      write_file(run.bundle.folder() / file.name, file.bytes);
    }
  }
  print_result(printable((run.bundle.folder() / name).string()) + '\n');
  for (const fs::path& one : stores_of(run.bundle)) {
    try {
      std::ranges::for_each(
          files, [&](const auto& file) { runner::record_sign_off(one, run.bundle, file); });
    } catch (const std::system_error& error) {
      print_message(fmt::format("The store has no copy of it: {}", error.what()));
    }
  }
}

}  // namespace qualify::cli
