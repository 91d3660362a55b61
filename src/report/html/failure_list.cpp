#include <algorithm>

#include "qualify/base/text.hpp"
#include "qualify/report/differences.hpp"
#include "qualify/report/page.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

constexpr std::size_t most_listed_attempts = 1000;
constexpr std::size_t most_unfolded_attempts = 5;
constexpr std::size_t longest_message = 600;
constexpr std::size_t longest_facts = 300;

std::string clipped(std::string_view text, std::size_t characters) {
  const std::string_view kept = first_characters(text, characters);
  return fmt::format("{}{}", kept, kept.size() < text.size() ? "…" : "");
}

struct FactWriter {
  std::string operator()(const steps::JsonText& json) const { return json.text; }
  std::string operator()(double number) const { return fmt::format("{:g}", number); }
  std::string operator()(const auto& other) const { return fmt::format("{}", other); }
};

Html both_replies(const steps::Attempt& attempt, const std::string& profile) {
  const std::optional<SideBySide> replies = side_by_side(attempt);
  if (!replies) {
    return {};
  }
  const auto side = [&](const std::string& name, const SideBySide::Side& its) {
    return compose("<div><small>{}</small><code>{}{}{}</code></div>", name, replies->shared,
                   around("<mark>{}</mark>", escaped(its.token)), its.rest);
  };
  return compose("<div class=\"replies\">{}{}</div>",
                 side(campaign::incumbent_name, replies->incumbent), side(profile, replies->own));
}

Html failure_item(const steps::Attempt& attempt, const std::string& profile) {
  std::string facts;
  for (const auto& [name, fact] : attempt.facts) {
    if (name == "replies") {
      continue;
    }
    facts +=
        fmt::format("{}{} {}", facts.empty() ? "" : ", ", name, std::visit(FactWriter(), fact));
  }
  return compose("<li><code>{}</code> {} {}<p>{}</p>{}{}</li>\n",
                 clipped(attempt.id, longest_facts), badge(Tone::bad, attempt.failure->cause),
                 attempt.counted ? Html{} : badge(Tone::neutral, "not counted"),
                 clipped(attempt.failure->message, longest_message), both_replies(attempt, profile),
                 facts.empty() ? Html{} : aside(clipped(facts, longest_facts)));
}

steps::Attempt without_text(const steps::Attempt& attempt) {
  steps::Attempt bare{.id = attempt.id, .counted = attempt.counted};
  bare.fail(attempt.failure->cause, "its text is private");
  return bare;
}

Html as_list(const Html& items) {
  return around("<ul class=\"findings\">\n{}</ul>\n", items);
}

}  // namespace

void FailureList::add(const std::string& step, const std::string& profile,
                      const steps::Attempt& attempt, bool may_quote) {
  if (groups_.empty() || groups_.back().step != step || groups_.back().profile != profile) {
    groups_.push_back({step, profile});
  }
  Cause& cause = groups_.back().causes[attempt.failure->cause];
  if (++cause.count <= most_listed_attempts) {
    cause.items.push_back(failure_item(may_quote ? attempt : without_text(attempt), profile));
  }
}

// The largest that keeps within the limit, so that a common cause does not crowd out a rare one.
std::size_t FailureList::share_of_each_cause() const {
  const auto listed_at = [&](std::size_t share) {
    std::size_t listed = 0;
    for (const Group& group : groups_) {
      for (const auto& [name, cause] : group.causes) {
        listed += std::min(cause.count, share);
      }
    }
    return listed;
  };
  std::size_t share = most_listed_attempts;
  while (share > 1 && listed_at(share) > most_listed_attempts) {
    --share;
  }
  return share;
}

Html FailureList::markup() const {
  const std::size_t share = share_of_each_cause();
  Table counts{{{"Step", "Profile", "Cause", "Attempts"}}, 3};
  Html lists;
  for (const Group& group : groups_) {
    Html first;
    Html rest;
    std::size_t unlisted = 0;
    for (const auto& [name, cause] : group.causes) {
      counts.rows.push_back({group.step, group.profile, name, std::to_string(cause.count)});
      const std::size_t listed = std::min(cause.count, share);
      for (std::size_t index = 0; index < listed; ++index) {
        (index < most_unfolded_attempts ? first : rest) += cause.items[index];
      }
      unlisted += cause.count - listed;
    }
    lists += subsection(fmt::format("{} on {}", group.step, group.profile),
                        as_list(first) + folded("More of the same causes", as_list(rest)));
    if (unlisted > 0) {
      lists += compose(
          "<p>{} more are not listed. <code>qualify show BUNDLE {} --failed</code> lists "
          "them all.</p>\n",
          unlisted, group.step);
    }
  }
  return table(counts) + lists;
}

}  // namespace qualify::report::html
