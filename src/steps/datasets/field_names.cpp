#include "field_names.hpp"

#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <set>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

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

constexpr std::string_view unsent_mark = "unsent ";

// Names that commonly stand for a field which can be sent.
const Fields& other_names() {
  static const Fields names = {{"output_schema", "schema"},
                               {"response_schema", "schema"},
                               {"json_schema", "schema"},
                               {"guided_json", "schema"},
                               {"system_prompt", "system"},
                               {"system_message", "system"},
                               {"image_url", "image"},
                               {"image_path", "image"},
                               {"images", "image"},
                               {"video_url", "video"},
                               {"video_path", "video"},
                               {"functions", "tools"},
                               {"function_call", "tool_choice"},
                               {"stop_sequences", "stop"},
                               {"responseformat", "response_format"},
                               {"toolchoice", "tool_choice"},
                               {"paralleltoolcalls", "parallel_tool_calls"}};
  return names;
}

constexpr std::string_view request_settings =
    "add_generation_prompt audio chat_template_kwargs continue_final_message enable_thinking "
    "extra_body frequency_penalty generation_kwargs grammar guided_choice guided_grammar "
    "guided_regex ignore_eos logit_bias max_completion_tokens max_new_tokens max_output_tokens "
    "max_tokens min_p min_tokens presence_penalty reasoning_effort repeat_penalty "
    "repetition_penalty sampling_params schema seed stop_token_ids structured_outputs temperature "
    "top_k top_p typical_p";

// They are read only to be refused.
void add_unsent_fields(const campaign::Value& given, Fields& fields) {
  std::set<std::string> taken;
  for (const auto& [field, name] : fields) {
    taken.insert(folded_field_name(name));
  }
  std::ranges::transform(given[ignore_key].texts(), std::inserter(taken, taken.end()),
                         folded_field_name);
  std::vector<std::string> names = split(request_settings, ' ');
  append(names, keys_in(other_names()));
  for (const std::string& name : names) {
    if (given[name].present() || given[value_in(other_names(), name)].present()) {
      continue;
    }
    // The second is the name in camel case, once folded.
    for (const std::string& spelling : {name, boost::erase_all_copy(name, "_")}) {
      if (!taken.contains(spelling)) {
        fields[std::string(unsent_mark) + spelling] = spelling;
      }
    }
  }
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
          R"(What `file` calls its fields, as in `{ prompt = "input.text" }`. `""` ignores one.)"};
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
  std::vector<std::string> known_elsewhere;
  if (!settings["fields"]["prompt"].present() && !settings["fields"]["messages"].present()) {
    known_elsewhere = {other_prompt};
  }
  if (has(own, "expect") && !settings["fields"]["expect"].present()) {
    append(known_elsewhere, std::array{promptfoo_assertion, berkeley_answer});
  }
  for (const std::string& name : known_elsewhere) {
    if (!has(fields, name, &Fields::value_type::second)) {
      fields.emplace(name, name);
    }
  }
  std::erase_if(fields, [](const auto& entry) { return entry.second.empty(); });
  add_unsent_fields(settings["fields"], fields);
  return fields;
}

void refuse_unsent_fields(const Row& row, const OwnFields& own) {
  for (const auto& [marked, cell] : row.cells) {
    if (!marked.starts_with(unsent_mark) ||
        has(std::array<std::string_view, 3>{"", "[]", "{}"}, trimmed(cell.text))) {
      continue;
    }
    const std::string name = marked.substr(unsent_mark.size());
    const std::string field = value_in(other_names(), name);
    const std::string ignore = fmt::format(R"(fields = {{ ignore = ["{}"] }})", name);
    throw RowError(fmt::format("the field {} would change the request, and is not sent", name),
                   has(row_fields(own), field)
                       ? fmt::format(R"(give the step fields = {{ {} = "{}" }} to use it, or {})",
                                     field, name, ignore)
                       : "set it on the step or the profile, and give the step " + ignore);
  }
}

}  // namespace qualify::steps
