#include "fixture.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::host {
namespace {

class ObservedFiles : public ObservingTest {
 protected:
  ObservedFiles() {
    scratch.write("a.gguf", "weights a");
    scratch.write("b.gguf", "weights b");
    scratch.write("libkernel.so.1", "kernel 1");
  }

  // As a package manager does it: a new file under the old name.
  void replace(const std::string& name, std::string_view bytes) const {
    let_the_clock_tick();
    std::filesystem::rename(scratch.write("replacement", bytes), path(name));
  }

  static Words drift(const ObservedIdentity& earlier, const ObservedIdentity& later) {
    return bundle::identity_drift(earlier.identity, later.identity);
  }
};

TEST_F(ObservedFiles, AreThoseMappedOpenOrNamed) {
  scratch.write("sha256-00", "GGUF with no extension");
  serve({"-m", "a.gguf"},
        {{"MAP", "sha256-00"}, {"HOLD", "b.gguf"}, {"MAP_CODE", "libkernel.so.1"}});
  const bundle::Identity identity = observe().identity;
  EXPECT_EQ(identity.unbound, "");
  EXPECT_THAT(identity.executables, ElementsAre(identity_of(read_file(program))));
  EXPECT_THAT(identity.libraries, Contains(identity_of("kernel 1")));
  EXPECT_THAT(identity.weights,
              testing::UnorderedElementsAre(identity_of("weights a"), identity_of("weights b"),
                                            identity_of("GGUF with no extension")));
  EXPECT_EQ(identity.settings.at("--model"), "sha256:" + sha256("weights a"));
}

TEST_F(ObservedFiles, CountByContentAndNotByPlace) {
  const Variables kernel{{"MAP_CODE", "libkernel.so.1"}, {"LD_LIBRARY_PATH", "."}};
  const bundle::Identity first = restart({"-m", "a.gguf"}, kernel).identity;
  salt = "another run";
  const bundle::Identity moved =
      restart({"-m", scratch.write("copy/c.gguf", "weights a")}, kernel).identity;
  EXPECT_EQ(moved.digest, first.digest);
  EXPECT_NE(moved.process, first.process);
  EXPECT_NE(restart({"-m", "b.gguf"}, kernel).identity.digest, first.digest);
  replace("libkernel.so.1", "kernel 2");
  EXPECT_NE(restart({"-m", "a.gguf"}, kernel).identity.digest, first.digest);
}

TEST_F(ObservedFiles, LeaveOutStateAndCompiledKernels) {
  const ObservedIdentity plain = restart({});
  scratch.write(".triton/cache/launcher.so", "compiled");
  scratch.write("server.pid", "1");
  const ObservedIdentity busy = restart(
      {"--log-file", "log"},
      {{"MAP_CODE", ".triton/cache/launcher.so"}, {"MAP_STATE", "a.gguf"}, {"HOLD", "server.pid"}});
  EXPECT_EQ(busy.identity.digest, plain.identity.digest);
}

TEST_F(ObservedFiles, ComeFromTheHubCacheOfTheProcess) {
  const std::string repository = "hf/hub/models--org--name/";
  scratch.write(repository + "refs/main", "c0ffee");
  scratch.write(repository + "snapshots/c0ffee/config.json", "{}");
  scratch.write(repository + "snapshots/c0ffee/README.md", "not loaded");
  scratch.write(repository + "snapshots/older/model.safetensors", "weights b");
  std::filesystem::create_symlink(path("a.gguf"),
                                  path(repository + "snapshots/c0ffee/model.safetensors"));
  const Variables home{{"HF_HOME", path("hf")}, {"HF_HUB_CACHE", ""}};
  const bundle::Identity identity = restart({"serve", "org/name"}, home).identity;
  EXPECT_EQ(identity.unbound, "");
  EXPECT_THAT(identity.weights,
              testing::UnorderedElementsAre(identity_of("{}"), identity_of("weights a")));
  EXPECT_THAT(restart({"--model", "org/name", "--revision", "older"}, home).identity.weights,
              ElementsAre(identity_of("weights b")));
}

TEST_F(ObservedFiles, IncludeAnInterpretersScriptOrModule) {
  program = write_program("python3", read_file(program));
  scratch.write("app/__main__.py", "the server");
  for (const Words& words : {Words{"-u", "app/__main__.py"}, Words{"-m", "app"}}) {
    const bundle::Identity identity = restart(words).identity;
    EXPECT_THAT(identity.executables, Contains(identity_of("the server")));
    EXPECT_FALSE(identity.settings.contains("--model"));
  }
  EXPECT_THAT(restart({"", ""}).identity.unbound, HasSubstr("overwritten its own arguments"));
}

TEST_F(ObservedFiles, OfAProgramThatShowsOnlyATitleBindNothing) {
  for (const char* title : {"engine: listening", "engine-core"}) {
    EXPECT_THAT(restart({"-m", "a.gguf"}, {{"TITLE", title}}).identity.unbound,
                HasSubstr("overwritten its own arguments"));
  }
}

TEST_F(ObservedFiles, IncludeModelsInsideALongerValue) {
  scratch.write("models/draft/model.safetensors", "weights a");
  scratch.write("models/adapter/adapter_model.safetensors", "weights b");
  for (const Words& words :
       {Words{"--lora", "a.gguf,b.gguf"}, Words{"--lora-scaled", "a.gguf:0.5,b.gguf:1"},
        Words{"--lora-modules", "x=models/draft", "y=models/adapter"},
        Words{"--speculative-config", R"({"model": "models/draft"})", "b.gguf"}}) {
    const bundle::Identity identity = restart(words).identity;
    EXPECT_EQ(identity.unbound, "");
    EXPECT_THAT(identity.weights,
                testing::UnorderedElementsAre(identity_of("weights a"), identity_of("weights b")));
  }
}

TEST_F(ObservedFiles, LoadedOnDemandAreNoDrift) {
  const ObservedIdentity cold = restart({});
  const ObservedIdentity warm =
      restart({}, {{"MAP_CODE", "libkernel.so.1"}, {"RUNNER", "a.gguf"}}, cold);
  EXPECT_THAT(warm.identity.weights, ElementsAre(identity_of("weights a")));
  EXPECT_THAT(drift(cold, warm), IsEmpty());
  EXPECT_EQ(restart({}, {}, warm).identity.digest, warm.identity.digest);
  EXPECT_EQ(restart({}, {{"RUNNER", "a.gguf"}}, warm).identity.digest, warm.identity.digest);
}

TEST_F(ObservedFiles, ThatChangedOrWereSupersededAreDrift) {
  const ObservedIdentity earlier = restart({}, {{"MAP_CODE", "libkernel.so.1"}, {"MAP", "a.gguf"}});
  const auto libraries_differ = ElementsAre("the libraries differ (libkernel)");
  EXPECT_THAT(drift(earlier, restart({}, {{"MAP", "b.gguf"}}, earlier)),
              ElementsAre("the weights differ (1 new file in place of 1)"));
  scratch.write("new/libkernel.so.2", "kernel 2");
  EXPECT_THAT(drift(earlier, restart({}, {{"MAP_CODE", "new/libkernel.so.2"}}, earlier)),
              libraries_differ);
  replace("libkernel.so.1", "patched");
  EXPECT_THAT(drift(earlier, restart({}, {}, earlier)), libraries_differ);
}

TEST_F(ObservedFiles, ThatWereReplacedCountAsLoadedWhereThoseBytesCanBeRead) {
  program = write_program("server", read_file(program));
  const ObservedIdentity earlier = restart({"-m", "a.gguf"}, {{"HOLD", "a.gguf"}});
  replace("a.gguf", "other weights");
  replace("server", "other program");
  EXPECT_EQ(observe().identity.unbound, "");
  EXPECT_EQ(observe().identity.digest, earlier.identity.digest);
}

TEST_F(ObservedFiles, ThatWereReplacedLeaveItUnboundOtherwise) {
  restart({}, {{"MAP_CODE", "libkernel.so.1"}});
  replace("libkernel.so.1", "kernel 2");
  const WithoutCapabilities ordinary{CAP_SYS_ADMIN, CAP_CHECKPOINT_RESTORE};
  EXPECT_EQ(observe().identity.unbound,
            "a library was replaced or deleted after the server loaded it");
}

TEST_F(ObservedFiles, ThatChangedAfterTheStartLeaveItUnbound) {
  restart({}, {{"MAP", "a.gguf"}});
  let_the_clock_tick();
  scratch.write("a.gguf", "in place");
  EXPECT_EQ(observe().identity.unbound, "a model file was modified after the server started");

  const auto changed = HasSubstr("a model file changed or went away");
  restart({"-m", "a.gguf"});
  replace("a.gguf", "renamed over");
  EXPECT_THAT(observe().identity.unbound, changed);
  EXPECT_THAT(restart({"-m", "deleted.gguf"}).identity.unbound, changed);

  std::filesystem::create_symlink("a.gguf", path("current"));
  EXPECT_EQ(restart({"-m", "current"}).identity.unbound, "");
  let_the_clock_tick();
  std::filesystem::remove(path("current"));
  std::filesystem::create_symlink("b.gguf", path("current"));
  EXPECT_THAT(observe().identity.unbound, changed);
}

TEST_F(ObservedFiles, MustIncludeSomeOfTheDeclaredWeights) {
  declared = {path("a.gguf")};
  EXPECT_EQ(restart({"-m", "a.gguf"}).identity.unbound, "");
  EXPECT_THAT(restart({"-m", "b.gguf"}).identity.unbound, HasSubstr("none of the weight files"));
  declared = {path("absent.gguf")};
  EXPECT_THAT(error_of([&] { observe(); }), HasSubstr("absent.gguf"));
}

TEST_F(ObservedFiles, ThatAreDeclaredAsWeightsMustEachBeSeen) {
  const auto unseen = HasSubstr("not seen to load weights");
  declared = {path("a.gguf")};
  const bundle::Identity none = restart({}).identity;
  EXPECT_THAT(none.unbound, unseen);
  EXPECT_FALSE(none.contradicted);
  declared = {scratch.write("blobs/sha256-00", "GGUF with no extension")};
  EXPECT_THAT(observe().identity.unbound, unseen);
  declared = {scratch.write("template.txt", "no weights")};
  EXPECT_EQ(observe().identity.unbound, "");

  declared = {path("a.gguf"), path("b.gguf")};
  EXPECT_THAT(restart({"-m", "a.gguf"}).identity.unbound, unseen);
  EXPECT_EQ(restart({"-m", "a.gguf", "--mmproj", "b.gguf"}).identity.unbound, "");

  scratch.write("forms/f16.gguf", "weights b");
  scratch.write("forms/q8-00001-of-00002.gguf", "weights a");
  scratch.write("forms/q8-00002-of-00002.gguf", "the rest");
  declared = {path("forms")};
  EXPECT_EQ(restart({"-m", "b.gguf"}).identity.unbound, "");
  EXPECT_THAT(restart({"-m", "a.gguf"}).identity.unbound, unseen);
}

TEST_F(ObservedFiles, GiveOneDigestColdOrWarm) {
  scratch.write("lib/libkernel.so.1", "kernel 1");
  scratch.write("elsewhere/libcodec.so.3", "codec 1");
  const auto mapping = [&](const char* library) {
    return restart({}, {{"LD_LIBRARY_PATH", "lib"}, {"MAP_CODE", library}}).identity;
  };
  const bundle::Identity cold = restart({}, {{"LD_LIBRARY_PATH", "lib"}}).identity;
  EXPECT_TRUE(cold.own_libraries.contains("libc"));
  for (const char* library : {"lib/libkernel.so.1", "elsewhere/libcodec.so.3"}) {
    const bundle::Identity warm = mapping(library);
    EXPECT_NE(warm.libraries, cold.libraries);
    EXPECT_EQ(warm.digest, cold.digest);
    EXPECT_THAT(bundle::identity_differences(cold, warm), IsEmpty());
  }
  const bundle::Identity with_codec = mapping("elsewhere/libcodec.so.3");
  replace("elsewhere/libcodec.so.3", "codec 2");
  replace("lib/libkernel.so.1", "kernel 2");
  const bundle::Identity patched = mapping("elsewhere/libcodec.so.3");
  EXPECT_NE(patched.digest, cold.digest);
  EXPECT_THAT(bundle::identity_differences(with_codec, patched),
              ElementsAre("the libraries differ (libcodec, libkernel)"));
}

TEST_F(ObservedFiles, IncludeThePlugInsOfTheProgram) {
  program = write_program("bin/engine", read_file(program));
  scratch.write("lib/engine/cuda/libbackend.so", "1");
  const bundle::Identity first = restart({}).identity;
  replace("lib/engine/cuda/libbackend.so", "2");
  EXPECT_THAT(bundle::identity_differences(first, restart({}).identity),
              ElementsAre("the libraries differ (libbackend)"));
}

TEST_F(ObservedFiles, LeaveAPassingHelperOutOfTheDigest) {
  const auto with_worker = [&](const std::string& name) {
    servers.clear();
    const auto worker = write_program(name, read_file(program) + "another program");
    serve({}, {{"RUNNER", "none"}, {"RUNNER_PROGRAM", worker}});
    return observe().identity;
  };
  const bundle::Identity cold = restart({}).identity;
  const bundle::Identity compiling = with_worker("ptxas");
  EXPECT_THAT(compiling.executables, SizeIs(2));
  EXPECT_EQ(compiling.digest, cold.digest);
  EXPECT_THAT(bundle::identity_differences(cold, compiling), IsEmpty());
  EXPECT_NE(with_worker("engine").digest, cold.digest);
}

class HubReference : public ObservedFiles {
 protected:
  HubReference() {
    add_snapshot("first", "a.gguf");
    add_snapshot("readme", "a.gguf");
    point_main_at("first");
  }

  void add_snapshot(const std::string& commit, const std::string& blob) const {
    const std::filesystem::path folder = path("hub/models--org--name/snapshots/" + commit);
    std::filesystem::create_directories(folder);
    std::filesystem::create_symlink(path(blob), folder / "model.safetensors");
  }

  void point_main_at(const std::string& commit) const {
    let_the_clock_tick();
    scratch.write("hub/models--org--name/refs/main", commit);
  }

  const Words words{"serve", "org/name"};
  Variables orders{{"HF_HUB_CACHE", path("hub")}};
};

TEST_F(HubReference, ThatMovedAfterTheStartBindsNothing) {
  add_snapshot("second", "b.gguf");
  EXPECT_EQ(restart(words, orders).identity.unbound, "");
  point_main_at("second");
  EXPECT_THAT(observe().identity.unbound, HasSubstr("hub cache's reference"));
  std::filesystem::remove_all(path("hub/models--org--name/snapshots/first"));
  std::filesystem::remove_all(path("hub/models--org--name/snapshots/readme"));
  EXPECT_THAT(observe().identity.unbound, HasSubstr("hub cache's reference"));
}

TEST_F(HubReference, ThatWasWrittenAgainBindsWhereNoOtherModelCanBeMeant) {
  restart(words, orders);
  point_main_at("readme");
  EXPECT_EQ(observe().identity.unbound, "");

  add_snapshot("second", "b.gguf");
  const FrozenFiles frozen =
      prepare_identity({{program, "serve", "org/name"}, scratch.path(), orders}, {}, {});
  const ObservedIdentity earlier = restart(words, orders);
  point_main_at("readme");
  EXPECT_EQ(observe(earlier).identity.unbound, "");
  EXPECT_EQ(observe_identity(
                {.endpoint = {"127.0.0.1", port}, .snapshots_at_launch = frozen.hub_snapshots})
                .identity.unbound,
            "");

  orders["MAP"] = "a.gguf";
  restart(words, orders);
  point_main_at("first");
  EXPECT_EQ(observe().identity.unbound, "");
  point_main_at("second");
  EXPECT_THAT(observe().identity.unbound, HasSubstr("hub cache's reference"));
}

TEST_F(ObservedFiles, InAFolderThatWasSwappedLeaveItUnbound) {
  scratch.write("model/model.safetensors", "weights a");
  scratch.write("next/model.safetensors", "weights b");
  EXPECT_EQ(restart({"-m", "model"}).identity.unbound, "");
  let_the_clock_tick();
  std::filesystem::rename(path("model"), path("last"));
  std::filesystem::rename(path("next"), path("model"));
  EXPECT_THAT(observe().identity.unbound, HasSubstr("a model file changed"));
}

TEST_F(ObservedFiles, AreOnlyTheDeclaredOnesWhenNoServerIsSeen) {
  const ObserveRequest request{
      .endpoint = {"203.0.113.9", 80}, .machine = {.cpu = "ours"}, .files = {path("a.gguf")}};
  const bundle::Identity remote = observe_identity(request).identity;
  EXPECT_EQ(remote.unbound, "the server is on another host");
  EXPECT_THAT(remote.files, ElementsAre(identity_of("weights a")));
  EXPECT_EQ(remote.machine.cpu, "");
  EXPECT_THAT(observe().identity.unbound, HasSubstr("no process"));
}

TEST_F(ObservedFiles, OfAProxyOrOfUnlikeServersOnOnePortBindNothing) {
  serve({"-m", "a.gguf"});
  serve({"-m", "a.gguf"});
  EXPECT_EQ(observe().identity.unbound, "");
  serve({"-m", "b.gguf"});
  EXPECT_EQ(observe().identity.unbound, "different servers share the port");
  program = write_program("socat", read_file(program));
  EXPECT_THAT(restart({}).identity.unbound, HasSubstr("a proxy, socat"));
}

TEST_F(ObservedFiles, NeedNoReadingAfterPreparation) {
  declared = {path("b.gguf"), path("a.gguf")};
  const FrozenFiles frozen = prepare_identity({{program, "-m", "a.gguf"}, scratch.path()}, declared,
                                              {.cache = path("digests")});
  const bundle::Identity identity = restart({"-m", "a.gguf"}).identity;
  EXPECT_EQ(frozen.executables, identity.executables);
  EXPECT_EQ(frozen.libraries, identity.libraries);
  EXPECT_EQ(frozen.weights, identity.weights);
  EXPECT_EQ(frozen.files, identity.files);
  EXPECT_EQ(identity.reused_digests, identity.libraries.size() + 4);
}

}  // namespace
}  // namespace qualify::host
