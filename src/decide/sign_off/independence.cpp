// A name is the signer's own word, so these checks stop mistakes and not lies. What stops a lie is
// the choice of keys to trust.
#include <re2/re2.h>

#include <cctype>

#include "qualify/base/basics.hpp"
#include "qualify/decide/sign_offs.hpp"

namespace qualify::decide {
namespace {

bool holds_name(const std::string& text, const std::string& name) {
  const std::string plain = plain_name(name);
  return !plain.empty() && contains(plain_name(text), plain);
}

// "Qwen/Qwen3-8B" is also "qwen3-8b-q8_0", and may be what someone means by "Qwen3".
bool may_be_one_model(const std::string& one, const std::string& other) {
  const auto without_owner = [](const std::string& name) {
    return name.substr(name.rfind('/') + 1);
  };
  return holds_name(one, without_owner(other)) || holds_name(other, without_owner(one));
}

bool is_model_under_test(const Parties& parties, const bundle::SignOff& sign_off) {
  const auto& models = sign_off.models;
  for (const std::string& tested : parties.policy.models) {
    if (holds_name(sign_off.name, tested.substr(tested.rfind('/') + 1)) ||
        std::ranges::any_of(models, [&](auto& one) { return may_be_one_model(one, tested); })) {
      return true;
    }
  }
  return std::ranges::find_first_of(models, parties.candidate_weights, holds_name) != models.end();
}

bool is_author(const campaign::SignOffPolicy& policy, const bundle::SignOff& sign_off) {
  return std::ranges::any_of(policy.authors, [&](const std::string& author) {
    // "Ana Silva <ana@example.org>" is Ana Silva.
    const auto person = [](const std::string& name) {
      return plain_name(name.substr(0, name.find_first_of("<(", 1)));
    };
    // RE2 folds the case of letters beyond ASCII too.
    return RE2::FullMatch(person(sign_off.name), "(?i)" + RE2::QuoteMeta(person(author))) ||
           has(sign_off.models, plain_name(author), plain_name);
  });
}

}  // namespace

Parties parties_of(const StoredRun& run) {
  Parties parties{run.plan.campaign.sign_offs, run.bundle.signer().id()};
  for (const auto& [key, identity] : run.timeline.identities) {
    const campaign::Profile* profile = run.plan.campaign.profile(key.first);
    for (const bundle::FileIdentity& file : identity.weights) {
      if (profile != nullptr && profile->role == campaign::Role::candidate) {
        parties.candidate_weights.insert(file.sha256);
      }
    }
  }
  return parties;
}

std::string plain_name(std::string_view name) {
  constexpr unsigned char first_non_ascii = 0x80;
  std::string plain;
  for (const unsigned char letter : name) {
    if (letter >= first_non_ascii || std::isalnum(letter) != 0) {
      plain += static_cast<char>(std::tolower(letter));
    }
  }
  return plain;
}

std::string disqualification(const Parties& parties, const bundle::SignOff& sign_off,
                             const std::string& key_id) {
  const campaign::SignOffPolicy& policy = parties.policy;
  if (is_model_under_test(parties, sign_off)) {
    return "it is by the model under test";
  }
  if (sign_off.is_approval()) {
    const bool listed = policy.approvers.empty() || has(policy.approvers, key_id);
    return listed ? "" : "its key is not among the campaign's approvers";
  }
  if (key_id == parties.run_key) {
    return "it is signed with the key that made the run";
  }
  return is_author(policy, sign_off) ? "it is by an author" : "";
}

}  // namespace qualify::decide
