// A flag that is missing from these lists still counts towards the digest; it is only withheld.
#include "setting_rules.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

// Each line is a flag and its aliases.
constexpr std::string_view flag_aliases = R"(
--model -m --model-path
--spec-draft-model -md --model-draft
--mmproj -mm
--alias -a
--threads -t
--threads-batch -tb
--ctx-size -c
--n-predict -n --predict
--batch-size -b
--ubatch-size -ub
--parallel -np
--flash-attn -fa
--cache-type-k -ctk
--cache-type-v -ctv
--cache-ram -cram
--n-gpu-layers -ngl --gpu-layers
--spec-draft-ngl -ngld --gpu-layers-draft --n-gpu-layers-draft
--split-mode -sm
--tensor-split -ts
--main-gpu -mg
--device -dev
--override-tensor -ot
--cpu-moe -cmoe
--n-cpu-moe -ncmoe
--cont-batching -cb
--no-cont-batching -nocb
--kv-offload -kvo
--no-kv-offload -nkvo
--kv-unified -kvu
--no-kv-unified -no-kvu
--direct-io -dio
--fit -fit
--reasoning -rea
--seed -s
--temp --temperature
--timeout -to
--json-schema-file -jf
--verbose -v
--verbosity -lv
--hf-token -hft
--hf-repo -hf -hfr
--tensor-parallel-size -tp --tp --tp-size
--pipeline-parallel-size -pp --pp-size
--data-parallel-size -dp --dp --dp-size
--quantization -q
--api-server-count -asc
--decode-context-parallel-size -dcp --dcp-size
--prefill-context-parallel-size -pcp
--data-parallel-rank -dpn
--data-parallel-start-rank -dpr
--data-parallel-size-local -dpl
--data-parallel-address -dpa
--data-parallel-rpc-port -dpp
--data-parallel-backend -dpb
--data-parallel-hybrid-lb -dph
--data-parallel-external-lb -dpe
--data-parallel-multi-port-external-lb -dpm
--enable-expert-parallel -ep
--gpu-memory-utilization --device-memory-utilization
--speculative-config -sc
--diffusion-config -dc
--compilation-config -cc
--attention-config -ac
--dist-init-addr --nccl-init-addr
--attn-dp-size --attention-data-parallel-size
--attn-cp-size --attention-context-parallel-size
--moe-dp-size --moe-data-parallel-size
--ep-size --ep --expert-parallel-size
--cuda-graph-prefill-max-context --context-bucket
--enable-aiter-allreduce-fusion --enable-rocm-allreduce-fusion
--enable-hierarchical-cache --enable-hicache
--hisparse-config --hierarchical-sparse-attention-extra-config
--speculative-draft-model-path --speculative-draft-model
)";

// In both lists: llama-server and Ollama's runner, then vLLM, SGLang and TensorRT-LLM.
constexpr std::string_view tuning_flags = R"(
threads threads-batch threads-http ctx-size n-predict batch-size ubatch-size parallel keep
flash-attn cache-type-k cache-type-v cache-ram cache-reuse kv-cache-type n-gpu-layers split-mode
tensor-split main-gpu device override-tensor n-cpu-moe numa poll prio fit fit-target fit-ctx seed
temp top-k top-p min-p repeat-penalty repeat-last-n presence-penalty frequency-penalty rope-scaling
rope-scale rope-freq-base rope-freq-scale yarn-orig-ctx reasoning reasoning-format reasoning-budget
spec-type spec-draft-ngl spec-draft-n-max spec-draft-n-min spec-draft-p-min draft-max draft-min
ctx-checkpoints image-min-tokens image-max-tokens pooling timeout samplers sampler-seq typical
top-nsigma xtc-probability xtc-threshold dry-multiplier dry-base dry-allowed-length dynatemp-range
dynatemp-exp mirostat mirostat-lr mirostat-ent yarn-ext-factor yarn-attn-factor yarn-beta-fast
yarn-beta-slow typical-p top-n-sigma dry-penalty-last-n adaptive-target adaptive-decay logit-bias
embd-normalize override-kv defrag-thold swa-checkpoints slot-prompt-similarity sleep-idle-seconds
checkpoint-every-n-tokens

tensor-parallel-size pipeline-parallel-size data-parallel-size max-model-len max-num-seqs
max-num-batched-tokens gpu-memory-utilization dtype kv-cache-dtype quantization block-size
swap-space cpu-offload-gb load-format tokenizer-mode tool-call-parser reasoning-parser
distributed-executor-backend attention-backend num-speculative-tokens max-logprobs max-loras
override-generation-config default-chat-template-kwargs chat-template-content-format hf-overrides
speculative-config spec-method spec-tokens compilation-config attention-config logprobs-mode nnodes
structured-outputs-config kv-cache-memory-bytes num-gpu-blocks-override limit-mm-per-prompt
scheduling-policy long-prefill-token-threshold api-server-count model-impl numa-bind

context-length mem-fraction-static max-running-requests max-total-tokens chunked-prefill-size
max-prefill-tokens schedule-policy sampling-backend grammar-backend page-size cuda-graph-max-bs
random-seed speculative-algorithm speculative-num-steps speculative-eagle-topk
speculative-num-draft-tokens ep-size sampling-defaults preferred-sampling-params
json-model-override-args schedule-conservativeness stream-interval

backend max-batch-size max-num-tokens max-seq-len max-beam-width free-gpu-memory-fraction
kv-cache-free-gpu-memory-fraction
)";

// Each may also be written with "no-" in front.
constexpr std::string_view tuning_switches = R"(
mlock mmap direct-io repack cpu-moe cont-batching kv-offload kv-unified swa-full context-shift
cache-prompt jinja warmup mmproj-offload ignore-eos backend-sampling embeddings no-host
special prefill-assistant skip-chat-parsing escape spm-infill embedding rerank reranking
cache-idle-slots op-offload lora-init-without-apply ollama-engine multiuser-cache

enforce-eager enable-prefix-caching enable-chunked-prefill enable-auto-tool-choice enable-lora
enable-expert-parallel async-scheduling trust-remote-code disable-custom-all-reduce

disable-radix-cache disable-cuda-graph enable-torch-compile enable-dp-attention enable-mixed-chunk
disable-overlap-schedule allow-auto-truncate enable-deterministic-inference sleep-on-idle
allow-credentials
)";

constexpr std::string_view tuning_variables = R"(
CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_MODULE_LOADING CUDA_LAUNCH_BLOCKING NVIDIA_TF32_OVERRIDE
OMP_NUM_THREADS OMP_PROC_BIND OMP_PLACES OMP_WAIT_POLICY MKL_NUM_THREADS OPENBLAS_NUM_THREADS
GGML_CUDA_ENABLE_UNIFIED_MEMORY GGML_CUDA_DISABLE_GRAPHS GGML_CUDA_NO_PINNED LLAMA_ARG_N_PARALLEL
LLAMA_ARG_BATCH LLAMA_ARG_UBATCH VLLM_ATTENTION_BACKEND VLLM_USE_V1 VLLM_USE_FLASHINFER_SAMPLER
VLLM_WORKER_MULTIPROC_METHOD NCCL_P2P_DISABLE NCCL_IB_DISABLE PYTORCH_CUDA_ALLOC_CONF
OLLAMA_CONTEXT_LENGTH OLLAMA_FLASH_ATTENTION OLLAMA_KEEP_ALIVE OLLAMA_KV_CACHE_TYPE
OLLAMA_MAX_LOADED_MODELS OLLAMA_MAX_QUEUE OLLAMA_NUM_PARALLEL
VLLM_USE_RUST_FRONTEND VLLM_CPU_KVCACHE_SPACE VLLM_CPU_OMP_THREADS_BIND SGLANG_AUTO_NUMA_BIND
)";

constexpr std::string_view model_flags = R"(
model mmproj lora spec-draft-model model-vocoder control-vector tokenizer tokenizer-path
speculative-model speculative-draft-model-path spec-model speculative-config.model
speculative-config.speculative-model speculative-config.speculative-model-dir uno-lora-path
kt-weight-path
)";

constexpr std::string_view input_flags = R"(
chat-template chat-template-file grammar-file json-schema-file models-preset config
chat-template-kwargs grammar json-schema reverse-prompt reasoning-budget-message
generation-config extra-llm-api-options tool-parser-plugin ld-preload reasoning-parser-plugin
completion-template hf-config-path quantization-param-path modelopt-checkpoint-restore-path
mm-encoder-fp8-scale-path speculative-token-map speculative-adaptive-config deepep-config
speculative-dspark-sps-table-path speculative-dspark-confidence-sts-path dllm-algorithm-config
speculative-ngram-external-corpus-path lmcache-config-file flexkv-config-file decrypted-config-file
decrypted-draft-config-file
)";

constexpr std::string_view list_flags = R"(
api-key served-model-name lora-modules lora-paths lora-target-modules logits-processors
ignore-patterns allowed-media-domains allowed-local-media-paths cudagraph-capture-sizes
cuda-graph-bs cuda-graph-bs-decode cuda-graph-bs-prefill numa-node numa-bind-nodes numa-bind-cpus
gc-threshold log-requests-target uvicorn-access-log-exclude-prefixes bucket-time-to-first-token
tokenizer-metrics-allowed-custom-labels bucket-inter-token-latency bucket-e2e-request-latency
prompt-tokens-buckets generation-tokens-buckets flashinfer-autotune-skip-ops encoder-urls
encoder-register-urls custom-weight-loader prefill-delayer-forward-passes-buckets
prefill-delayer-wait-seconds-buckets debug-tensor-dump-layers return-aux-hidden-state-layer-ids
sleep-preserve-parameter-names kv-cache-dtype-skip-layers cpu-offload-params offload-params
collect-detailed-traces lora-scaled control-vector-scaled control-vector-layer-range spec-replace
)";

constexpr std::string_view incidental_switches =
    "verbose offline metrics enable-metrics slots webui ui reuse-port disable-log-requests "
    "disable-log-stats";

// "--ctx-size" and "$LLAMA_ARG_CTX_SIZE" both give "ctx-size".
std::string bare_name(std::string_view name) {
  constexpr std::string_view llama_flag_variable = "$LLAMA_ARG_";
  name.remove_prefix(name.starts_with(llama_flag_variable)
                         ? llama_flag_variable.size()
                         : std::min(name.find_first_not_of("-$"), name.size()));
  std::string bare = boost::to_lower_copy(std::string(name));
  std::ranges::replace(bare, '_', '-');
  return bare;
}

bool is_listed_switch(const std::string& bare, std::string_view list) {
  return is_listed(bare, list) || (bare.starts_with("no-") && is_listed(bare.substr(3), list));
}

// Its name ends like a place, but it leads to a file that shapes answers.
bool is_input_variable(const std::string& name) {
  static const RE2 input(R"(\$(VLLM|SGLANG)_.*(CONFIG|REDIRECT|PACK|APP)_(PATH|DIR))");
  return RE2::FullMatch(name, input) && !contains(name, "LOGGING");
}

// As VLLM_DISABLE_COMPILE_CACHE=1 is. A fused kernel may have "log" in its name, too.
bool only_looks_incidental(const std::string& bare, std::string_view value) {
  static const RE2 on_or_off("(?i)[01yn]|true|false|yes|no|on|off");
  static const RE2 name(".*-(cache|path)|.*-opt-use-.*");
  return RE2::FullMatch(bare, name) && RE2::FullMatch(value, on_or_off);
}

bool is_incidental(const std::string& name, const std::string& bare) {
  static const RE2 flag(
      "(.*-)?(host|hostname|port|listen|bind|addr|address|socket|uds|alias|verbosity)"
      "|(.*-)?(log|logs|logging|logfile|pid|pidfile|ssl|tls)(-.*)?"
      "|(.*-)?(cache|state|status|ready|tmp|temp|download|save|output|run)-(dir|path|folder|file)"
      "|state|served-model-name|api-prefix|api-key-file|root-path");
  // Libraries and models count by content, wherever they were found. Kubernetes adds a family of
  // SERVICE_PORT_* variables for each service.
  static const RE2 variable(".*-(home|path|root|dir|models|cache|ip|debug)|.*-port-.*");
  return RE2::FullMatch(bare, flag) || is_listed_switch(bare, incidental_switches) ||
         (name.starts_with('$') && RE2::FullMatch(bare, variable));
}

// Takes a name in lower case with dashes: "api-key" is one, "max-tokens" and "eos-token" are not.
bool names_a_secret(std::string name) {
  std::ranges::replace(name, '.', '-');
  static const RE2 secret(
      "(.*-)?(keys?|apikeys?|token|auth)"
      "|(.*-)?(secrets?|password|passwd|passphrase|credentials?|authorization)(-.*)?");
  static const RE2 vocabulary_token("(.*-)?(bos|eos|pad|unk|stop|start|end|first|per)-token");
  return RE2::FullMatch(name, secret) && !RE2::FullMatch(name, vocabulary_token);
}

}  // namespace

SettingKind kind_of_setting(const std::string& name, std::string_view value) {
  const std::string bare = bare_name(name);
  if (is_listed(bare, tuning_flags) || is_listed_switch(bare, tuning_switches) ||
      (name.starts_with('$') && is_listed(name.substr(1), tuning_variables))) {
    return SettingKind::tuning;
  }
  if (is_listed(bare, model_flags)) {
    return SettingKind::model;
  }
  if (is_listed(bare, input_flags) || is_input_variable(name)) {
    return SettingKind::input;
  }
  if (names_a_secret(bare)) {
    return SettingKind::secret;
  }
  return is_incidental(name, bare) && !only_looks_incidental(bare, value) ? SettingKind::incidental
                                                                          : SettingKind::other;
}

std::string canonical_flag(std::string flag, std::string_view value) {
  std::ranges::replace(flag, '_', '-');
  // vLLM takes one member of a JSON value as `-sc.model`.
  if (const std::size_t dot = flag.find('.'); dot != std::string::npos) {
    return canonical_flag(flag.substr(0, dot), value) + flag.substr(dot);
  }
  // Other programs use these letters too: `-c server.yaml` is no context size.
  if (is_listed(flag, "-b -c -n -s -t") && !parse_integer<long long>(value)) {
    return flag;
  }
  for (const std::string& line : words_of(flag_aliases, "\n")) {
    if (is_listed(flag, line)) {
      return words_of(line).front();
    }
  }
  return flag;
}

bool is_switch(const std::string& flag) {
  const std::string bare = bare_name(flag);
  return is_listed_switch(bare, tuning_switches) || is_listed_switch(bare, incidental_switches);
}

bool takes_list(const std::string& flag) {
  return flag.starts_with("--") && is_listed(flag.substr(2), list_flags);
}

bool embeds_models(const std::string& flag) {
  return is_listed(flag, "--lora-modules --lora-paths --default-mm-loras --speculative-config");
}

bool is_relevant_variable(std::string_view name) {
  static const RE2 relevant(
      "(CUDA|CUBLAS|CUDNN|NCCL|HIP|ROCR|HSA|GGML|LLAMA|OLLAMA|VLLM|SGLANG|SGL|TRTLLM|TLLM|TORCH"
      "|PYTORCH|TRITON|FLASHINFER|OMP|GOMP|KMP|MKL|OPENBLAS|MALLOC)_.*"
      "|LD_PRELOAD|GLIBC_TUNABLES|NVIDIA_TF32_OVERRIDE");
  return RE2::FullMatch(std::string(name), relevant);
}

bool is_plain_value(const std::string& value) {
  static const RE2 plain(R"([\w.,:;+= -]{0,64})");
  static const RE2 identifying(R"((GPU|MIG)-|\d+\.\d+\.\d+\.\d+|[[:alpha:]]\.[[:alpha:]])");
  return RE2::FullMatch(value, plain) && !RE2::PartialMatch(value, identifying);
}

std::string mask_embedded_secrets(std::string text) {
  // Each pattern's first group is kept, and the rest of its match is masked.
  static const RE2 url_credentials(R"((://)[^/\s@]+@)");
  static const RE2 after_a_name(
      R"((?i)(\b(?:bearer|basic)\s+|(?:api[-_]?key|(?:access|auth|hf|api)[-_]?token|secret|password)"
      R"(|[?&](?:key|token|sig|signature))["']?[\s:=]+["']?)[^\s"'&,}]+)");
  static const RE2 by_its_prefix(R"(\b(sk-|hf_|ghp_|nvapi-)[\w-]{20,})");
  const std::string masked = "\\1" + std::string(secret_mask);
  RE2::GlobalReplace(&text, url_credentials, masked + "@");
  RE2::GlobalReplace(&text, after_a_name, masked);
  RE2::GlobalReplace(&text, by_its_prefix, masked);
  return text;
}

}  // namespace qualify::host
