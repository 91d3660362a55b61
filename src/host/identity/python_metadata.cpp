// Reading what installers write, and what source says that it imports.
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "files/file_stamp.hpp"
#include "python.hpp"
#include "qualify/base/text.hpp"
#include "setting_rules.hpp"

namespace qualify::host {
namespace {

std::vector<std::string> all_matches(std::string_view text, const RE2& pattern) {
  re2::StringPiece rest(text.data(), text.size());
  std::vector<std::string> found;
  for (std::string match; RE2::FindAndConsume(&rest, pattern, &match);) {
    found.push_back(match);
  }
  return found;
}

// RECORD is CSV, with the path first.
std::vector<std::string> recorded_files(std::string_view record) {
  std::vector<std::string> files;
  while (!record.empty()) {
    std::string_view line = take_text_line(record);
    const bool quoted = line.starts_with('"');
    line.remove_prefix(quoted ? 1 : 0);
    const std::string_view file = line.substr(0, line.find(quoted ? '"' : ','));
    if (!file.empty() && !file.starts_with("../") && !file.starts_with('/') &&
        !contains(file, "__pycache__/") && !contains(file, ".dist-info/")) {
      files.emplace_back(file);
    }
  }
  return files;
}

fs::path editable_project(const std::string& direct_url) {
  static const RE2 editable(R"("editable":\s*true)");
  static const RE2 url(R"re("url":\s*"file://(/[^"]*)")re");
  std::string project;
  if (RE2::PartialMatch(direct_url, editable) && RE2::PartialMatch(direct_url, url, &project)) {
    RE2::GlobalReplace(&project, "%20", " ");
  }
  return project;
}

}  // namespace

std::vector<Distribution> distributions_in(const ProcessView& process, const fs::path& site) {
  static const RE2 metadata(R"(([\w.]+)(?:-([\w.+!]+))?(?:-py.*)?\.(?:dist|egg)-info)");
  std::vector<Distribution> found;
  for (const std::string& entry : names_in(process, site)) {
    Distribution one{.metadata = site / entry};
    if (!RE2::FullMatch(entry, metadata, &one.name, &one.version)) {
      continue;
    }
    boost::to_lower(one.name);
    std::ranges::replace(one.name, '.', '_');
    const auto text_of = [&](const char* name) {
      return read_or_empty(process.reach(one.metadata / name));
    };
    one.files = recorded_files(text_of("RECORD"));
    one.top_level = words_of(text_of("top_level.txt"));
    one.project = editable_project(text_of("direct_url.json"));
    found.push_back(std::move(one));
  }
  return found;
}

std::optional<Redirects> redirects_of(const ProcessView& process, const fs::path& file) {
  static const RE2 quoted_path(R"(["'](/[^"'\n]+\w)["'])");
  const bool editable = contains(file.filename().string(), "editable");
  const bool hook = editable && file.extension() == ".py" && file.filename().string()[0] == '_';
  if (!hook && file.extension() != ".pth") {
    return std::nullopt;
  }
  const std::string text = read_or_empty(process.reach(file));
  Redirects found;
  if (hook) {
    // setuptools' own comments give examples of paths.
    static const RE2 mapping(R"((?m)^((?:MAPPING|NAMESPACES)\b.*|F\.map_module.*)$)");
    for (const std::string& path :
         all_matches(joined(all_matches(text, mapping), "\n"), quoted_path)) {
      const bool bare_module = stamp_of(process.reach(path + ".py")).has_value();
      const fs::path package = bare_module ? path + ".py" : path;
      found.packages.push_back(package.filename() == "__init__.py" ? package.parent_path()
                                                                   : package);
    }
    return found;
  }
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("import ") || line.starts_with("import\t")) {
      found.runs_code = found.runs_code || !editable;
    } else if (!trimmed(line).empty() && !line.starts_with('#')) {
      found.folders.push_back(file.parent_path() / trim(line));
    }
  }
  return found;
}

Imports imports_in(std::string_view source) {
  static const RE2 from(R"(\bfrom\s+(\w+)[\w.]*\s+import\b)", RE2::Latin1);
  static const RE2 plain(R"((?m)(?:^|[;:])[ \t]*import[ \t]+((?:[\w., \t]|\\\n)+))", RE2::Latin1);
  static const RE2 first_name(R"((?:^|,)[\s\\]*(\w+))");
  // A module's name in a text, as in import_module("name") or uvicorn.run("name:app").
  static const RE2 called(R"((?:import_module|__import__|run_module)\(\s*f?["'](\w+))",
                          RE2::Latin1);
  static const RE2 quoted(R"(["'](\w+)(?:[\w.]*:\w+|\.py)["'])", RE2::Latin1);
  static const RE2 computed(
      R"((?:import_module|__import__|run_module|run_path|spec_from_file_location)\(\s*(?:[^"'\s)]|$))"
      R"(|\b(?:iter_modules|walk_packages)\()",
      RE2::Latin1);
  static const RE2 path_entry(R"(sys\.path\b.*["'](?:\./|/)?([\w/-]*\w)/?["'])", RE2::Latin1);
  Imports found{all_matches(source, from), all_matches(source, path_entry),
                RE2::PartialMatch({source.data(), source.size()}, computed)};
  append(found.names, all_matches(source, called));
  append(found.names, all_matches(source, quoted));
  for (const std::string& list : all_matches(source, plain)) {
    append(found.names, all_matches(list, first_name));
  }
  return found;
}

}  // namespace qualify::host
