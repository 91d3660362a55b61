#include "qualify/campaign/keys.hpp"

namespace qualify::campaign {

bool Shape::is_public() const {
  if (type == Type::list || type == Type::map) {
    return item.front().is_public();
  }
  return type != Type::text && type != Type::path && type != Type::any;
}

namespace shape {

Shape boolean() {
  return {Type::boolean};
}

Shape integer(double least, double most) {
  return {Type::integer, least, most};
}

Shape number(double least, double most) {
  return {Type::number, least, most};
}

Shape duration() {
  constexpr double thirty_days = 30 * 24 * 3600;
  return {Type::duration, 0.001, thirty_days};
}

Shape choice(std::vector<std::string> choices) {
  return {.type = Type::choice, .choices = std::move(choices)};
}

Shape name() {
  return {Type::name};
}

Shape label() {
  return {Type::label};
}

Shape text() {
  return {Type::text};
}

Shape path() {
  return {Type::path};
}

Shape input() {
  return {Type::input};
}

Shape log() {
  return {.type = Type::input, .may_be_a_log = true};
}

Shape any() {
  return {Type::any};
}

Shape command() {
  return list(text(), 1, 10'000);
}

Shape list(Shape item, std::size_t least, std::size_t most) {
  return {.type = Type::list,
          .least = static_cast<double>(least),
          .most = static_cast<double>(most),
          .item = {std::move(item)}};
}

Shape one_or_list(Shape item, std::size_t most) {
  Shape shape = list(std::move(item), 1, most);
  shape.or_one = true;
  return shape;
}

Shape map(Shape item) {
  return {.type = Type::map, .item = {std::move(item)}};
}

Shape table(std::vector<Key> keys) {
  return {.type = Type::table, .keys = std::move(keys)};
}

Shape either(std::vector<Shape> shapes) {
  return {.type = Type::either, .item = std::move(shapes)};
}

}  // namespace shape

Key required_key(std::string name, Shape shape, std::string help) {
  return {std::move(name), std::move(shape), std::move(help), "", true};
}

}  // namespace qualify::campaign
