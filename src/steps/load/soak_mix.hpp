// The requests of a soak: short and long, graded and free, streamed and whole.
#pragma once

#include "datasets/prompt_file.hpp"
#include "prompts/generated_cases.hpp"
#include "qualify/steps/session.hpp"

namespace qualify::steps {

// Odd, so that keeping every second sample of a soak keeps every sort.
inline constexpr std::size_t soak_sorts = 5;

// Request `number` is of sort `number % soak_sorts`. One that expects nothing is free text, which
// comes from `file` where there is one.
Case soak_request(const Session& session, std::size_t number,
                  const std::optional<PromptFile>& file);

}  // namespace qualify::steps
