#include <fmt/format.h>

#include <algorithm>

#include "conform.hpp"

namespace qualify::campaign {

std::string describe(const Shape& shape) {
  switch (shape.type) {
    case Type::boolean:
      return "true or false";
    case Type::integer:
      return fmt::format("a whole number from {:.0f} to {:.0f}", shape.least, shape.most);
    case Type::number:
      return fmt::format("a number from {:g} to {:g}", shape.least, shape.most);
    case Type::duration:
      return R"(seconds or a time such as "90s", "10m" or "1h30m")";
    case Type::choice:
      return fmt::format("one of \"{}\"", fmt::join(shape.choices, "\", \""));
    case Type::name:
      return "a name of letters, digits, - and _";
    case Type::label:
    case Type::text:
      return "text";
    case Type::path:
    case Type::input:
      return "a path";
    case Type::list:
      return fmt::format(fmt::runtime(shape.or_one ? "{}, or a list of such" : "a list, each {}"),
                         describe(shape.item.front()));
    case Type::map:
      return "a table, each value " + describe(shape.item.front());
    case Type::either: {
      std::vector<std::string> each(shape.item.size());
      std::ranges::transform(shape.item, each.begin(), describe);
      return fmt::to_string(fmt::join(each, "; or "));
    }
    case Type::any:
    case Type::table:
    case Type::step:
      break;
  }
  return "a table";
}

}  // namespace qualify::campaign
