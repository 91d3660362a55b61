#include "qualify/decide/sign_offs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "stored/stored.hpp"

namespace qualify::decide {
namespace {

namespace disposition = bundle::disposition;

// Each names those that were there before it, so none but the last can be dropped unseen.
void require_subjects(const StoredRun& run, const OpenedSignOff& one,
                      const std::set<std::string>& digests) {
  bool names_seal = false;
  for (const auto& [name, subject] : one.subjects) {
    if (name.starts_with("seals/")) {
      names_seal = subject.sha256 == run.bundle.seal_sha256();
    } else if (!digests.contains(subject.sha256)) {
      throw VerifyError("{}: is missing, and {} names it", name, one.file);
    }
  }
  if (!names_seal) {
    throw VerifyError(one.file + ": was signed for another bundle or seal");
  }
}

bool is_superseded(const OpenedSignOff& review, const std::vector<OpenedSignOff>& all) {
  const auto decides = [](const OpenedSignOff& one) {
    return one.content.disposition == disposition::accept ||
           one.content.disposition == disposition::reject;
  };
  return decides(review) && std::ranges::any_of(all, [&](const OpenedSignOff& later) {
           return decides(later) && later.key_id == review.key_id &&
                  later.subjects.contains(review.file);
         });
}

// Why it does not count; empty if it does.
std::string discount(const Parties& parties, const std::set<std::string>& trusted,
                     const OpenedSignOff& one, const std::vector<OpenedSignOff>& all,
                     const Decision& decision) {
  if (!trusted.contains(one.key_id)) {
    return trusted.empty() ? "no key was named with --trust" : "its key is not trusted";
  }
  if (is_superseded(one, all)) {
    return "a later review by the same key replaces it";
  }
  // Anyone who is trusted may object, an author too.
  if (one.content.disposition == disposition::reject) {
    return "";
  }
  if (one.content.verdict != evidence_verdict(decision)) {
    return "it was signed over another verdict";
  }
  if (one.content.is_approval() && decision.what_if) {
    return "a what-if cannot be approved";
  }
  return disqualification(parties, one.content, one.key_id);
}

void require_reviews(std::int64_t needed, SignOffFindings& found) {
  std::set<std::string> keys;
  std::set<std::string> names;
  std::vector<std::string> discounted;
  for (const SignOffResult& one : found.results) {
    const bundle::SignOff& review = one.content;
    if (review.disposition == disposition::accept && one.counts()) {
      keys.insert(one.key_id);
      names.insert(plain_name(review.name));
    } else if (review.disposition == disposition::accept) {
      discounted.push_back(
          fmt::format("\nthat of {} does not count: {}", review.name, one.discount));
    } else if (review.disposition == disposition::reject && one.counts()) {
      found.block(reason::review_missing, "", Attribution::unattributed,
                  fmt::format("{} has rejected the run", review.name));
    }
  }
  if (const auto count = std::min(std::ssize(keys), std::ssize(names)); count < needed) {
    found.block(
        reason::review_missing, "", Attribution::unattributed,
        fmt::format("the policy needs {} accepting the run, and has {}; see "
                    "`qualify review`{}",
                    plural(needed, "independent review"), count, fmt::join(discounted, "")));
  }
}

}  // namespace

std::string evidence_verdict(const Findings& findings) {
  const bool clear = std::ranges::all_of(
      findings.reasons, [](const Finding& one) { return one.code == reason::review_missing; });
  return clear ? "promote" : "do_not_promote";
}

std::vector<OpenedSignOff> open_sign_offs(const StoredRun& run) {
  std::vector<OpenedSignOff> all;
  const std::vector<std::string> elsewhere = run.bundle.attestations_from_elsewhere();
  std::set<std::string> digests;
  std::set<std::string> own_digests;
  for (const bundle::AttestationFile& file : run.bundle.attestations()) {
    all.push_back({bundle::open_sign_off(file.name, file.bytes), file.name});
    digests.insert(sha256(file.bytes));
    if (!has(elsewhere, file.name)) {
      own_digests.insert(sha256(file.bytes));
    }
  }
  // A bundle must hold together without its store.
  for (const OpenedSignOff& one : all) {
    require_subjects(run, one, has(elsewhere, one.file) ? digests : own_digests);
  }
  std::ranges::stable_sort(all, {}, [](const OpenedSignOff& one) { return one.subjects.size(); });
  return all;
}

std::vector<std::string> excuses_in(const Parties& parties,
                                    const std::vector<OpenedSignOff>& sign_offs,
                                    const std::set<std::string>& trusted) {
  std::vector<std::string> names;
  for (const OpenedSignOff& one : sign_offs) {
    if (one.content.disposition == disposition::accept && trusted.contains(one.key_id) &&
        !is_superseded(one, sign_offs) &&
        disqualification(parties, one.content, one.key_id).empty()) {
      append(names, one.content.excuses);
    }
  }
  return names;
}

SignOffFindings judge_sign_offs(const Parties& parties, const std::vector<OpenedSignOff>& sign_offs,
                                const std::set<std::string>& trusted, const Decision& so_far) {
  SignOffFindings found;
  for (const OpenedSignOff& one : sign_offs) {
    found.results.push_back(
        {one.content, one.file, one.key_id, discount(parties, trusted, one, sign_offs, so_far)});
  }
  require_reviews(parties.policy.reviewers, found);
  for (SignOffResult& one : found.results) {
    if (one.content.is_approval() && one.counts()) {
      found.promoted = so_far.promote() && found.promote();
      one.discount = found.promoted ? "" : "the decision is do_not_promote";
    }
  }
  return found;
}

}  // namespace qualify::decide
