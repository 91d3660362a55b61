// Each campaign key is described once, here or in its step kind's file. Checking, defaults, the
// JSON Schema, the key reference and what a bundle may publish all follow from the description.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace qualify::campaign {

struct Key;

enum class Type {
  boolean,
  integer,
  number,
  duration,  // seconds, or text such as "10m"; kept as seconds
  choice,
  name,   // fit for a file name and a metric's prefix
  label,  // free text that is meant to be published
  text,
  path,   // must exist; relative to the campaign file
  input,  // a file that is copied into the bundle; kept as its digest
  any,    // a table that is passed on as it is
  list,
  map,  // a table whose keys are the user's
  table,
  step,    // a table whose keys depend on its `kind`
  either,  // one of several shapes, told apart by how the value is written
};

struct Shape {
  Type type = Type::text;
  double least = 0;  // of a number, or of a list's length
  double most = 0;
  std::vector<std::string> choices;
  std::vector<Shape> item;    // one entry, for a list or a map; or the shapes of an `either`
  std::vector<Key> keys;      // for a table
  bool may_be_a_log = false;  // an input that its step's kind may read itself, at any size
  bool or_one = false;        // a lone item stands for a list of one

  // Whether a bundle may show the value. Any other is replaced by a commitment.
  bool is_public() const;
};

struct Key {
  std::string name;
  Shape shape;
  std::string help;
  std::string fallback;  // JSON text; empty: no default
  bool required = false;
};

namespace shape {

inline constexpr double max_exact_integer = 9007199254740992.0;

Shape boolean();
Shape integer(double least, double most);
Shape number(double least, double most);
Shape duration();
Shape choice(std::vector<std::string> choices);
Shape name();
Shape label();
Shape text();
Shape path();
Shape input();
Shape log();
Shape any();
Shape command();
Shape list(Shape item, std::size_t least = 1, std::size_t most = 1000);
Shape one_or_list(Shape item, std::size_t most = 1000);
Shape map(Shape item);
Shape table(std::vector<Key> keys);
// The first that is written like the value applies. A `choice` takes only text that is a name.
Shape either(std::vector<Shape> shapes);

}  // namespace shape

Key required_key(std::string name, Shape shape, std::string help);

}  // namespace qualify::campaign
