#pragma once

#include <string>

#include "qualify/bundle/sign_off.hpp"

namespace qualify::decide {

// A review or an approval, as the decision took it.
struct SignOffResult {
  bundle::SignOff content;
  std::string file;
  std::string key_id;
  std::string discount;  // why it does not count

  bool counts() const { return discount.empty(); }
};

void to_json(Json& out, const SignOffResult& value);

}  // namespace qualify::decide
