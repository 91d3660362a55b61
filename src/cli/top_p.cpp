#include <memory>
#include <nlohmann/json.hpp>

#include "qualify/steps/kinds.hpp"
#include "run.hpp"

namespace qualify::cli {

std::function<int()> top_p_command(const Arguments& arguments) {
  struct Given : RunArguments {
    std::string stock = "split_stock";
    std::string patch = "exact";
    std::string policy = "no_worse";
  };
  const auto given = std::make_shared<Given>();
  arguments.optional("--stock", given->stock, "The kernel in use today");
  arguments.optional("--patch", given->patch, "The kernel that would replace it");
  arguments.optional("--policy", given->policy, "no_worse, upstream or mass");
  given->declare(arguments);

  return [given] {
    const evidence::Json step = {{"kind", "top_p"},
                                 {"stock", given->stock},
                                 {"patch", given->patch},
                                 {"policy", given->policy}};
    const std::string text = evidence::pretty_json({{"step", evidence::Json::array({step})}});
    return run_and_report(campaign::load_campaign_json("top-p", text, steps::step_kinds()), *given);
  };
}

}  // namespace qualify::cli
