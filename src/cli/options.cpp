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
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

void BundleOptions::declare(const Arguments& arguments) {
  arguments.required("BUNDLE", bundle, "A run's folder");
  arguments.repeated("--trust", trusted,
                     "A public key. The run must be signed by one, and only their sign-offs count");
  arguments.if_given("--campaign", campaign_file, "The campaign that the bundle must have run");
}

decide::Options BundleOptions::read() const {
  decide::Options options;
  options.trusted = read_public_keys(trusted);
  if (!campaign_file.empty()) {
    options.campaign =
        campaign::load_campaign(campaign_file, steps::step_kinds(), campaign::Paths::may_be_absent);
  }
  return options;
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

void add_sign_off(const decide::StoredRun& run, const decide::Decision& decision,
                  bundle::SignOff sign_off, const bundle::PrivateKey& key) {
  if (!run.bundle.finally_sealed()) {
    throw InputError("the run has no final seal to sign over; let it finish first");
  }
  sign_off.verdict = decide::evidence_verdict(decision);
  sign_off.created = host::timestamp();
  const std::string envelope =
      bundle::sign_sign_off(sign_off, seal_and_attestations(run.bundle), key);
  const fs::path file = run.bundle.folder() / bundle::sign_off_file(sign_off, envelope);
  write_file(file, envelope);
  print_result(printable(file.string()) + '\n');
}

}  // namespace qualify::cli
