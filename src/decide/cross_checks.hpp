#pragma once

#include <string>

#include "judgement.hpp"

namespace qualify::decide {

// Why a relative speed gate that passes may flatter the candidate. Empty if nothing suggests so.
std::string flattery(const Judgement& judgement, const campaign::Gate& gate);

}  // namespace qualify::decide
