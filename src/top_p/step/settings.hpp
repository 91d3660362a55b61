// What the keys of a top_p step amount to, where that takes more than reading one.
#pragma once

#include <string>
#include <vector>

#include "qualify/campaign/step_kind.hpp"
#include "qualify/steps/session.hpp"
#include "qualify/top_p/logits.hpp"

namespace qualify::steps::top_p_step {

inline constexpr const char* every_family = "all";

std::vector<top_p::Shape> shapes_of(const campaign::Value& settings);
bool has_negative_control(const campaign::Value& settings);

// In the order in which they run, each once.
std::vector<std::string> families_of(const campaign::Value& settings);
std::uint32_t family_vocabulary(const campaign::Value& settings);
// How many times each kernel runs on a tensor of that family; "" for any other tensor.
std::size_t repeats_of(const campaign::Value& settings, std::string_view family);

// One item of `logits`. Throws top_p::NpyError.
top_p::Problem file_problem(const campaign::Value& settings, const campaign::Inputs& inputs,
                            const std::string& digest);

// The script of a top_p step. Which kernel runs it asks for never depends on the policy, so that a
// bundle can be graded again under another one.

Task<> script(Session& session);

}  // namespace qualify::steps::top_p_step
