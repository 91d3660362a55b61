#include <map>

#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/startup_log.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

// A server that knows only these paths.
auto serving(std::map<std::string, std::string> bodies) {
  return [bodies = std::move(bodies)](const HttpCall& call) {
    const auto found = bodies.find((call.base == Base::api ? "/v1" : "") + call.path);
    return found == bodies.end() ? answered("{}", 404) : answered(found->second);
  };
}

TEST(Dialect, EachHasANameAndIsRecognised) {
  for (const DialectTraits& traits : dialects()) {
    EXPECT_EQ(parse_dialect(name_of(traits.dialect)), traits.dialect);
    const auto server =
        serving({{"/v1/models", fmt::format(R"({{"data":[{{"id":"m","owned_by":"{}"}}]}})",
                                            traits.owners.substr(traits.owners.rfind(' ') + 1))},
                 {"/", traits.dialect == Dialect::ollama ? "Ollama is running" : "<html>"}});
    EXPECT_EQ(inquire(recognise, server), traits.dialect);
  }
  EXPECT_EQ(parse_dialect("llama"), std::nullopt);
  EXPECT_EQ(inquire(recognise, serving({})), std::nullopt);
}

TEST(Dialect, AVersionFallsBackToAnOlderPath) {
  const auto version = [](Replies replies) { return server_version(Dialect::sglang, replies); };
  EXPECT_EQ(inquire(version, serving({{"/get_server_info", R"({"version":"0.4"})"}})), "0.4");
  EXPECT_EQ(inquire(version, serving({})), std::nullopt);
}

TEST(Dialect, TheContextLimitIsThatOfTheServedModel) {
  const std::vector list{
      answered(R"({"data":[{"id":"a","max_model_len":1},{"id":"b","max_model_len":2}]})")};
  EXPECT_EQ(context_limit(Dialect::vllm, "b", list).answer, 2);
  EXPECT_EQ(context_limit(Dialect::vllm, "c", list).answer, std::nullopt);
  const std::vector loaded{answered(R"({"models":[{"name":"a:latest","context_length":4}]})")};
  EXPECT_EQ(context_limit(Dialect::ollama, "b", loaded).answer, std::nullopt);
  const std::vector router{answered(R"({"default_generation_settings":{"n_ctx":0}})"),
                           answered(R"({"data":[{"id":"a"},{"id":"b","meta":{"n_ctx":8}}]})")};
  EXPECT_EQ(context_limit(Dialect::llama_server, "b", router).answer, 8);
  EXPECT_EQ(context_limit(Dialect::llama_server, "a", router).answer, std::nullopt);
}

std::optional<Load> load_of(Dialect dialect, const std::string& path, const std::string& body) {
  return inquire([&](Replies replies) { return server_load(dialect, replies); },
                 serving({{path, body}}));
}

TEST(Dialect, LoadSumsSeriesAndIsUnknownWithoutAGauge) {
  const Load load = load_of(Dialect::vllm, "/metrics",
                            "# HELP vllm:num_requests_running 9\n"
                            "vllm:num_requests_running{model=\"a} \\\" 9\",engine=\"0\"} 1.0\n"
                            "vllm:num_requests_running{engine=\"1\"} 2e0 1700000000\r\n"
                            "vllm:num_requests_running_total 50\n"
                            "vllm:gpu_cache_usage_perc 0.25\n")
                        .value_or(Load{});
  EXPECT_EQ(load.running, 3);
  EXPECT_EQ(load.waiting, std::nullopt);
  EXPECT_EQ(load.kv_used, 0.25);
  EXPECT_FALSE(load.idle());
  EXPECT_FALSE(load_of(Dialect::vllm, "/metrics", "other 0\n"));
  EXPECT_FALSE(load_of(Dialect::vllm, "/metrics", "vllm:num_requests_running NaN\n"));
  EXPECT_FALSE(load_of(Dialect::ollama, "/metrics", ""));
  EXPECT_FALSE(load_of(Dialect::tensorrt_llm, "/metrics", "[]"));
  EXPECT_EQ(load_of(Dialect::tensorrt_llm, "/metrics",
                    R"([{"numActiveRequests":5},{"numActiveRequests":2}])")
                .value_or(Load{})
                .running,
            2);
}

TEST(Dialect, CountsTokensWhereTheServerCan) {
  ChatRequest request = ask();
  const auto count = [&](Dialect dialect) {
    return inquire([&](Replies replies) { return count_tokens(dialect, request, replies); },
                   serving({{"/tokenize", R"({"count":5,"tokens":[1,2]})"},
                            {"/v1/tokenize", R"({"count":6})"},
                            {"/apply-template", R"({"prompt":"p"})"}}));
  };
  EXPECT_EQ(count(Dialect::vllm), 5);
  EXPECT_EQ(count(Dialect::sglang), 6);
  EXPECT_EQ(count(Dialect::llama_server), 2);
  EXPECT_EQ(count(Dialect::ollama), std::nullopt);
  request.messages[0].parts.push_back({Part::Kind::image, "data:i"});
  EXPECT_EQ(count(Dialect::llama_server), std::nullopt);
}

TEST(Dialect, KnowsTheBoundary) {
  EXPECT_EQ(longest_prompt(Dialect::vllm, 512, 8), 504);
  EXPECT_EQ(longest_prompt(Dialect::llama_server, 512, 8), 511);
  EXPECT_EQ(longest_prompt(Dialect::openai, 512, 8), std::nullopt);
  EXPECT_EQ(longest_prompt(Dialect::sglang, 512, 1), 505);
}

TEST(Dialect, TellsAServerWithoutToolsFromOneWhoseToolsAreBroken) {
  const auto refusal = [](std::string_view message, int status) {
    return answered(fmt::format(R"({{"error":{{"message":"{}"}}}})", message), status);
  };
  EXPECT_TRUE(lacks_tools(refusal("smol:latest does not support tools", 400)));
  EXPECT_TRUE(lacks_tools(refusal("tools param requires --jinja flag", 500)));
  EXPECT_TRUE(lacks_tools(refusal("tool choice requires --enable-auto-tool-choice", 400)));
  EXPECT_FALSE(lacks_tools(refusal("failed to parse tool call arguments", 500)));
  EXPECT_FALSE(lacks_tools(refusal("Unexpected role 'tool' after role 'user'", 400)));
  EXPECT_FALSE(lacks_tools(arriving({says("This model does not support tools"), ends()})));
}

std::string_view failure_in(std::string_view log) {
  const std::optional<StartupFailure> failure = read_startup_log(log).failure;
  return failure ? name_of(*failure) : "";
}

TEST(StartupLog, NamesTheFirstCauseAndTheStageOfRunningOutOfMemory) {
  EXPECT_EQ(failure_in("(pid=1) Free memory is less than desired GPU memory utilization\n"
                       "out of memory\n"),
            "device_reservation");
  EXPECT_EQ(failure_in("\xff cudaMalloc failed: out of memory\n"
                       "error loading model: unable to allocate CUDA0 buffer\n"),
            "weights_do_not_fit");
  EXPECT_EQ(failure_in("out of memory\nfailed to allocate buffer for kv cache"), "kv_does_not_fit");
  EXPECT_EQ(failure_in("Load weight begin\ntorch.OutOfMemoryError"), "weights_do_not_fit");
  EXPECT_EQ(failure_in("Load weight begin\nLoad weight end\nOutOfMemoryError\nerror loading model"),
            "out_of_memory");
  EXPECT_EQ(failure_in("could not be created: Model\r\n"), "weights_do_not_fit");
  EXPECT_EQ(failure_in("[Errno 98] Address already in use"), "port_taken");
  EXPECT_EQ(failure_in("error: invalid argument: --x"), "bad_flag");
  EXPECT_EQ(failure_in("error loading model: bad magic"), "model_unreadable");
  EXPECT_EQ(failure_in("server is listening"), "");
}

TEST(StartupLog, KnowsTheWordingsOfOtherVersions) {
  EXPECT_EQ(failure_in("Loaded weights leave no GPU memory for the KV cache"), "kv_does_not_fit");
  EXPECT_EQ(failure_in("out of memory\nfailed to allocate buffer for rs cache"), "kv_does_not_fit");
  EXPECT_EQ(failure_in("Error: --enable-auto-tool-choice requires --tool-call-parser"), "bad_flag");
  EXPECT_EQ(failure_in("Value error, User-specified max_model_len (9) is greater than"),
            "bad_flag");
  EXPECT_EQ(read_startup_log("CPU KV cache size: 4,096 tokens").kv_tokens, 4096);
}

TEST(StartupLog, AWarningIsNoCause) {
  for (const std::string warning :
       {"If you are running out of memory, consider", "1 MiB of pinned memory: out of memory",
        "WARNING User-specified max_model_len (9) is greater than"}) {
    EXPECT_EQ(failure_in(warning + "\nAddress already in use"), "port_taken") << warning;
  }
}

TEST(StartupLog, ReadsSizes) {
  const std::string load =
      "load_tensors: offloaded 20/33 layers to GPU\n"
      "load_tensors:   CPU_Mapped model buffer size =   100.50 MiB\n"
      "load_tensors:        CUDA0 model buffer size =  4000.00 MiB\n"
      "llama_kv_cache:      CUDA0 KV buffer size =   512.00 MiB\n"
      "llama_kv_cache:        CPU KV buffer size =    64.00 MiB\n";
  const StartupFacts llama = read_startup_log(load + load);
  EXPECT_EQ(llama.weights_mib, 4100.5);
  EXPECT_EQ(llama.offloaded_mib, 100.5);
  EXPECT_EQ(llama.kv_mib, 576);
  EXPECT_EQ(llama.gpu_layers, 20);

  const StartupFacts vllm = read_startup_log(
      "Model loading took 1.5 GiB and 3 seconds\nAvailable KV cache memory: 2.25 GiB\n"
      "GPU KV cache size: 1,234,567 tokens\n");
  EXPECT_EQ(vllm.weights_mib, 1536);
  EXPECT_EQ(vllm.kv_mib, 2304);
  EXPECT_EQ(vllm.kv_tokens, 1234567);
  EXPECT_EQ(vllm.offloaded_mib, std::nullopt);
}

}  // namespace
}  // namespace qualify::protocol
