#include <fmt/format.h>

#include <algorithm>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/decide/sign_offs.hpp"

namespace qualify::decide {
namespace {

namespace disposition = bundle::disposition;

struct OpenedSignOff : bundle::SignedSignOff {
  std::string file;
  std::string sha256;
};

// Each names those that were there before it, so none but the last can be dropped unseen.
void require_subjects(const StoredRun& run, const OpenedSignOff& one,
                      const std::vector<OpenedSignOff>& all) {
  bool names_seal = false;
  for (const auto& [name, subject] : one.subjects) {
    if (name.starts_with("seals/")) {
      names_seal = subject.sha256 == run.bundle.seal_sha256();
    } else if (std::ranges::count(all, subject.sha256, &OpenedSignOff::sha256) == 0) {
      throw VerifyError(fmt::format("{}: is missing, and {} names it", name, one.file));
    }
  }
  if (!names_seal) {
    throw VerifyError(one.file + ": was signed for another bundle or seal");
  }
}

// In the order in which they were made.
std::vector<OpenedSignOff> open_sign_offs(const StoredRun& run) {
  std::vector<OpenedSignOff> all;
  for (const bundle::AttestationFile& file : run.bundle.attestations()) {
    all.push_back({bundle::open_sign_off(file.name, file.bytes), file.name, sha256(file.bytes)});
  }
  for (const OpenedSignOff& one : all) {
    require_subjects(run, one, all);
  }
  std::ranges::stable_sort(all, {}, [](const OpenedSignOff& one) { return one.subjects.size(); });
  return all;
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
std::string discount(const StoredRun& run, const Options& options, const OpenedSignOff& one,
                     const std::vector<OpenedSignOff>& all, const std::string& verdict) {
  if (options.trusted.empty()) {
    return "no key was named with --trust";
  }
  if (std::ranges::count(options.trusted, one.key_id, &bundle::PublicKey::id) == 0) {
    return "its key is not trusted";
  }
  if (is_superseded(one, all)) {
    return "a later review by the same key replaces it";
  }
  // Anyone who is trusted may object, an author too.
  if (one.content.disposition == disposition::reject) {
    return "";
  }
  if (one.content.verdict != verdict) {
    return "it was signed over another verdict";
  }
  if (one.content.is_approval() && options.what_if) {
    return "a what-if cannot be approved";
  }
  return disqualification(run, one.content, one.key_id);
}

void require_reviews(std::int64_t needed, Decision& decision) {
  std::set<std::string> keys;
  std::set<std::string> names;
  std::vector<std::string> discounted;
  for (const SignOffResult& one : decision.sign_offs) {
    const bundle::SignOff& review = one.content;
    if (review.disposition == disposition::accept && one.counts()) {
      keys.insert(one.key_id);
      names.insert(plain_name(review.name));
    } else if (review.disposition == disposition::accept) {
      discounted.push_back(
          fmt::format("\nthat of {} does not count: {}", review.name, one.discount));
    } else if (review.disposition == disposition::reject && one.counts()) {
      decision.reasons.push_back({reason::review_missing, "", Attribution::unattributed,
                                  fmt::format("{} has rejected the run", review.name)});
    }
  }
  if (const auto found = std::min(std::ssize(keys), std::ssize(names)); found < needed) {
    decision.reasons.push_back(
        {reason::review_missing, "", Attribution::unattributed,
         fmt::format("the policy needs {} independent review{} accepting the run, and has {}; see "
                     "`qualify review`{}",
                     needed, needed == 1 ? "" : "s", found, fmt::join(discounted, ""))});
  }
}

}  // namespace

std::string evidence_verdict(const Decision& decision) {
  const bool clear = std::ranges::all_of(
      decision.reasons, [](const Finding& one) { return one.code == reason::review_missing; });
  return clear ? "promote" : "do_not_promote";
}

void judge_sign_offs(const StoredRun& run, const Options& options, Decision& decision) {
  if (!run.bundle.seal_sha256() && !options.about_to_be_sealed) {
    decision.notes.push_back({"unsealed", "", Attribution::environment,
                              "only the plan is signed: anyone could have written the rest"});
  }
  const std::vector<OpenedSignOff> all = open_sign_offs(run);
  for (const OpenedSignOff& one : all) {
    decision.sign_offs.push_back({one.content, one.file, one.key_id,
                                  discount(run, options, one, all, evidence_verdict(decision))});
  }
  require_reviews(run.plan.campaign.sign_offs.reviewers, decision);
  for (SignOffResult& one : decision.sign_offs) {
    if (one.content.is_approval() && one.counts()) {
      decision.promoted = decision.promote();
      one.discount = decision.promoted ? "" : "the decision is do_not_promote";
    }
  }
}

}  // namespace qualify::decide
