#include "qualify/campaign/value.hpp"

#include <nlohmann/json.hpp>

namespace qualify::campaign {
namespace {

const Json& required_node(const std::shared_ptr<const Json>& node) {
  if (!node) {
    throw JsonError("a key of the campaign has no value");
  }
  return *node;
}

}  // namespace

Value::Value(Json data) : node_(std::make_shared<const Json>(std::move(data))) {}

Value Value::part(const Json& node) const {
  Value view;
  view.node_ = std::shared_ptr<const Json>(node_, &node);
  return view;
}

Value Value::operator[](std::string_view key) const {
  return present() && node_->contains(key) ? part(node_->at(key)) : Value();
}

bool Value::flag() const {
  return required_node(node_).get<bool>();
}

std::int64_t Value::integer() const {
  return required_node(node_).get<std::int64_t>();
}

double Value::number() const {
  return required_node(node_).get<double>();
}

const std::string& Value::text() const {
  return required_node(node_).get_ref<const std::string&>();
}

std::optional<std::int64_t> Value::optional_integer() const {
  return present() ? std::optional(integer()) : std::nullopt;
}

std::optional<double> Value::optional_number() const {
  return present() ? std::optional(number()) : std::nullopt;
}

std::string Value::text_or_empty() const {
  return present() ? text() : "";
}

std::vector<Value> Value::items() const {
  std::vector<Value> views;
  if (present()) {
    for (const Json& item : *node_) {
      views.push_back(part(item));
    }
  }
  return views;
}

std::vector<std::int64_t> Value::integers() const {
  return present() ? node_->get<std::vector<std::int64_t>>() : std::vector<std::int64_t>();
}

std::vector<std::string> Value::texts() const {
  return present() ? node_->get<std::vector<std::string>>() : std::vector<std::string>();
}

std::map<std::string, Value> Value::members() const {
  std::map<std::string, Value> views;
  if (present()) {
    for (const auto& [key, member] : node_->get_ref<const Json::object_t&>()) {
      views.emplace(key, part(member));
    }
  }
  return views;
}

std::map<std::string, std::string> Value::text_members() const {
  std::map<std::string, std::string> texts;
  for (const auto& [key, member] : members()) {
    texts.emplace(key, member.text());
  }
  return texts;
}

}  // namespace qualify::campaign
