#include "qualify/protocol/startup_log.hpp"

#include <re2/re2.h>

#include <string>

#include "strings.hpp"

namespace qualify::protocol {
namespace {

struct FailureSign {
  StartupFailure failure;
  std::string_view name;
  std::string_view description;
  LazyRE2 pattern;
};

// Logs are not always UTF-8, so every pattern here matches bytes.
const FailureSign failure_signs[] = {
    {StartupFailure::device_reservation,
     "device_reservation",
     "the device has less free memory than the server reserves",
     {"less than desired GPU memory utilization|memory capacity is unbalanced", RE2::Latin1}},
    {StartupFailure::weights_do_not_fit,
     "weights_do_not_fit",
     "the weights do not fit in memory",
     {"Failed to load model - not enough GPU memory|error loading model: unable to allocate"
      R"(|requires more system memory|could not be created: Model\s*$)",
      RE2::Latin1}},
    {StartupFailure::kv_does_not_fit,
     "kv_does_not_fit",
     "the KV cache or the work buffers do not fit beside the weights",
     {"KV cache is needed, which is larger than|available memory for the cache blocks"
      "|larger than the maximum number of tokens that can be stored in KV cache"
      R"(|Not enough memory\. Please try to increase|leave no GPU memory for the KV cache)"
      "|failed to allocate buffer for (?:kv|rs) cache"
      "|failed to allocate compute|could not be created: (?:Initial )?KV [Cc]ache",
      RE2::Latin1}},
    {StartupFailure::out_of_memory,
     "out_of_memory",
     "the server ran out of memory",
     {"(?i)out of memory|OutOfMemoryError|std::bad_alloc", RE2::Latin1}},
    {StartupFailure::port_taken,
     "port_taken",
     "the port is taken",
     {"(?i)address already in use|couldn't bind HTTP server socket", RE2::Latin1}},
    {StartupFailure::bad_flag,
     "bad_flag",
     "the server refused its command line",
     {"error: (?:unrecognized arguments|invalid argument:|unknown argument|argument -)"
      "|error while handling argument|Error: (?:unknown (?:shorthand )?flag|No such option)"
      "|Error: --enable-[a-z-]+ requires --"
      "|Value ?[Ee]rror[:,] (?:Warning: )?User-specified (?:max_model_len|context_length) .* is "
      "greater than",
      RE2::Latin1}},
    {StartupFailure::model_unreadable,
     "model_unreadable",
     "the model is missing or damaged",
     {"error loading model|failed to open GGUF file|Invalid repository ID or local directory"
      "|SafetensorError|(?:OSError|Value error,).*(?:Repo id must|is not a local folder and"
      "|does not appear to have a file named|couldn't find them in the cached files|gated repo)"
      "|Cannot find any model weights",
      RE2::Latin1}},
};

// "Out of memory" does not tell the stage, so a later line that does takes its place. The errors
// that merely follow from it do not.
void take_failure(std::string_view line, bool loading_weights,
                  std::optional<StartupFailure>& failure) {
  // vLLM gives advice in every start, and llama.cpp falls back on memory that is not pinned.
  static const RE2 harmless("If you are running out of memory|of pinned memory: ", RE2::Latin1);
  if ((failure && failure != StartupFailure::out_of_memory) || RE2::PartialMatch(line, harmless)) {
    return;
  }
  for (const FailureSign& sign : failure_signs) {
    if ((!failure || sign.failure < StartupFailure::out_of_memory) &&
        RE2::PartialMatch(line, *sign.pattern)) {
      const bool in_weights = loading_weights && sign.failure == StartupFailure::out_of_memory;
      failure = in_weights ? StartupFailure::weights_do_not_fit : sign.failure;
      return;
    }
  }
}

// llama.cpp gives one line for each buffer. It may load twice, first to see what would fit.
class BufferSizes {
 public:
  void take(std::string_view line) {
    static const RE2 buffer(R"((\S+)\s+(model|KV) buffer size =\s*(\d{1,9}\.?\d{0,9}) MiB)",
                            RE2::Latin1);
    std::string device;
    std::string use;
    double mib = 0;
    if (!RE2::PartialMatch(line, buffer, &device, &use, &mib)) {
      return;
    }
    if (use == "KV") {
      kv_mib_ = kv_mib_.value_or(0) + mib;
      return;
    }
    if (kv_mib_) {
      *this = {};
    }
    std::optional<double>& sum =
        device.starts_with("CPU") || device.ends_with("_Host") ? host_mib_ : device_mib_;
    sum = sum.value_or(0) + mib;
  }

  void add_to(StartupFacts& facts) const {
    if (host_mib_ || device_mib_) {
      facts.weights_mib = host_mib_.value_or(0) + device_mib_.value_or(0);
    }
    if (device_mib_) {
      facts.offloaded_mib = host_mib_.value_or(0);
    }
    if (kv_mib_) {
      facts.kv_mib = kv_mib_;
    }
  }

 private:
  std::optional<double> host_mib_;
  std::optional<double> device_mib_;
  std::optional<double> kv_mib_;
};

void take_gib(std::string_view line, const LazyRE2& pattern, std::optional<double>& mib) {
  if (double gib = 0; RE2::PartialMatch(line, *pattern, &gib) && gib < 1e9) {
    mib = gib * 1024;
  }
}

// The last figure counts, because an earlier one is an estimate or another rank's.
void take_sizes(std::string_view line, StartupFacts& facts) {
  static const LazyRE2 weights{
      R"((?:Model loading took |Load weight end.*mem usage=)([\d.]+) ?Gi?B)", RE2::Latin1};
  static const LazyRE2 kv{R"((?:Available KV cache memory: |KV size: )([\d.]+) Gi?B)", RE2::Latin1};
  static const LazyRE2 paged_kv{R"(([\d.]+) GiB for max tokens in paged KV cache)", RE2::Latin1};
  static const LazyRE2 offloaded{R"(Total CPU offloaded parameters: ([\d.]+))", RE2::Latin1};
  static const RE2 halves(R"(K size: (\d{1,9}\.?\d*) GB, V size: (\d{1,9}\.?\d*) GB)", RE2::Latin1);
  static const RE2 tokens(R"((?:KV cache size: |KV Cache is allocated.*#tokens: )"
                          R"(|max_total_num_tokens=|in paged KV cache \()(\d[\d,]{0,14}))",
                          RE2::Latin1);
  static const RE2 layers(R"(offloaded (\d{1,9})/(\d{1,9}) layers to GPU)", RE2::Latin1);

  take_gib(line, weights, facts.weights_mib);
  take_gib(line, kv, facts.kv_mib);
  take_gib(line, paged_kv, facts.kv_mib);
  take_gib(line, offloaded, facts.offloaded_mib);
  if (double keys = 0, values = 0; RE2::PartialMatch(line, halves, &keys, &values)) {
    facts.kv_mib = (keys + values) * 1024;
  }
  if (std::string digits; RE2::PartialMatch(line, tokens, &digits)) {
    std::erase(digits, ',');
    facts.kv_tokens = std::stoll(digits);
  }
  if (std::int64_t on_gpu = 0, total = 0; RE2::PartialMatch(line, layers, &on_gpu, &total)) {
    facts.gpu_layers = on_gpu;
    facts.total_layers = total;
  }
}

const FailureSign& sign_of(StartupFailure failure) {
  return *std::ranges::find(failure_signs, failure, &FailureSign::failure);
}

}  // namespace

std::string_view name_of(StartupFailure failure) {
  return sign_of(failure).name;
}

std::string_view describe(StartupFailure failure) {
  return sign_of(failure).description;
}

StartupFacts read_startup_log(std::string_view log) {
  StartupFacts facts;
  BufferSizes buffers;
  bool loading_weights = false;
  while (!log.empty()) {
    const std::string_view line = take_text_line(log);
    loading_weights = contains(line, "Load weight begin") ||
                      (loading_weights && !contains(line, "Load weight end"));
    take_failure(line, loading_weights, facts.failure);
    take_sizes(line, facts);
    buffers.take(line);
  }
  buffers.add_to(facts);
  return facts;
}

}  // namespace qualify::protocol
