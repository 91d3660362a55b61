#include <fmt/core.h>

#include "fixture.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::host {
namespace {

// The stand-in plays the interpreter of a virtual environment.
class PythonSource : public ObservingTest {
 protected:
  PythonSource() {
    write_program("base/bin/python3.12", read_file(program));
    scratch.write("base/lib/python3.12/os.py", "");
    scratch.write("base/lib/python3.12/json/decoder.py", "");
    scratch.write("base/lib/python3.12/site-packages/system_wide.py", "");
    make_environment("venv");
    scratch.write("app/serve.py", "import engine, helper\nfrom tools.text import strip\n");
    scratch.write("app/helper.py", "def load():\n    import deeper\n");
    scratch.write("app/deeper.py", "");
    scratch.write("app/tools/text.py", "");
    scratch.write("app/unrelated.py", "");
  }

  void make_environment(const std::string& name) {
    scratch.write(name + "/pyvenv.cfg", "home = " + path("base/bin").string() +
                                            "\ninclude-system-site-packages = false\n");
    fs::create_directories(path(name + "/bin"));
    program = path(name + "/bin/python");
    fs::create_symlink(path("base/bin/python3.12"), program);
    site = name + "/lib/python3.12/site-packages/";
    install(
        "engine-1.0",
        {{"engine/__init__.py", ""}, {"engine/sampler.py", "top_p"}, {"engine/table.dat", "1"}});
    install("Jinja2-3.1.4", {{"jinja2/__init__.py", "render"}});
  }

  void install(const std::string& release, const Variables& files) const {
    std::string record = "../../../bin/tool,sha256=" + sha256(site) + ",1\n";
    for (const auto& [name, text] : files) {
      scratch.write(site + name, text);
      record += name + ",,\r\n";
    }
    scratch.write(site + release + ".dist-info/RECORD", record);
  }

  bundle::Identity start(const Words& words = {"app/serve.py"}) {
    bundle::Identity identity = restart(words, variables).identity;
    EXPECT_EQ(identity.unbound, "");
    let_the_clock_tick();
    return identity;
  }

  // An edit unbinds the running server, and the next one differs in that package alone.
  void expect_counts(const std::string& file, const std::string& package,
                     const Words& words = {"app/serve.py"}) {
    SCOPED_TRACE(file);
    const bundle::Identity before = start(words);
    scratch.write(file, read_file(path(file)) + "\n# patched\n");
    EXPECT_EQ(observe().identity.unbound,
              "the Python source of " + package + " changed after the server started");
    const bundle::Identity after = start(words);
    EXPECT_NE(after.digest, before.digest);
    EXPECT_EQ(after.mapped_digest, before.mapped_digest);
    const auto named = ElementsAre("the Python packages differ (" + package + " has other source)");
    EXPECT_THAT(bundle::identity_differences(before, after), named);
    EXPECT_THAT(bundle::identity_drift(before, after), named);
  }

  std::string site;
  Variables variables{{"PYTHONPATH", ""}, {"PYTHONHOME", ""}, {"HOME", path("home")}};
};

TEST_F(PythonSource, IsOneRowForEachPackage) {
  const bundle::Identity identity = start();
  EXPECT_THAT(keys_in(identity.packages),
              ElementsAre("deeper", "engine", "helper", "jinja2", "standard library", "tools"));
  EXPECT_EQ(identity.packages.at("jinja2").version, "3.1.4");
  EXPECT_EQ(identity.packages.at("jinja2").sha256,
            sha256(sha256("render") + "  jinja2/__init__.py\n"));
  EXPECT_FALSE(start({"-uS", "app/serve.py"}).packages.contains("engine"));
}

TEST_F(PythonSource, CountsByContentAndNotByPlace) {
  const bundle::Identity first = start();
  make_environment("other");
  EXPECT_EQ(start().digest, first.digest);
  fs::remove_all(path(site + "Jinja2-3.1.4.dist-info"));
  install("jinja2-3.1.6", {{"jinja2/__init__.py", "render anew"}});
  install("plugin-1", {{"plugin.py", ""}});
  EXPECT_THAT(
      bundle::identity_differences(first, start()),
      ElementsAre("the Python packages differ (jinja2 is 3.1.6 and not 3.1.4, plugin is new)"));
}

TEST_F(PythonSource, CoversTheEnvironment) {
  expect_counts(site + "engine/sampler.py", "engine");
  expect_counts(site + "engine/table.dat", "engine");
  expect_counts("base/lib/python3.12/json/decoder.py", "standard library");
  for (const char* unlisted : {"engine/added.py", "engine/configs/tuned.json"}) {
    scratch.write(site + unlisted, "");
    expect_counts(site + unlisted, "engine");
  }
  scratch.write(site + "patch.pth", "import patcher\n");
  expect_counts(site + "patch.pth", "patch");

  variables["PATH"] = path("venv/bin").string() + ":/usr/bin";
  program = "python";
  expect_counts(site + "jinja2/__init__.py", "jinja2");
  program = path("base/bin/python3.12");
  expect_counts("base/lib/python3.12/site-packages/system_wide.py", "system_wide");
  scratch.write("home/.local/lib/python3.12/site-packages/mine.py", "");
  expect_counts("home/.local/lib/python3.12/site-packages/mine.py", "mine");
}

TEST_F(PythonSource, CoversEditableInstalls) {
  for (const std::string name : {"by_path", "by_hook", "by_url"}) {
    scratch.write(fmt::format("checkouts/{0}/{0}/__init__.py", name), "");
  }
  const std::string checkouts = path("checkouts");
  install("by_path-1", {{"__editable__.by_path-1.pth", checkouts + "/by_path\n"}});
  install("by_hook-1",
          {{"__editable__.by_hook-1.pth", "import __editable___by_hook_1_finder\n"},
           {"__editable___by_hook_1_finder.py",
            "MAPPING: dict[str, str] = {'by_hook': '" + checkouts + "/by_hook/by_hook'}\n"}});
  install("by_url-1", {});
  scratch.write(site + "by_url-1.dist-info/direct_url.json",
                R"({"dir_info": {"editable": true}, "url": "file://)" + checkouts + "/by_url\"}");
  for (const std::string name : {"by_path", "by_hook", "by_url"}) {
    expect_counts(fmt::format("checkouts/{0}/{0}/__init__.py", name), name);
  }
}

TEST_F(PythonSource, CoversWhatLiesBesideTheScriptOrOnThePath) {
  expect_counts("app/deeper.py", "deeper");
  expect_counts("app/tools/text.py", "tools");
  scratch.write("app/json.py", "");
  expect_counts("app/json.py", "json");
  scratch.write("app/deeper.py",
                "importlib.import_module(name)\nsys.path.append(here / 'vendor')\nimport codec");
  scratch.write("app/vendor/codec.py", "");
  expect_counts("app/unrelated.py", "unrelated");
  expect_counts("app/vendor/codec.py", "codec");

  expect_counts("app/helper.py", "app", {"-m", "app.serve"});
  scratch.write("api.py", "");
  scratch.write("venv/bin/uvicorn", "");
  expect_counts("api.py", "api", {"venv/bin/uvicorn", "api:app"});

  scratch.write("patches/engine/__init__.py", "");
  variables["PYTHONPATH"] = "patches";
  expect_counts("patches/engine/__init__.py", "engine");
  EXPECT_NE(start({"-E", "app/serve.py"}).packages.at("engine"), start().packages.at("engine"));
}

TEST_F(PythonSource, LeavesOutWhatIsWrittenAsTheServerRuns) {
  const bundle::Identity before = start();
  for (const std::string& name : words_of(
           "app/server.log app/results.json app/out/generated.py app/.cache/kernel.py app/next.py "
           "app/unrelated.py app/__pycache__/helper.cpython-312.pyc app/tools/stats.json")) {
    scratch.write(name, "new");
  }
  for (const char* name : {"__pycache__/a.pyc", "engine/__pycache__/b.pyc", "engine/debug.log",
                           "engine/jit/kernel.so"}) {
    scratch.write(site + name, "new");
  }
  // As uv does for another environment.
  fs::create_hard_link(path(site + "engine/sampler.py"), path("linked.py"));
  const bundle::Identity after = observe().identity;
  EXPECT_EQ(after.unbound, "");
  EXPECT_EQ(after.digest, before.digest);
}

TEST_F(PythonSource, ThatWentAwayOrWasSwappedLeavesItUnbound) {
  const auto expect_unbound_by = [&](const std::function<void()>& change, const char* package) {
    start();
    change();
    EXPECT_THAT(observe().identity.unbound, HasSubstr(package));
  };
  expect_unbound_by([&] { fs::remove(path(site + "engine/table.dat")); }, "engine");
  scratch.write("app/__pycache__/deeper.cpython-312.pyc", "");
  expect_unbound_by([&] { fs::remove(path("app/deeper.py")); }, "deeper");
  scratch.write("next/text.py", "old, and other");
  expect_unbound_by(
      [&] {
        fs::remove_all(path("app/tools"));
        fs::rename(path("next"), path("app/tools"));
      },
      "tools");
  expect_unbound_by(
      [&] {
        fs::remove_all(path(site + "jinja2"));
        fs::remove_all(path(site + "Jinja2-3.1.4.dist-info"));
      },
      "its installed packages");
  expect_unbound_by(
      [&] {
        const fs::path sampler = path(site + "engine/sampler.py");
        const auto written = fs::last_write_time(sampler);
        scratch.write(site + "engine/sampler.py", "top_k");
        fs::last_write_time(sampler, written);
      },
      "engine");
}

TEST_F(PythonSource, IsHashedAheadOfTheLaunchIntoOneCacheEntryForEachPackage) {
  const fs::path tool = write_program("venv/bin/engine", "#!" + program + "\nimport engine\n");
  let_the_clock_tick();
  prepare_identity({{tool}, scratch.path(), variables}, {}, {.cache = path("digests")});
  const auto trees = [&] {
    return std::ranges::count_if(split(read_file(path("digests")), '\n'),
                                 [](const std::string& line) { return contains(line, ":tree:"); });
  };
  EXPECT_EQ(trees(), 3);
  EXPECT_THAT(start({tool}).packages, SizeIs(3));
  EXPECT_EQ(trees(), 3);
}

}  // namespace
}  // namespace qualify::host
