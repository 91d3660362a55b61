// A plan names a public input by its digest. The user's own cases and expectations are private, so
// in their place it has a reference to a salted file.
#include <array>
#include <nlohmann/json.hpp>

#include "forms.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/bundle/layout.hpp"

namespace qualify::campaign {
namespace {

namespace layout = bundle::layout;

// One stands for the digest of the file's bytes, and the other for the bytes themselves.
constexpr std::string_view file_reference = "private_file:";
constexpr std::string_view text_reference = "private_text:";

constexpr std::array file_keys = {"file", "attachments"};
constexpr std::array text_keys = {"expect", "schema"};

void for_each_text(Json& value, const std::function<void(std::string&)>& change) {
  if (value.is_string()) {
    change(value.get_ref<std::string&>());
  } else if (value.is_structured()) {
    std::ranges::for_each(value, [&](Json& part) { for_each_text(part, change); });
  }
}

}  // namespace

bool is_private_reference(std::string_view setting) {
  return setting.starts_with(file_reference) || setting.starts_with(text_reference);
}

std::string input_named(const std::string& setting) {
  return is_private_reference(setting)
             ? layout::private_input(setting.substr(setting.find(':') + 1))
             : layout::input(setting);
}

void set_inputs_apart(Json& data, const LoadedCampaign& loaded, const std::string& salt,
                      const UseInput& use) {
  // Publishing the text shows this salt, so it is not the one behind the commitments.
  const std::string own_salt = sha256(salt + ":text");
  std::set<std::string> given;
  std::set<std::string> private_digests;
  const auto refer = [&](std::string_view kind, std::string_view bytes) {
    const std::string stored = fmt::format("{}\n{}", own_salt, bytes);
    std::string reference = std::string(kind) + sha256(stored);
    if (given.insert(reference).second) {
      use(reference, stored);
    }
    return reference;
  };
  for (std::size_t index = 0; index < loaded.campaign.steps.size(); ++index) {
    if (!loaded.campaign.steps[index].has_users_text()) {
      continue;
    }
    for (auto& [key, value] : data["step"][index].get_ref<Json::object_t&>()) {
      if (has(file_keys, key)) {
        for_each_text(value, [&](std::string& digest) {
          private_digests.insert(digest);
          digest = refer(file_reference, loaded.inputs.at(digest));
        });
      } else if (has(text_keys, key)) {
        for_each_text(value, [&](std::string& text) { text = refer(text_reference, text); });
      }
    }
  }
  for (const auto& [digest, bytes] : loaded.inputs) {
    if (!private_digests.contains(digest)) {
      use(digest, bytes);
    }
  }
}

void for_each_input_file(const LoadedCampaign& loaded, const std::string& salt,
                         const UseInput& use) {
  Json data = loaded.data.json();
  set_inputs_apart(data, loaded, salt, [&](const std::string& setting, std::string_view bytes) {
    use(input_named(setting), bytes);
  });
}

void read_input(const bundle::Bundle& bundle, const std::string& setting, Plan& plan) {
  const std::string name = input_named(setting);
  if (bundle.withheld(name)) {
    return;
  }
  std::string bytes = bundle.read({name, fs::path(name).filename()});
  if (!is_private_reference(setting)) {
    plan.inputs[setting] = std::move(bytes);
    return;
  }
  bytes.erase(0, bytes.find('\n') + 1);
  if (setting.starts_with(text_reference)) {
    plan.private_values[setting] = std::move(bytes);
  } else {
    const std::string& digest = plan.private_values[setting] = sha256(bytes);
    plan.inputs[digest] = std::move(bytes);
  }
}

Json with_private_values(const Plan& plan) {
  Json data = plan.data.json();
  for_each_text(data, [&](std::string& setting) {
    if (const std::string* value = find_in(plan.private_values, setting)) {
      setting = *value;
    }
  });
  return data;
}

}  // namespace qualify::campaign
