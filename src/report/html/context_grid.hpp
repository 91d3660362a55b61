// Passes by the length of the prompt and the place of the deciding fact in it.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "qualify/report/markup.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::report::html {

class ContextGrid {
 public:
  // An attempt that has no `length` and `position` is passed over.
  void add(const steps::Attempt& attempt);
  Html figure(const std::string& profile) const;

 private:
  struct Cell {
    std::size_t attempts = 0;
    std::size_t passes = 0;
  };

  Html cell_at(std::int64_t position, std::int64_t length) const;

  std::map<std::int64_t, std::map<std::int64_t, Cell>> cells_;  // by position, then length
  std::set<std::int64_t> lengths_;
};

}  // namespace qualify::report::html
