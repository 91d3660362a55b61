// What every command that judges a stored bundle takes.
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "qualify/decide/decide.hpp"

namespace qualify::cli {

struct BundleOptions {
  std::string bundle;
  std::vector<std::string> trusted;
  std::string campaign_file;

  void declare(const Arguments& arguments);
  decide::Options read() const;
};

}  // namespace qualify::cli
