#include "qualify/report/attempt.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/protocol/request.hpp"
#include "qualify/report/differences.hpp"

namespace qualify::report {
namespace {

std::string headline_facts(const steps::Attempt& attempt) {
  std::string text;
  for (const char* name : {"reference_count", "stock_count", "patch_count", "ttft_ms",
                           "decode_tok_s", "e2e_ms", "divergence", "draws"}) {
    const auto found = attempt.facts.find(name);
    if (found == attempt.facts.end() || !steps::json_of(found->second).is_number()) {
      continue;
    }
    const auto* count = std::get_if<std::int64_t>(&found->second);
    text += fmt::format("  {} {}", name,
                        count != nullptr ? std::to_string(*count)
                                         : decide::figure(std::get<double>(found->second)));
  }
  return text;
}

}  // namespace

std::string attempt_text(const std::string& step, const std::string& profile,
                         const steps::Attempt& attempt) {
  if (!attempt.graded) {
    const auto part = [&](const char* name) {
      return visible(std::get<steps::JsonText>(attempt.facts.at(name)).text);
    };
    return fmt::format("?     {}  {}  {}  {} {}\n", visible(step), visible(profile),
                       visible(attempt.id), part("request"), part("result"));
  }
  const char* counted_word = attempt.passed() ? "pass" : "FAIL";
  const std::string detail =
      attempt.failure ? fmt::format("  {}: {}", attempt.failure->cause, attempt.failure->message)
                      : headline_facts(attempt);
  const std::optional<SideBySide> replies = side_by_side(attempt);
  return printable(fmt::format("{:<4}  {}  {}  {}{}\n", attempt.counted ? counted_word : "-", step,
                               profile, attempt.id, detail)) +
         (replies ? side_by_side_text(*replies, profile) : "");
}

std::string attempt_json(const std::string& step, const std::string& profile,
                         const steps::Attempt& attempt) {
  nlohmann::json fields = {{"step", step},
                           {"profile", profile},
                           {"case", attempt.id},
                           {"passed", attempt.graded ? Json(attempt.passed()) : Json()},
                           {"counted", attempt.counted},
                           {"observations", attempt.observations}};
  if (attempt.failure) {
    fields["cause"] = attempt.failure->cause;
    fields["message"] = attempt.failure->message;
  }
  // An imported score may have any name, and must not take the place of a field above.
  for (const auto& [name, fact] : attempt.facts) {
    fields.emplace(name, steps::json_of(fact));
  }
  return json_line(fields) + '\n';
}

CurlWriter::CurlWriter(const decide::StoredRun& run, const campaign::Step& step,
                       const std::string& profile, const std::string& url) {
  const std::string name = bundle::layout::private_folder + bundle::layout::address(profile);
  if (const auto file = run.bundle.sealed_file(name)) {
    run.bundle.use_json(*file, [&](const Json& address) {
      root_ = address.at("root");
      api_ = address.at(step.is_routed() ? "router_api" : "api");
      model_ = address.at(step.is_routed() ? "router_model" : "model");
      models_ = address.value("models", models_);
      extra_body_ = address.at("body");
      needs_key_ = address.at("needs_key");
    });
  }
  if (!url.empty()) {
    root_ = url.substr(0, url.find_last_not_of('/') + 1);
    root_.resize(root_.size() - (root_.ends_with("/v1") ? 3 : 0));
    api_ = root_ + "/v1";
  }
}

std::string CurlWriter::command(const protocol::HttpCall& call, const std::string& model) const {
  const std::string& asked = model.empty()             ? model_
                             : models_.contains(model) ? models_.at(model)
                                                       : model;
  const bool generates = call.base == protocol::Base::api;
  std::vector<std::string> words = {"curl", "-sSN", "--url",
                                    (generates ? api_ : root_) + call.path};
  if (!call.body.empty()) {
    words.insert(words.end(),
                 {"-H", "Content-Type: application/json", "--data-raw",
                  protocol::body_to_send(call.body, asked, generates ? extra_body_ : "{}")});
  }
  return shell_line(words) + (needs_key_ ? " -H \"Authorization: Bearer $API_KEY\"\n" : "\n");
}

}  // namespace qualify::report
