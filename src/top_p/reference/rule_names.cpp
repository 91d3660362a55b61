#include <array>

#include "qualify/top_p/grade.hpp"

namespace qualify::top_p {
namespace {

struct RuleText {
  std::string_view name;
  std::string_view clause;
};

// Both in the order of their enumerations.
constexpr std::array<std::string_view, 3> policy_names = {"no_worse", "upstream", "mass"};
constexpr std::array<RuleText, 10> rule_texts = {{
    {"reference_uncertified", "the reference cannot certify the row"},
    {"stock_altered_logit", "stock writes a value that is neither its input nor -inf"},
    {"patch_altered_logit", "the patch writes a value that is neither its input nor -inf"},
    {"patch_kept_nothing", "the patch keeps no token"},
    {"patch_missed_reference", "the patch drops a token that the reference keeps"},
    {"patch_not_prefix", "the patch drops a token and keeps a later one"},
    {"count_tolerance", "the patch's count is too far from the reference's"},
    {"worse_than_stock", "the patch is further from the reference than stock"},
    {"sort_tolerance", "the patch's count is too far from the float32 sort's"},
    {"mass_tolerance", "the patch misplaces too much probability mass"},
}};

}  // namespace

std::string_view name(Policy policy) {
  return policy_names.at(static_cast<std::size_t>(policy));
}

std::optional<Policy> policy_named(std::string_view name) {
  for (std::size_t i = 0; i < policy_names.size(); ++i) {
    if (policy_names[i] == name) {
      return static_cast<Policy>(i);
    }
  }
  return std::nullopt;
}

std::string_view name(Rule rule) {
  return rule_texts.at(static_cast<std::size_t>(rule)).name;
}

std::string_view describe(Rule rule) {
  return rule_texts.at(static_cast<std::size_t>(rule)).clause;
}

}  // namespace qualify::top_p
