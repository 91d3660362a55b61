#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/decide/sign_offs.hpp"

namespace qualify::cli {
namespace {

void explain_refusal(const decide::Decision& decision) {
  std::string reasons;
  for (const decide::Finding& reason : decision.reasons) {
    reasons +=
        fmt::format("  [{}] {}{}{}\n", reason.code, reason.step, reason.step.empty() ? "" : ": ",
                    boost::replace_all_copy(reason.message, "\n", "\n    "));
  }
  print_error("nothing was approved: the decision is do_not_promote", reasons);
}

}  // namespace

std::function<int()> approve_command(const Arguments& arguments) {
  struct Given : SigningOptions {
    std::string policy;
  };
  const auto given = std::make_shared<Given>();
  bundle::SignOff& approval = given->sign_off;
  approval.disposition = bundle::disposition::approve;
  given->declare(arguments);
  arguments.optional("--name", approval.name, "Who approves. By default, the key's id");
  arguments.repeated("--note", approval.findings, "A remark to keep with the approval");
  arguments.optional("--policy", given->policy, "Refused: a what-if cannot be approved");
  given->declare_signer(arguments);

  return [given, &approval] {
    if (!given->policy.empty()) {
      throw InputError("a what-if cannot be approved; put its rules in the campaign, and run that");
    }
    const decide::StoredRun run = given->open();
    const bundle::PrivateKey key = given->load_key();
    const std::string key_id = key.public_key().id();
    approval.name = approval.name.empty() ? fmt::format("key {:.16}", key_id) : approval.name;
    given->check_text();
    const decide::Decision decision = decide::decide(run, given->read_with(key));
    if (!decision.promote()) {
      explain_refusal(decision);
      return do_not_promote;
    }
    if (const std::string flaw =
            decide::disqualification(decide::parties_of(run), approval, key_id);
        !flaw.empty()) {
      throw InputError("nothing was approved, since the approval would not count: " + flaw);
    }
    for (const decide::SignOffResult& review : decision.sign_offs) {
      if (review.content.disposition == bundle::disposition::reject) {
        print_message(fmt::format("{} rejected this run. That does not count: {}.",
                                  review.content.name, review.discount));
      }
    }
    if (!decision.not_regraded.empty()) {
      print_message("These steps were not regraded, and stand as sealed: " +
                    joined(decision.not_regraded, ", "));
    }
    given->sign(run, decision, key);
    print_message(
        "Approved. `gate` and `switch` count that where --trust names this key and the run's.");
    return success;
  };
}

}  // namespace qualify::cli
