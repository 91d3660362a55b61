#include "weight_metadata.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "process/procfs.hpp"

namespace qualify::host {
namespace {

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

// Quantised tensors are stored as plain integers, so the scheme's name is in the files beside them.
void add_quantisation(const fs::path& folder, WeightFile& weights) {
  for (const auto& [file, key] : {std::pair("config.json", "quantization_config"),
                                  {"hf_quant_config.json", "quantization"}}) {
    static const RE2 only_python_reads(R"(-?\bInfinity\b|\bNaN\b)");
    std::string text = read_or_empty(folder / file);
    RE2::GlobalReplace(&text, only_python_reads, "null");
    const Json config = Json::parse(text, nullptr, false);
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
      read_gguf(used.source, weights);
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
          complete && largest.shards.size() >= largest.shards_wanted};
}

}  // namespace qualify::host
