#pragma once

#include <string>

#include "qualify/evidence/sign_off.hpp"

namespace qualify::gate {

// A review or an approval, as the decision took it.
struct SignOffResult {
  evidence::SignOff content;
  std::string file;
  std::string key_id;
  std::string discount;  // why it does not count

  bool counts() const { return discount.empty(); }
};

void to_json(evidence::Json& out, const SignOffResult& value);

}  // namespace qualify::gate
