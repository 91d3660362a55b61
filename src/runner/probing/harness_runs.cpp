#include <glob.h>
#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <system_error>

#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "step_driver.hpp"

namespace qualify::runner {
namespace {

constexpr std::size_t largest_harness_file = 64 << 20;
constexpr std::chrono::seconds harness_grace{5};
constexpr double harness_smoke_seconds = 30;

// Empty for each run, so that nothing in it can be stale.
struct HarnessFolder : ScratchFolder {
  HarnessFolder() : ScratchFolder("harness") { fs::create_directory(out()); }

  std::string out() const { return path_of("out"); }
  std::string log() const { return path_of("log"); }
};

using WriteTimes = std::map<std::string, fs::file_time_type>;

WriteTimes files_matching(const std::vector<std::string>& patterns) {
  WriteTimes files;
  for (const std::string& pattern : patterns) {
    ::glob_t found = {};
    ::glob(pattern.c_str(), 0, nullptr, &found);
    const std::unique_ptr<::glob_t, void (*)(::glob_t*)> owner(&found, ::globfree);
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (fs::is_regular_file(path)) {
        files[path] = fs::last_write_time(path);
      }
    }
  }
  return files;
}

class Harness {
 public:
  Harness(const campaign::Step& step, Server& server, RunContext& context)
      : context_(context),
        settings_(context.loaded.campaign.step(step.id)->settings),
        sidecars_(fmt::format("harness/{}/{}/", step.id, server.profile().name)) {
    const client::ServerUrl& url = server.connection().url();
    placeholders_ = {{"url", url.api},
                     {"root", url.root},
                     {"port", std::to_string(url.port)},
                     {"model", server.connection().model()},
                     {"profile", server.profile().name},
                     {"out", folder_.out()}};
    api_key_ = environment_value(server.access().api_key_env);
  }

  steps::HarnessRun run() {
    const WriteTimes before = files_matching(result_patterns());
    const std::int64_t began_us = context_.client.now_us();
    execute();
    run_.elapsed_us = context_.client.now_us() - began_us;
    if (run_.cause.empty()) {
      collect(before);
    }
    return run_;
  }

 private:
  std::string filled_in(std::string text) const {
    for (const auto& [name, value] : placeholders_) {
      boost::replace_all(text, fmt::format("{{{}}}", name), value);
    }
    return text;
  }

  std::vector<std::string> result_patterns() const {
    std::string folder = context_.loaded.folder;
    RE2::GlobalReplace(&folder, R"([*?[\\])", R"(\\\0)");  // its name is no wildcard
    return mapped(settings_["results"].texts(), [&](const std::string& pattern) {
      return (fs::path(folder) / filled_in(pattern)).string();
    });
  }

  host::Command command() const {
    host::Command command{
        .folder = context_.loaded.folder,
        .environment = {{"OPENAI_BASE_URL", placeholders_.at("url")},
                        // Clients insist on a key, and the user's own must not reach this server.
                        {"OPENAI_API_KEY", api_key_.empty() ? "EMPTY" : api_key_},
                        {"QUALIFY_URL", placeholders_.at("url")},
                        {"QUALIFY_MODEL", placeholders_.at("model")},
                        {"QUALIFY_PROFILE", placeholders_.at("profile")},
                        {"QUALIFY_OUT", folder_.out()}},
        .log = folder_.log(),
        .tree_tag = context_.undo.helper_tag};
    for (const std::string& argument : settings_["command"].texts()) {
      command.arguments.push_back(filled_in(argument));
    }
    for (const auto& [name, value] : settings_["env"].text_members()) {
      command.environment[name] = filled_in(value);
    }
    return command;
  }

  void fail(std::string cause, std::string message) {
    run_.cause = std::move(cause);
    run_.message = std::move(message);
  }

  void execute() {
    std::optional<host::Child> child;
    try {
      child.emplace(command());
    } catch (const std::system_error& error) {
      context_.progress.warn(error.what());
      fail("harness_not_started", "the harness could not be started: " + error.code().message());
      return;
    }
    const double timeout = settings_["timeout"].number();
    const double limit =
        context_.plan.run.smoke ? std::min(timeout, harness_smoke_seconds) : timeout;
    context_.outwait(limit, [&] { return child->poll() || context_.interrupted(); });
    const std::optional<host::ExitStatus> status = child->poll();
    child->end(harness_grace);
    keep("log.txt", end_of_log());
    context_.throw_if_interrupted();
    if (!status) {
      fail("harness_timed_out", fmt::format("the harness ran past its timeout of {} s", limit));
    } else if (run_.exit_code = status->code; status->signal != 0) {
      fail("harness_failed", "the harness " + status->describe());
    }
  }

  std::string end_of_log() const {
    const std::uintmax_t size = fs::file_size(folder_.log());
    std::string tail(std::min<std::uintmax_t>(size, largest_harness_file), '\0');
    std::ifstream log(folder_.log());
    log.seekg(-std::ssize(tail), std::ios::end).read(tail.data(), std::ssize(tail));
    return tail;
  }

  // Gives the bytes as they were kept. Harnesses echo their settings, and keys are never written.
  std::string keep(const std::string& name, std::string bytes) {
    constexpr std::size_t shortest_secret = 8;
    if (api_key_.size() >= shortest_secret) {
      boost::replace_all(bytes, api_key_, std::string(api_key_.size(), '*'));
    }
    context_.recorder.write_private(sidecars_ + name, bytes);
    return bytes;
  }

  void collect(const WriteTimes& before) {
    std::vector<std::string> contents;
    bool any_stale = false;
    for (const auto& [path, written] : files_matching(result_patterns())) {
      if (before.contains(path) && before.at(path) == written) {
        any_stale = true;
      } else if (fs::file_size(path) > largest_harness_file) {
        return fail("results_unreadable", "a result file is larger than 64 MiB");
      } else {
        contents.push_back(keep(
            fmt::format("result-{}{}", contents.size() + 1, fs::path(path).extension().string()),
            read_file(path, largest_harness_file)));
        run_.file_sha256s.push_back(sha256(contents.back()));
      }
    }
    if (contents.empty()) {
      return fail(any_stale ? "results_stale" : "results_missing",
                  fmt::format("the harness exited with status {}, and {}", run_.exit_code,
                              any_stale ? "its results are from before it started"
                                        : "no file matches `results`"));
    }
    steps::add_harness_results(contents, settings_, run_);
  }

  RunContext& context_;
  campaign::Value settings_;  // with their private values
  std::string sidecars_;
  HarnessFolder folder_;
  std::map<std::string, std::string> placeholders_;
  std::string api_key_;
  steps::HarnessRun run_;
};

}  // namespace

steps::HarnessRun run_harness(const campaign::Step& step, Server& server, RunContext& context) {
  return Harness(step, server, context).run();
}

}  // namespace qualify::runner
