// The forms of a checked campaign: the one that is published, and those that are hashed.
#pragma once

#include <string>

#include "qualify/campaign/plan.hpp"

namespace qualify::campaign {

// With a commitment under `salt` in place of each value that is not public.
Json public_form(const Json& data, const std::string& salt, const StepKinds& kinds);

// The keys as written, less those that only repeat a default of format 1. No later default enters
// it, so one file has one such form in every build. Its digest is that format's campaign digest.
Json lasting_form(Json written);

// As written, they are the same in every build. With the defaults, they are the same whether or not
// the file spells one out. Format 1's were as written, and held the seeds too.
enum class Terms { as_written, with_defaults, of_format_1 };

// A digest of what a campaign asks of its candidate. It stays the same when the candidate moves to
// another port or path, or when only a seed or the policy changes. With a `variant`, the others are
// left out.
std::string terms_digest(const LoadedCampaign& loaded, Terms of, const std::string& variant = "");

// Format 1's terms of this campaign, under its own seed and each that people commonly choose. A
// store does not say which a run had.
std::set<std::string> format_1_terms(LoadedCampaign loaded, const std::string& variant);

// Is given each input as the plan names it, and as it is stored.
using UseInput = std::function<void(const std::string& setting, std::string_view bytes)>;

// Puts references in place of the user's own text in `data`, which is a form of `loaded`.
void set_inputs_apart(Json& data, const LoadedCampaign& loaded, const std::string& salt,
                      const UseInput& use);
bool is_private_reference(std::string_view setting);
// Adds one that the plan names, unless this copy withholds it.
void read_input(const bundle::Bundle& bundle, const std::string& setting, Plan& plan);
Json with_private_values(const Plan& plan);

// Gives a plan that has its kinds and inputs the campaign that was stored.
void read_campaign(Plan& plan, Json stored);

}  // namespace qualify::campaign
