// What every command that judges a stored bundle takes.
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "qualify/gate/decide.hpp"

namespace qualify::cli {

struct BundleOptions {
  std::string bundle;
  std::vector<std::string> trusted;
  // A list, so that an empty name, as from an unset variable, is not taken for no check.
  std::vector<std::string> campaigns;

  void declare(const Arguments& arguments);
  gate::Options read() const;
};

}  // namespace qualify::cli
