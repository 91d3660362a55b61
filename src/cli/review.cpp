#include <fmt/core.h>

#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/sign_offs.hpp"

namespace qualify::cli {
namespace {

namespace disposition = bundle::disposition;

void add_findings_from(const std::string& file, std::vector<std::string>& findings) {
  const std::string text = read_text_file(file, bundle::SignOff::most_bytes) + '\n';
  for_each_whole_line(text, [&](std::string_view line) {
    if (const std::size_t last = line.find_last_not_of(" \t"); last != std::string_view::npos) {
      findings.emplace_back(line.substr(0, last + 1));
    }
  });
}

void check_disposition(const bundle::SignOff& review) {
  const std::string& given = review.disposition;
  if (given != disposition::accept && given != disposition::reject &&
      given != disposition::comment) {
    throw InputError("--disposition must be accept, reject or comment");
  }
  if (given != disposition::accept && review.findings.empty()) {
    throw InputError("say why you {}, with --finding", given);
  }
  if (!review.excuses.empty() && (given != disposition::accept || review.findings.empty())) {
    throw InputError("--excuse needs --disposition accept, and a --finding that says why");
  }
}

std::string nonce_of(const std::string& name, const campaign::Plan& plan) {
  const campaign::EarlierRuns earlier = plan.run.earlier.value_or(campaign::EarlierRuns());
  std::vector<std::string> failed;
  for (const campaign::EarlierRun& run : earlier.runs) {
    if (run.suspect() ||
        has(run.judged, campaign::judged_as::failed, &campaign::CandidateResult::outcome)) {
      if (run.is_called(name)) {
        return run.nonce;
      }
      failed.push_back(run.short_name());
    }
  }
  throw InputError("no run called {} failed before this one; {}", in_quotes(name),
                   failed.empty() ? "review the run that the failure blocks"
                                  : "name one of " + joined(failed, ", "));
}

}  // namespace

std::function<int()> review_command(const Arguments& arguments) {
  struct Given : SigningOptions {
    std::string findings_file;
  };
  const auto given = std::make_shared<Given>();
  bundle::SignOff& review = given->sign_off;
  given->declare(arguments);
  arguments.required("--name,--reviewer", review.name, "Who reviews. The name is public");
  arguments.required("--disposition", review.disposition, "accept, reject or comment");
  arguments.repeated("--finding", review.findings, "Something that the review found");
  arguments.optional("--findings", given->findings_file, "A text file of more, one to a line");
  arguments.repeated("--excuse", review.excuses,
                     "An earlier run whose failure is not to block this one");
  given->declare_signer(arguments);

  return [given, &review] {
    if (!given->findings_file.empty()) {
      add_findings_from(given->findings_file, review.findings);
    }
    check_disposition(review);
    given->check_text();
    const decide::StoredRun run = given->open();
    const bundle::PrivateKey key = given->load_key();
    decide::Options options = given->read_with(key);
    options.excuses = review.excuses =
        mapped(review.excuses, [&](const std::string& name) { return nonce_of(name, run.plan); });
    const decide::Decision decision = decide::decide(run, options);
    given->sign(run, decision, key);
    print_message(fmt::format("Signed. Reviews aside, the decision is {}.",
                              decide::evidence_verdict(decision)));
    const std::string flaw =
        decide::disqualification(decide::parties_of(run), review, key.public_key().id());
    if (review.disposition == disposition::accept && !flaw.empty()) {
      print_message(fmt::format("This review will not count: {}.", flaw));
    }
    return success;
  };
}

}  // namespace qualify::cli
