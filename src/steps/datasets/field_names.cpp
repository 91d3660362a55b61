#include "field_names.hpp"

#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

std::vector<std::string> row_fields(const OwnFields& own) {
  std::vector<std::string> names = {"id",    "prompt", "messages", "system",
                                    "image", "video",  "tools"};
  append(names, own);
  return names;
}

}  // namespace

campaign::Key fields_key(const OwnFields& own) {
  std::vector<campaign::Key> keys;
  for (const std::string& field : row_fields(own)) {
    keys.push_back({field, campaign::shape::label(), fmt::format("The name of `{}`.", field)});
  }
  return {"fields", campaign::shape::table(std::move(keys)),
          R"(What `file` calls its fields, as in `{ prompt = "question" }`. `""` ignores one.)"};
}

// A name that `fields` gives to one field is no longer read as the field that it spells.
Fields fields_in_file(const campaign::Value& settings, const OwnFields& own) {
  Fields fields = settings["fields"].text_members();
  for (const std::string& field : row_fields(own)) {
    if (!has(fields, field, &Fields::value_type::second)) {
      fields.emplace(field, field);
    }
  }
  std::erase_if(fields, [](const auto& entry) { return entry.second.empty(); });
  return fields;
}

std::vector<std::string> unread_field_warnings(const std::set<std::string>& names,
                                               const campaign::Value& settings,
                                               const OwnFields& own) {
  static const std::map<std::string, std::string> meanings = {
      {"output_schema", "schema"},   {"response_schema", "schema"}, {"json_schema", "schema"},
      {"response_format", "schema"}, {"system_prompt", "system"},   {"system_message", "system"},
      {"image_url", "image"},        {"image_path", "image"},       {"video_url", "video"},
      {"video_path", "video"},       {"functions", "tools"}};
  const Fields fields = fields_in_file(settings, own);
  std::set<std::string> unread;
  std::ranges::transform(names, std::inserter(unread, unread.end()), folded_field_name);
  for (const auto& [field, name] : fields) {
    unread.erase(folded_field_name(name));
  }
  std::vector<std::string> warnings;
  for (const auto& [name, field] : meanings) {
    if (unread.contains(name) && fields.contains(field) && !settings["fields"][field].present()) {
      warnings.push_back(fmt::format(
          R"(the file's {0} is not read; to use it, give the step fields = {{ {1} = "{0}" }})",
          name, field));
    }
  }
  return warnings;
}

}  // namespace qualify::steps
