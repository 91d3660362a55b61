#include <memory>

#include "command.hpp"
#include "keys.hpp"
#include "output.hpp"
#include "qualify/campaign/what_if.hpp"
#include "qualify/gate/decide.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

std::function<int()> gate_command(const Arguments& arguments) {
  struct Given {
    std::string bundle;
    std::vector<std::string> trusted;
    std::string campaign;
    std::string policy;
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("BUNDLE", given->bundle, "A run's folder");
  arguments.repeated("--trust", given->trusted, "A public key. Any other signer is refused");
  arguments.optional("--campaign", given->campaign, "The campaign that the bundle must have run");
  arguments.optional("--policy", given->policy, "Other gates or grading to try, as a what-if");
  arguments.format(given->format, decision_formats());

  return [given] {
    gate::Options options;
    for (const std::string& file : given->trusted) {
      options.trusted.push_back(read_public_key(file));
    }
    if (!given->campaign.empty()) {
      options.campaign_digest = campaign::load_campaign(given->campaign, steps::step_kinds(),
                                                        campaign::Paths::may_be_absent)
                                    .digest();
    }
    gate::Run run(given->bundle);
    options.what_if = !given->policy.empty();
    if (options.what_if) {
      run.plan.campaign =
          campaign::what_if(run.bundle, run.plan, given->policy, steps::step_kinds());
    }
    return print_decision(gate::decide(run, options), given->format);
  };
}

}  // namespace qualify::cli
