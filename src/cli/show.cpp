#include <fmt/core.h>

#include <deque>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/grades.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/import/kind.hpp"
#include "qualify/report/attempt.hpp"
#include "qualify/report/differences.hpp"

namespace qualify::cli {
namespace {

// The incumbent's checks before and after the trial are shown only when named.
std::vector<const campaign::Step*> steps_to_show(const campaign::Campaign& campaign,
                                                 const std::string& id) {
  std::vector<const campaign::Step*> chosen;

  for (const campaign::Step* step : campaign.all_steps()) {
    if (id.empty() ? !step->id.starts_with('_') : step->id == id) {
      chosen.push_back(step);
    }
  }
  if (chosen.empty()) {
    throw InputError("the bundle has no step " + in_quotes(id) + "; " +
                     suggest(id, mapped(campaign.all_steps(), &campaign::Step::id)));
  }
  return chosen;
}

struct ShowArguments {
  std::string bundle;
  std::string step;
  bool failed_only = false;
  bool curl = false;
  std::string url;
  std::string format;
};

// For a step with no grades to be had, whose exchanges are there all the same.
void show_observations(const decide::StoredRun& run, const bundle::Receipt& receipt,
                       const steps::AttemptSink& print) {
  run.bundle.use_observations(receipt, [&](const Json& fields) {
    print({.id = "observation " + fields.at("id").dump(),
           .counted = false,
           .observations = {fields.at("id")},
           .facts = {{"request", steps::JsonText{json_line(fields.at("request"))}},
                     {"result", steps::JsonText{json_line(fields.at("result"))}}},
           .graded = false});
  });
}

// Attempts end in about the order of their observations, so few commands are held at a time.
void show_commands(const decide::StoredRun& run, const bundle::Receipt& receipt,
                   const report::CurlWriter& curl, std::deque<steps::Attempt> attempts) {
  std::set<std::uint64_t> awaited;
  for (const steps::Attempt& attempt : attempts) {
    awaited.insert(attempt.observations.begin(), attempt.observations.end());
  }
  std::map<std::uint64_t, std::string> commands;
  const auto print_those_ready = [&] {
    const auto is_awaited = [&](std::uint64_t id) { return awaited.contains(id); };
    for (; !attempts.empty() && std::ranges::none_of(attempts.front().observations, is_awaited);
         attempts.pop_front()) {
      // As a comment, the attempt's line leaves a script that can be run.
      print_result(
          "# " + visible(receipt.step + " " + receipt.profile + " " + attempts.front().id) + "\n");
      for (const std::uint64_t id : attempts.front().observations) {
        print_result(commands[id]);
        commands.erase(id);
      }
    }
  };
  run.bundle.use_observations(receipt, [&](const Json& fields) {
    const Json& request = fields.at("request");
    if (awaited.erase(fields.at("id").get<std::uint64_t>()) > 0 && request.contains("call")) {
      commands[fields.at("id")] = curl.command(request["call"], request.value("model", ""));
    }
    print_those_ready();
  });
  print_those_ready();
}

// Says whether it had anything to show.
bool show_attempts(const decide::StoredRun& run, const campaign::Step& step,
                   const bundle::Receipt& receipt, const ShowArguments& given) {
  const std::string& profile = receipt.profile;
  const auto render = given.format == "json" ? report::attempt_json : report::attempt_text;
  std::deque<steps::Attempt> to_repeat;
  report::DepthProfile depths;
  bool differs = false;
  bool has_shown = false;
  const auto print = [&](const steps::Attempt& attempt) {
    depths.add(attempt, profile == campaign::incumbent_name);
    differs = differs || (attempt.failure && attempt.failure->layer == steps::Layer::difference);
    if (given.failed_only && attempt.graded && !report::is_listed_as_failed(step, attempt)) {
      return;
    }
    has_shown = true;
    const steps::Fact* is_smallest = find_in(attempt.facts, steps::smallest_example);
    if (given.curl || (given.format == "text" && is_smallest != nullptr &&
                       steps::json_of(*is_smallest) == true)) {
      to_repeat.push_back({.id = attempt.id, .observations = attempt.observations});
    }
    if (!given.curl) {
      print_result(render(step.id, profile, attempt));
    }
  };
  const bool graded = decide::read_attempts(run, step, profile, print).has_value();
  if (differs && given.format != "json" && !given.curl) {
    print_result(depths.text());
  }
  if (run.withholds(step)) {
    print_message(fmt::format("The {} of {} on {} are withheld from this copy",
                              graded ? "requests and replies" : "attempts", step.id, profile));
    return true;
  }
  const decide::StepResult* sealed = run.sealed_result(step.id, profile);
  if (!graded && !(given.failed_only && sealed != nullptr && sealed->passes == sealed->attempts)) {
    print_message(
        fmt::format("This build cannot grade {} on {}, which has no sealed grades. These are all "
                    "of its exchanges; `gate` says what failed",
                    step.id, profile));
    show_observations(run, receipt, print);
  }
  if (!to_repeat.empty()) {
    show_commands(run, receipt, {run, step, profile, given.url}, std::move(to_repeat));
  }
  return has_shown;
}

}  // namespace

std::function<int()> show_command(const Arguments& arguments) {
  const auto given = std::make_shared<ShowArguments>();
  arguments.required("BUNDLE", given->bundle, "A run's folder");
  arguments.optional("STEP", given->step, "Only this step; or _baseline or _restored");
  arguments.flag("--failed", given->failed_only, "Only the attempts that failed");
  arguments.flag("--curl", given->curl, "Print commands that repeat the requests");
  arguments.optional("--url", given->url, "With --curl: the server to send them to");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const decide::StoredRun run(given->bundle, steps::bundle_kinds());
    bool has_run = false;
    bool has_shown = false;
    for (const campaign::Step* step : steps_to_show(run.plan.campaign, given->step)) {
      for (const std::string& profile : step->profiles) {
        if (const bundle::Receipt* receipt = run.receipt(*step, profile)) {
          has_run = true;
          has_shown |= show_attempts(run, *step, *receipt, *given);
        } else if (!given->step.empty()) {
          print_message(
              fmt::format("{} did not run on {}; `qualify gate` says why", step->id, profile));
        }
      }
    }
    if (given->failed_only && has_run && !has_shown) {
      print_message("No attempt failed.");
    }
    return success;
  };
}

}  // namespace qualify::cli
