#include <memory>

#include "command.hpp"
#include "output.hpp"
#include "qualify/campaign/reference.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::cli {

std::function<int()> schema_command(const Arguments& arguments) {
  const auto format = std::make_shared<std::string>();
  arguments.format(*format, {"json", "markdown"});

  return [format] {
    print_result(*format == "json" ? campaign::json_schema(steps::step_kinds())
                                   : campaign::key_reference(steps::step_kinds()));
    return success;
  };
}

}  // namespace qualify::cli
