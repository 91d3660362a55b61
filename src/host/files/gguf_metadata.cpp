#include <fstream>
#include <map>

#include "weight_metadata.hpp"

namespace qualify::host {
namespace {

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

}  // namespace

void read_gguf(const fs::path& source, WeightFile& weights) {
  weights.formats.insert("gguf");
  GgufReader(source).read(weights);
}

}  // namespace qualify::host
