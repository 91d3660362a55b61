// The failed attempts of a run. All are counted, and so many are listed as a page can bear.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qualify/report/markup.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::report::html {

class FailureList {
 public:
  // The attempts of one step on one profile must come together.
  void add(const std::string& step, const std::string& profile, const steps::Attempt& attempt);
  Html markup() const;

 private:
  struct Cause {
    std::size_t count = 0;
    std::vector<Html> items;
  };
  struct Group {
    std::string step;
    std::string profile;
    std::map<std::string, Cause> causes;
  };

  std::size_t share_of_each_cause() const;

  std::vector<Group> groups_;
};

}  // namespace qualify::report::html
