#include "json_pointer.hpp"

#include <nlohmann/json.hpp>

namespace qualify::steps {

bool is_json_pointer(const std::string& text) {
  try {
    return Json::json_pointer(text).to_string() == text;
  } catch (const Json::exception&) {
    return false;
  }
}

const Json* value_at(const Json& document, const std::string& pointer) {
  try {
    return &document.at(Json::json_pointer(pointer));
  } catch (const Json::exception&) {
    return nullptr;
  }
}

}  // namespace qualify::steps
