#include "fixture.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::host {
namespace {

using testing::IsSupersetOf;
using testing::StartsWith;

class ObservedSettings : public ObservingTest {
 protected:
  std::string digest(const Words& arguments, const Variables& variables = {}) {
    return restart(arguments, variables).identity.digest;
  }
};

TEST_F(ObservedSettings, ArePublicUnderOneSpellingIfTheyAreTuning) {
  const ObservedIdentity seen = restart({"-c", "512", "--tp_size=2", "--no-mmap", "extra", "-ngl",
                                         "-1", "-fa", "--top-k", "1", "--top-k", "2"},
                                        {{"OMP_NUM_THREADS", "4"}, {"LLAMA_ARG_THREADS", "3"}});
  EXPECT_THAT(seen.identity.settings, IsSupersetOf(Variables{{"--ctx-size", "512"},
                                                             {"--tensor-parallel-size", "2"},
                                                             {"--no-mmap", ""},
                                                             {"--n-gpu-layers", "-1"},
                                                             {"--flash-attn", ""},
                                                             {"--top-k", "1 2"},
                                                             {"$OMP_NUM_THREADS", "4"},
                                                             {"$LLAMA_ARG_THREADS", "3"}}));
  EXPECT_THAT(seen.identity.settings.at("positional"), StartsWith("withheld:"));
}

TEST_F(ObservedSettings, AreWithheldOtherwise) {
  const ObservedIdentity seen =
      restart({"--alice-mode", "on", "--dtype", "/home/alice", "-c", "alice", "-m", "alice/model"},
              {{"CUDA_VISIBLE_DEVICES", "GPU-alice"}, {"VLLM_ALICE", "1"}});
  for (const auto& [name, value] : seen.identity.settings) {
    EXPECT_THAT(name + value, Not(testing::ContainsRegex("alice|ALICE")));
  }
  EXPECT_THAT(seen.identity.settings.at("--dtype"), StartsWith("withheld:"));
  EXPECT_THAT(seen.sidecar, HasSubstr("--alice-mode"));
}

TEST_F(ObservedSettings, ChangeTheDigestIfTheyMayChangeAnswers) {
  scratch.write("one.jinja", "one");
  scratch.write("two.jinja", "two");
  Words digests{digest({}),
                digest({"-t", "1"}),
                digest({"-t", "2"}),
                digest({"--novel", "1"}),
                digest({"--novel", "2"}),
                digest({"--novel", "\xff"}),
                digest({"--eos-token", "7"}),
                digest({"--hicache-host-ratio", "2"}),
                digest({"--logit-bias", "1+1"}),
                digest({"--chat-template-file", "one.jinja"}),
                digest({"--chat-template-file", "two.jinja"}),
                digest({"--chat-template", "chatml"}),
                digest({}, {{"GGML_NOVEL", "1"}})};
  std::ranges::sort(digests);
  EXPECT_EQ(std::ranges::adjacent_find(digests), digests.end());
}

TEST_F(ObservedSettings, LeaveTheDigestAloneIfTheyCannot) {
  scratch.write("one.jinja", "same");
  scratch.write("two.jinja", "same");
  const std::string first = digest({"-t", "1", "--chat-template", "one.jinja"});
  EXPECT_EQ(
      digest({"--port",      "1",          "--host=h",   "-a", "name",       "--served-model-name",
              "x",           "y",          "--log-file", "f",  "--pid-file", "p",
              "--state-dir", "s",          "--api-key",  "k",  "--metrics",  "--chat-template",
              "two.jinja",   "--threads=1"},
             {{"OLLAMA_HOST", "h"}, {"CUDA_HOME", "/x"}, {"EDITOR", "vi"}}),
      first);
}

TEST_F(ObservedSettings, DoNotDependOnThePortWhereverItIsWritten) {
  Words digests;
  for (int run = 0; run < 2; ++run) {
    port = free_loopback_port();
    serve({std::to_string(port), "--public-url", "http://h:" + std::to_string(port) + "/"});
    digests.push_back(observe().identity.digest);
  }
  EXPECT_EQ(digests[0], digests[1]);
}

TEST_F(ObservedSettings, NeverPutASecretInTheSidecar) {
  const ObservedIdentity seen =
      restart({"--api-key", "hush1", "hush2", "--hf_token=hush3", "-hft", "-hush4", "--upstream",
               "https://user:hush5@example.test/?token=hush6", "--extra", R"({"api_key": "hush7"})",
               "--header", "Authorization: Bearer hush8", "--max-tokens", "kept"},
              {{"VLLM_API_KEY", "hush9"}, {"HF_TOKEN", "hush10"}, {"DATABASE_URL", "hush11"}});
  EXPECT_THAT(seen.sidecar, Not(HasSubstr("hush")));
  EXPECT_THAT(seen.sidecar, HasSubstr("kept"));
  EXPECT_THAT(seen.sidecar, HasSubstr("VLLM_API_KEY"));
}

TEST_F(ObservedSettings, DifferInPlainWords) {
  bundle::Identity from = restart({"-t", "1", "--mlock", "--novel", "1", "one"}).identity;
  bundle::Identity to = restart({"-t", "2", "-c", "64", "--novel", "2", "two"}).identity;
  from.server.version = "b1";
  to.server = {.version = "b2", .context_tokens = 64};
  const Words drift{"--ctx-size is 64, not unset", "--mlock is unset, not set",
                    "--threads is 2, not 1",       "positional has another value",
                    "a private setting differs",   "the server's version is b2, not b1"};
  EXPECT_EQ(bundle::identity_drift(from, to), drift);
  EXPECT_THAT(bundle::identity_differences(from, to),
              Contains("the context limit is 64, not unknown"));
  EXPECT_THAT(bundle::identity_differences(to, to), IsEmpty());
}

}  // namespace
}  // namespace qualify::host
