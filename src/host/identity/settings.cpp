// From a process's arguments and environment to the settings that count.
#include <re2/re2.h>

#include "python.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "setting_rules.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

bool holds_a_weight_file(const fs::path& folder) {
  return std::ranges::any_of(names_in({}, folder), is_weight_file);
}

class SettingsReader {
 public:
  SettingsReader(ProcessView process, bool worker, std::uint16_t port, Survey& survey)
      : process_(std::move(process)),
        worker_(worker),
        port_(fmt::format(R"(\b{}\b)", port)),
        survey_(survey) {}

  void read_program() {
    const CommandLine& line = process_.command_line;
    if (line.overwritten) {
      survey_.problems.push_back({"the server has overwritten its own arguments with a title"});
    }
    if (!line.script.empty()) {
      add_files(FileRole::executable, path_of(line.script));
    }
    if (!line.module.empty()) {
      survey_.settings.push_back({.name = "module", .value = line.module, .public_name = true});
      if (const auto source = locate_module(process_, line.module)) {
        add_files(FileRole::executable, *source);
      }
    }
  }

  // The flags in an engine's file take the place of the file's name. Its command line wins.
  void take_in_config_files() {
    std::vector<Argument>& arguments = process_.command_line.arguments;
    std::vector<Argument> from_files;
    std::erase_if(arguments, [&](const Argument& argument) {
      if (!is_listed(argument.name, "--config --extra-llm-api-options")) {
        return false;
      }
      const auto path = locate(process_, argument.value);
      if (!path && !process_.is_in_image(process_.folder / argument.value)) {
        survey_.problems.push_back(
            {"its configuration file cannot be read here; in a container, say where with mounts",
             argument.value});
      }
      const auto inside = path ? arguments_in_file(process_.reach(*path)) : std::nullopt;
      if (inside) {
        add_files(FileRole::input, *path);
        append(from_files, *inside);
      }
      return inside.has_value();
    });
    std::erase_if(from_files,
                  [&](const Argument& one) { return has(arguments, one.name, &Argument::name); });
    arguments.insert(arguments.begin(), from_files.begin(), from_files.end());
  }

  void read_arguments() {
    for (const Argument& argument : process_.command_line.arguments) {
      read(argument);
    }
    if (process_.command_line.is_engine &&
        !has(process_.command_line.arguments, "--model", &Argument::name)) {
      survey_.problems.push_back({"its command does not show which model it serves"});
    }
  }

  void read_environment() {
    for (const auto& [name, value] : process_.environment) {
      if (is_relevant_variable(name)) {
        read({"$" + name, mask_embedded_secrets(value)});
      }
    }
  }

 private:
  void read(const Argument& argument) {
    const SettingKind kind = kind_of_setting(argument.name, argument.value);
    if (kind == SettingKind::model) {
      note_hub_choice(argument.value);
      // A draft may go by a method's name, such as "ngram".
      if (argument.name == "--model" || contains(argument.value, '/')) {
        require_model(argument.value);
      }
    }
    if (kind == SettingKind::incidental || kind == SettingKind::secret) {
      return;
    }
    UsedSetting setting{.name = argument.name, .value = argument.value, .of_worker = worker_};
    setting.public_name = kind != SettingKind::other || argument.name == positional_name;
    if (kind == SettingKind::tuning) {
      setting.public_value = is_plain_value(argument.value);
      add_models_inside(argument);
    } else if (kind == SettingKind::input) {
      setting.sources = add_inputs(argument);
      // llama-server has templates built in, each with a short name.
      static const RE2 built_in("[a-z0-9-]{1,24}");
      setting.public_value = setting.sources.empty() && argument.name == "--chat-template" &&
                             RE2::FullMatch(argument.value, built_in);
    } else if (const auto model = model_named_by(argument.value, kind)) {
      setting.sources = add_files(FileRole::weights, *model);
      setting.public_value = !setting.sources.empty();
      if (process_.command_line.is_engine && argument.name == "--model" &&
          fs::is_directory(process_.reach(*model)) &&
          !holds_a_weight_file(process_.reach(*model))) {
        survey_.problems.push_back({"its model's folder holds no weights", *model});
      }
    } else {
      add_models_inside(argument);
      RE2::GlobalReplace(&setting.value, port_, "{port}");
    }
    survey_.settings.push_back(std::move(setting));
  }

  std::optional<fs::path> model_named_by(const std::string& value, SettingKind kind) const {
    if (kind != SettingKind::model) {
      return is_weight_file(value) ? locate(process_, value) : std::nullopt;
    }
    // Unlike a hub's name for a model, a weight file that is missing has been deleted.
    const bool one_weight_file = is_weight_file(value) && !contains(value, ',');
    return one_weight_file ? path_of(value) : locate_model(process_, value);
  }

  // As in `--lora-scaled a.gguf:0.5`, `--lora-modules name=org/adapter` or a JSON value.
  void add_models_inside(const Argument& argument) {
    std::string key;
    for (const std::string& piece : words_of(argument.value, ",=:{}\"' \t\n")) {
      const bool is_named = embeds_models(argument.name) && contains(piece, '/');
      const bool may_be_one = is_named || is_weight_file(piece) ||
                              (embeds_models(argument.name) && is_listed(key, "model path"));
      if (const auto model = may_be_one ? locate_model(process_, piece) : std::nullopt) {
        add_files(FileRole::weights, *model);
        note_hub_choice(piece);
      } else if (is_named && key != "base_model_name") {
        require_model(piece);
      }
      key = piece;
    }
  }

  // Any other server shows its weights by having them open, unless it is in a container.
  void require_model(const std::string& name) {
    if (!process_.command_line.is_engine && !(process_.mounts && contains(name, '/'))) {
      return;
    }
    if (const std::string why = why_model_is_unseen(process_, name); !why.empty()) {
      survey_.problems.push_back({why, name});
    }
  }

  void note_hub_choice(const std::string& name) {
    if (const auto choice = hub_choice(process_, name)) {
      survey_.hub_choices.push_back(*choice);
    }
  }

  // Such a flag may as well take a name or a text, which then counts as it stands.
  std::vector<fs::path> add_inputs(const Argument& argument) {
    std::vector<fs::path> sources;
    for (const std::string& name : words_of(argument.value, argument.name[0] == '$' ? ": " : "")) {
      const auto path = locate(process_, name);
      if (!path) {
        return {};
      }
      append(sources, add_files(FileRole::input, *path));
    }
    return sources;
  }

  fs::path path_of(const std::string& name) const {
    return locate(process_, name).value_or(process_.folder / name);
  }

  std::vector<fs::path> add_files(FileRole role, const fs::path& path) {
    return survey_named_file(process_, {.role = role, .path = path, .of_worker = worker_}, survey_);
  }

  ProcessView process_;
  bool worker_;
  RE2 port_;
  Survey& survey_;
};

bool serves_a_model(const ProcessView& process) {
  return std::ranges::any_of(process.command_line.arguments, [&](const Argument& argument) {
    return argument.name == "--model" && locate_model(process, argument.value);
  });
}

}  // namespace

void survey_settings(const ProcessView& process, bool worker, std::uint16_t port, Survey& survey) {
  survey_python_source(process, worker, survey);
  SettingsReader reader(process, worker, port, survey);
  if (!worker) {
    reader.read_program();
    if (process.command_line.is_engine) {
      reader.take_in_config_files();
    }
    reader.read_arguments();
    reader.read_environment();
    return;
  }
  // A worker's arguments are mostly descriptor numbers and titles, which differ from run to run.
  // They count where it is a server in its own right, as Ollama's runner is.
  if (const auto script = locate(process, process.command_line.script)) {
    survey_named_file(process, {.role = FileRole::executable, .path = *script, .of_worker = true},
                      survey);
  }
  if (serves_a_model(process)) {
    reader.read_arguments();
  }
}

}  // namespace qualify::host
