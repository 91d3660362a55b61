#include "field_names.hpp"

#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

constexpr const char* ignore_key = "ignore";

std::vector<std::string> row_fields(const OwnFields& own) {
  std::vector<std::string> names = {"id",
                                    "prompt",
                                    "messages",
                                    "system",
                                    "image",
                                    "video",
                                    "tools",
                                    "tool_choice",
                                    "parallel_tool_calls",
                                    "response_format",
                                    "stop"};
  append(names, own);
  return names;
}

}  // namespace

campaign::Key fields_key(const OwnFields& own) {
  std::vector<campaign::Key> keys;
  for (const std::string& field : row_fields(own)) {
    keys.push_back({field, campaign::shape::label(), fmt::format("The name of `{}`.", field)});
  }
  keys.push_back(
      {ignore_key, campaign::shape::one_or_list(campaign::shape::label()),
       "Fields such as `temperature`, which a row cannot set, to leave out of the requests."});
  return {"fields", campaign::shape::table(std::move(keys)),
          R"(What `file` calls its fields, as in `{ prompt = "question" }`. `""` ignores one.)"};
}

// A name that `fields` gives to one field is no longer read as the field that it spells.
Fields fields_in_file(const campaign::Value& settings, const OwnFields& own) {
  Fields fields;
  for (const auto& [field, name] : settings["fields"].members()) {
    if (field != ignore_key) {
      fields[field] = name.text();
    }
  }
  for (const std::string& field : row_fields(own)) {
    if (!has(fields, field, &Fields::value_type::second)) {
      fields.emplace(field, field);
    }
  }
  std::erase_if(fields, [](const auto& entry) { return entry.second.empty(); });
  return fields;
}

void refuse_unread_fields(const std::vector<std::string>& names, const campaign::Value& settings,
                          const OwnFields& own) {
  // Each with the field that it commonly stands for, if any.
  static const std::map<std::string, std::string> changing = {{"output_schema", "schema"},
                                                              {"response_schema", "schema"},
                                                              {"json_schema", "schema"},
                                                              {"guided_json", "schema"},
                                                              {"schema", ""},
                                                              {"system_prompt", "system"},
                                                              {"system_message", "system"},
                                                              {"image_url", "image"},
                                                              {"image_path", "image"},
                                                              {"images", ""},
                                                              {"video_url", "video"},
                                                              {"video_path", "video"},
                                                              {"audio", ""},
                                                              {"functions", "tools"},
                                                              {"function_call", "tool_choice"},
                                                              {"stop_sequences", "stop"},
                                                              {"temperature", ""},
                                                              {"top_p", ""},
                                                              {"top_k", ""},
                                                              {"min_p", ""},
                                                              {"seed", ""},
                                                              {"max_tokens", ""},
                                                              {"max_completion_tokens", ""},
                                                              {"max_output_tokens", ""},
                                                              {"max_new_tokens", ""},
                                                              {"min_tokens", ""},
                                                              {"ignore_eos", ""},
                                                              {"stop_token_ids", ""},
                                                              {"frequency_penalty", ""},
                                                              {"presence_penalty", ""},
                                                              {"repetition_penalty", ""},
                                                              {"repeat_penalty", ""},
                                                              {"logit_bias", ""},
                                                              {"grammar", ""},
                                                              {"guided_regex", ""},
                                                              {"guided_choice", ""},
                                                              {"guided_grammar", ""},
                                                              {"structured_outputs", ""},
                                                              {"reasoning_effort", ""},
                                                              {"chat_template_kwargs", ""},
                                                              {"continue_final_message", ""},
                                                              {"add_generation_prompt", ""},
                                                              {"extra_body", ""}};
  for (const std::string& name : names) {
    const std::string folded = folded_field_name(name);
    const std::string* field = find_in(changing, folded);
    if (field == nullptr) {
      continue;
    }
    const Fields fields = fields_in_file(settings, own);
    const campaign::Value given = settings["fields"];
    if (has(fields, folded, [](const auto& one) { return folded_field_name(one.second); }) ||
        has(given[ignore_key].texts(), folded, folded_field_name) || given[*field].present() ||
        given[folded].present()) {
      continue;
    }
    const std::string ignore = fmt::format(R"(fields = {{ ignore = ["{}"] }})", folded);
    throw RowError(fmt::format("the field {} would change the request, and is not sent", folded),
                   fields.contains(*field)
                       ? fmt::format(R"(give the step fields = {{ {} = "{}" }} to use it, or {})",
                                     *field, folded, ignore)
                       : "set it on the step or the profile, and give the step " + ignore);
  }
}

}  // namespace qualify::steps
