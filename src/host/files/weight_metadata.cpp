// What weight files say of themselves. Only their headers are read.
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "identity/survey.hpp"
#include "process/procfs.hpp"

namespace qualify::host {
namespace {

struct WeightFile {
  std::set<std::string> formats;  // in lower case
  bool whole = false;             // it is long enough for every tensor that it lists
  std::uint64_t shards = 1;       // that its header says its model has
  std::string shape;
};

std::string shape_text(std::uint64_t layers, std::uint64_t width) {
  return layers == 0 || width == 0 ? "" : fmt::format("{} layers of width {}", layers, width);
}

// By the value of general.file_type.
const std::map<std::uint64_t, const char*>& gguf_file_types() {
  static const std::map<std::uint64_t, const char*> names = {
      {0, "f32"},      {1, "f16"},      {2, "q4_0"},       {3, "q4_1"},    {7, "q8_0"},
      {8, "q5_0"},     {9, "q5_1"},     {10, "q2_k"},      {11, "q3_k_s"}, {12, "q3_k_m"},
      {13, "q3_k_l"},  {14, "q4_k_s"},  {15, "q4_k_m"},    {16, "q5_k_s"}, {17, "q5_k_m"},
      {18, "q6_k"},    {19, "iq2_xxs"}, {20, "iq2_xs"},    {21, "q2_k_s"}, {22, "iq3_xs"},
      {23, "iq3_xxs"}, {24, "iq1_s"},   {25, "iq4_nl"},    {26, "iq3_s"},  {27, "iq3_m"},
      {28, "iq2_s"},   {29, "iq2_m"},   {30, "iq4_xs"},    {31, "iq1_m"},  {32, "bf16"},
      {36, "tq1_0"},   {37, "tq2_0"},   {38, "mxfp4_moe"}, {39, "nvfp4"},  {40, "q1_0"},
      {41, "q2_0"}};
  return names;
}

// By a tensor's type: the values in one block, and its bytes.
const std::map<std::uint64_t, std::pair<int, int>>& gguf_blocks() {
  static const std::map<std::uint64_t, std::pair<int, int>> blocks = {
      {0, {1, 4}},      {1, {1, 2}},      {2, {32, 18}},    {3, {32, 20}},    {6, {32, 22}},
      {7, {32, 24}},    {8, {32, 34}},    {9, {32, 40}},    {10, {256, 84}},  {11, {256, 110}},
      {12, {256, 144}}, {13, {256, 176}}, {14, {256, 210}}, {15, {256, 292}}, {16, {256, 66}},
      {17, {256, 74}},  {18, {256, 98}},  {19, {256, 50}},  {20, {32, 18}},   {21, {256, 110}},
      {22, {256, 82}},  {23, {256, 136}}, {24, {1, 1}},     {25, {1, 2}},     {26, {1, 4}},
      {27, {1, 8}},     {28, {1, 8}},     {29, {256, 56}},  {30, {1, 2}},     {34, {256, 54}},
      {35, {256, 66}},  {39, {32, 17}},   {40, {64, 36}},   {41, {128, 18}},  {42, {64, 18}}};
  return blocks;
}

// Throws a std::exception at anything that it cannot follow, the end of the file included.
class GgufReader {
 public:
  explicit GgufReader(const fs::path& path)
      : file_(path, std::ios::binary), size_(fs::file_size(path)) {
    file_.exceptions(std::ios::failbit | std::ios::badbit);
  }

  void read(WeightFile& weights) {
    skip(8);  // the magic and the version
    const std::uint64_t tensors = number(8);
    std::map<std::string, std::uint64_t> numbers = {{"general.alignment", 32}};
    for (std::uint64_t left = number(8); left > 0; --left) {
      const std::string key = text();
      if (const auto found = value(number(4), true)) {
        numbers[key] = *found;
      }
    }
    if (const auto type = numbers.find("general.file_type");
        type != numbers.end() && gguf_file_types().contains(type->second)) {
      weights.formats.insert(gguf_file_types().at(type->second));
    }
    weights.shards = std::max(weights.shards, numbers["split.count"]);
    // These keys begin with the name of the architecture.
    const auto of_architecture = [&](std::string_view name) -> std::uint64_t {
      const auto found = std::ranges::find_if(numbers, [&](const auto& one) {
        return one.first.substr(one.first.find('.') + 1) == name;
      });
      return found == numbers.end() ? 0 : found->second;
    };
    weights.shape = shape_text(of_architecture("block_count"), of_architecture("embedding_length"));

    double data_bytes = 0;  // a double, so that no size in the file can overflow it
    for (std::uint64_t left = tensors; left > 0; --left) {
      data_bytes = std::max(data_bytes, end_of_tensor());
    }
    const std::uint64_t alignment = std::max<std::uint64_t>(1, numbers["general.alignment"]);
    const auto header = static_cast<std::uint64_t>(file_.tellg());
    const std::uint64_t padding = tensors == 0 ? 0 : (alignment - header % alignment) % alignment;
    weights.whole =
        static_cast<double>(header + padding) + data_bytes <= static_cast<double>(size_);
  }

 private:
  std::uint64_t number(int bytes) {
    std::uint64_t result = 0;
    file_.read(reinterpret_cast<char*>(&result), bytes);
    return result;
  }

  void skip(std::uint64_t bytes) {
    file_.ignore(static_cast<std::streamsize>(std::min(bytes, size_)));
  }

  std::string text() {
    constexpr std::uint64_t longest_key = 65535;
    std::string result(std::min(number(8), longest_key), '\0');
    file_.read(result.data(), std::ssize(result));
    return result;
  }

  // Passes over a value, and returns it if it is a number.
  std::optional<std::uint64_t> value(std::uint64_t type, bool may_be_array) {
    constexpr std::uint64_t string_type = 8;
    constexpr std::uint64_t array_type = 9;
    static const std::map<std::uint64_t, int> widths = {
        {0, 1}, {1, 1}, {2, 2}, {3, 2}, {4, 4}, {5, 4}, {6, 4}, {7, 1}, {10, 8}, {11, 8}, {12, 8}};
    if (type == string_type) {
      skip(number(8));
    } else if (type == array_type && may_be_array) {
      const std::uint64_t item_type = number(4);
      for (std::uint64_t left = number(8); left > 0; --left) {
        value(item_type, false);
      }
    } else {
      return number(widths.at(type));
    }
    return std::nullopt;
  }

  double end_of_tensor() {
    text();
    double values = 1;
    for (std::uint64_t left = number(4); left > 0; --left) {
      values *= static_cast<double>(number(8));
    }
    const auto [block_values, block_bytes] = gguf_blocks().at(number(4));
    return static_cast<double>(number(8)) + values / block_values * block_bytes;
  }

  std::ifstream file_;
  std::uint64_t size_;
};

constexpr std::size_t prefix_bytes = 8;

// The names go into a public file, so anything but a short word is left out.
void add_format(std::string name, WeightFile& weights) {
  constexpr std::size_t longest = 32;
  boost::to_lower(name);
  if (!name.empty() && name.size() <= longest &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos) {
    weights.formats.insert(name);
  }
}

Json read_config(const fs::path& file) {
  static const RE2 only_python_reads(R"(-?\bInfinity\b|\bNaN\b)");
  std::string text = read_or_empty(file);
  RE2::GlobalReplace(&text, only_python_reads, "null");
  return Json::parse(text, nullptr, false);
}

std::string shape_in(const Json& config) {
  const Json& text_model = config.contains("text_config") ? config.at("text_config") : config;
  const auto number = [&](const char* key) -> std::uint64_t {
    return text_model.contains(key) && text_model.at(key).is_number_unsigned()
               ? text_model.at(key).get<std::uint64_t>()
               : 0;
  };
  return shape_text(number("num_hidden_layers"), number("hidden_size"));
}

// Quantised tensors are stored as plain integers, so the scheme's name is in the files beside them.
void add_quantisation(const fs::path& folder, WeightFile& weights) {
  for (const auto& [file, key] : {std::pair("config.json", "quantization_config"),
                                  {"hf_quant_config.json", "quantization"}}) {
    const Json config = read_config(folder / file);
    for (const char* field : {"quant_method", "quant_algo", "format"}) {
      if (config.contains(key) && config.at(key).contains(field) &&
          config.at(key).at(field).is_string()) {
        add_format(config.at(key).at(field), weights);
      }
    }
  }
}

void read_safetensors(const UsedFile& used, std::ifstream& file, std::uint64_t header_bytes,
                      WeightFile& weights) {
  std::string text(header_bytes, '\0');
  file.read(text.data(), std::ssize(text));
  const Json header = parse_json(text);
  weights.formats.insert("safetensors");
  std::map<std::string, std::uint64_t> bytes_by_type;
  std::uint64_t data_bytes = 0;
  for (const Json& tensor : header) {
    if (tensor.contains("data_offsets")) {
      const auto [begin, end] =
          tensor.at("data_offsets").get<std::pair<std::uint64_t, std::uint64_t>>();
      bytes_by_type[tensor.at("dtype")] += end - begin;
      data_bytes = std::max(data_bytes, end);
    }
  }
  if (!bytes_by_type.empty()) {
    const auto size_of = [](const auto& entry) { return entry.second; };
    add_format(std::ranges::max_element(bytes_by_type, {}, size_of)->first, weights);
  }
  add_quantisation(used.source.parent_path(), weights);
  weights.shape = shape_in(read_config(used.source.parent_path() / "config.json"));
  weights.whole = data_bytes <= used.identity.bytes - prefix_bytes - header_bytes;
}

// Nothing for a file of another kind, such as a tokenizer.
std::optional<WeightFile> read_weight_file(const UsedFile& used) {
  constexpr std::uint64_t longest_header = 100'000'000;
  std::ifstream file(used.source, std::ios::binary);
  std::string prefix(prefix_bytes, '\0');
  file.read(prefix.data(), prefix_bytes);
  std::uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, prefix.data(), prefix_bytes);

  WeightFile weights;
  try {
    if (prefix.starts_with("GGUF")) {
      weights.formats.insert("gguf");
      GgufReader(used.source).read(weights);
    } else if (file.peek() == '{' && header_bytes <= longest_header) {
      read_safetensors(used, file, header_bytes, weights);
    } else if (used.path.extension() != ".gguf" && used.path.extension() != ".safetensors") {
      return std::nullopt;
    }
  } catch (const std::exception&) {
    weights.whole = false;
  }
  return weights;
}

}  // namespace

// The largest model gives the format, since a projector or a draft model beside it may have
// another. Only the first shard of a GGUF names its type, so all of that model's shards count.
bundle::WeightFormat weight_format(const Survey& survey) {
  struct Model {
    std::set<std::string> formats;
    std::set<std::string> shards;  // by digest
    std::uint64_t shards_wanted = 1;
    std::uint64_t bytes = 0;
    std::string shape;
  };
  std::map<std::string, Model> models;
  bool complete = true;
  for (const UsedFile& used : survey.files) {
    const auto weights = used.role == FileRole::weights ? read_weight_file(used) : std::nullopt;
    if (!weights) {
      continue;
    }
    static const RE2 numbered(R"((.*)-\d+-of-(\d{1,9})\.\w+)");
    std::string name = used.path.string();
    std::uint64_t shards = 1;
    RE2::FullMatch(used.path.native(), numbered, &name, &shards);
    Model& model = models[name];
    model.formats.insert(weights->formats.begin(), weights->formats.end());
    model.shards.insert(used.identity.sha256);
    model.shards_wanted = std::max({model.shards_wanted, shards, weights->shards});
    model.shape = std::max(model.shape, weights->shape);
    model.bytes += used.identity.bytes;
    complete = complete && weights->whole;
  }
  if (models.empty()) {
    return {};
  }
  const Model& largest = std::ranges::max_element(models, {}, [](const auto& entry) {
                           return entry.second.bytes;
                         })->second;
  return {{largest.formats.begin(), largest.formats.end()},
          largest.shape,
          complete && largest.shards.size() >= largest.shards_wanted};
}

}  // namespace qualify::host
