#include "qualify/top_p/npy.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

namespace qualify::top_p {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view npy_magic = "\x93NUMPY";
// The parts of a record's type, with the spaces taken out. A length follows the first two.
constexpr std::string_view record_start = "[('p','<f4'),('logits','<f4',(";
constexpr std::string_view record_middle = ",)),('padding','<f4',(";
constexpr std::string_view record_end = ",))]";

struct NpyParts {
  std::string header;  // a Python dict, with the spaces taken out
  std::string_view data;
};

void require_npy(bool holds, const char* problem = "has a damaged header") {
  if (!holds) {
    throw NpyError(problem);
  }
}

NpyParts split_npy(std::string_view bytes) {
  require_npy(!bytes.starts_with("PK"), "is an archive, such as .npz or .pt, not one .npy array");
  require_npy(bytes.starts_with(npy_magic) && bytes.size() >= 12, "is not a .npy file");
  const char version = bytes[npy_magic.size()];
  require_npy(version >= 1 && version <= 3, "is in an unknown version of the .npy format");
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[npy_magic.size() + 2], length_bytes);
  bytes.remove_prefix(npy_magic.size() + 2 + length_bytes);
  require_npy(length <= bytes.size());

  NpyParts parts{std::string(bytes.substr(0, length)), bytes.substr(length)};
  std::erase(parts.header, ' ');
  std::replace(parts.header.begin(), parts.header.end(), '"', '\'');
  return parts;
}

// The header from the key's value on.
std::string_view header_value(std::string_view header, const std::string& key) {
  const std::size_t at = header.find('\'' + key + "':");
  require_npy(at != std::string_view::npos);
  return header.substr(at + key.size() + 3);
}

bool take_text(std::string_view& text, std::string_view expected) {
  const bool found = text.starts_with(expected);
  text.remove_prefix(found ? expected.size() : 0);
  return found;
}

std::uint32_t take_length(std::string_view& text) {
  std::uint32_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  require_npy(error == std::errc{});
  text.remove_prefix(end - text.data());
  return length;
}

std::vector<std::uint32_t> read_axes(std::string_view text) {
  require_npy(take_text(text, "("));
  std::vector<std::uint32_t> axes;
  while (!take_text(text, ")")) {
    axes.push_back(take_length(text));
    take_text(text, ",");
  }
  require_npy(!axes.empty(), "holds a single number, not rows of logits");
  return axes;
}

// Every axis but the last counts rows.
Shape shape_of_axes(const std::vector<std::uint32_t>& axes) {
  std::uint64_t batch = 1;
  for (std::size_t axis = 0; axis + 1 < axes.size(); ++axis) {
    batch *= axes[axis];
    require_npy(batch <= UINT32_MAX, "has too many rows");
  }
  require_npy(batch > 0 && axes.back() > 0, "holds no logits");
  require_npy(axes.back() <= max_vocabulary, "has rows of more than 2^24 logits");
  return {axes.back(), static_cast<std::uint32_t>(batch)};
}

void require_rows(std::string_view data, std::size_t rows, std::size_t row_bytes) {
  require_npy(data.size() / row_bytes >= rows, "is cut short");
  require_npy(data.size() == rows * row_bytes, "has bytes after its array");
}

float from_float16(std::uint64_t bits) {
  const auto exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<float>(bits & 1023);
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) {
    size = fraction == 0 ? INFINITY : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits >> 15) == 0 ? size : -size;
}

float read_element(std::string_view bytes, bool big_endian) {
  std::array<char, 8> ordered{};
  std::copy(bytes.begin(), bytes.end(), ordered.begin());
  if (big_endian) {
    std::reverse(ordered.begin(), ordered.begin() + bytes.size());
  }
  const auto bits = std::bit_cast<std::uint64_t>(ordered);
  if (bytes.size() == sizeof(double)) {
    return static_cast<float>(std::bit_cast<double>(bits));
  }
  return bytes.size() == sizeof(float) ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                       : from_float16(bits);
}

Logits read_array(const NpyParts& parts, std::string_view type,
                  const std::vector<std::uint32_t>& axes) {
  const bool big_endian = take_text(type, "'>");
  require_npy((big_endian || take_text(type, "'<")) &&
                  (type.starts_with("f2'") || type.starts_with("f4'") || type.starts_with("f8'")),
              "does not hold float16, float32 or float64");
  const std::size_t width = type[1] - '0';
  const bool by_column = header_value(parts.header, "fortran_order").starts_with("True");
  require_npy(!by_column || axes.size() <= 2, "has more than two axes in Fortran order");
  const Shape shape = shape_of_axes(axes);
  require_rows(parts.data, shape.batch, shape.vocabulary * width);

  Logits logits{shape, std::vector<float>(shape.size())};
  if (width == sizeof(float) && !big_endian && !by_column) {
    std::memcpy(logits.values.data(), parts.data.data(), parts.data.size());
    return logits;
  }
  for (std::size_t at = 0; at < shape.size(); ++at) {
    const std::size_t from =
        by_column ? at % shape.vocabulary * shape.batch + at / shape.vocabulary : at;
    logits.values[at] = read_element(parts.data.substr(from * width, width), big_endian);
  }
  return logits;
}

Problem read_records(std::string_view data, std::string_view type,
                     std::vector<std::uint32_t> axes) {
  constexpr const char* other_fields = "has records other than float32 p, logits and padding";
  require_npy(take_text(type, record_start), other_fields);
  axes.push_back(take_length(type));
  require_npy(axes.size() == 2 && take_text(type, record_middle), other_fields);
  Problem problem{.logits = {shape_of_axes(axes)}, .padding = take_length(type)};
  require_npy(take_text(type, record_end), other_fields);
  const Shape shape = problem.logits.shape;
  const std::size_t record_bytes = (1 + problem.row_stride()) * sizeof(float);
  require_rows(data, shape.batch, record_bytes);

  problem.p.resize(shape.batch);
  problem.logits.values.resize(shape.size());
  for (std::size_t row = 0; row < shape.batch; ++row) {
    const char* record = &data[row * record_bytes];
    std::memcpy(&problem.p[row], record, sizeof(float));
    std::memcpy(&problem.logits.values[row * shape.vocabulary], record + sizeof(float),
                shape.vocabulary * sizeof(float));
  }
  return problem;
}

std::string npy_header(const std::string& type, const std::string& axes) {
  constexpr std::size_t alignment = 64;
  constexpr std::size_t preamble = npy_magic.size() + 4;
  std::string header = "{'descr': " + type + ", 'fortran_order': False, 'shape': (" + axes + "), }";
  header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ') += '\n';
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(header.size() & 255),
                                                  static_cast<char>(header.size() >> 8)};
  return std::string(npy_magic).append(version_and_length.data(), 4) + header;
}

void append_floats(std::string& bytes, std::span<const float> values) {
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace

Problem problem_from_npy(std::string_view bytes, float p) {
  const NpyParts parts = split_npy(bytes);
  const std::string_view type = header_value(parts.header, "descr");
  const std::vector<std::uint32_t> axes = read_axes(header_value(parts.header, "shape"));
  if (type.starts_with('[')) {
    return read_records(parts.data, type, axes);
  }
  Problem problem{read_array(parts, type, axes)};
  problem.p.assign(problem.logits.shape.batch, p);
  return problem;
}

std::string to_npy(std::span<const float> values) {
  std::string bytes = npy_header("'<f4'", std::to_string(values.size()) + ',');
  append_floats(bytes, values);
  return bytes;
}

std::string to_npy(const Logits& logits) {
  std::string bytes = npy_header(
      "'<f4'", std::to_string(logits.shape.batch) + ", " + std::to_string(logits.shape.vocabulary));
  append_floats(bytes, logits.values);
  return bytes;
}

std::string to_npy(const Problem& problem) {
  const Shape shape = problem.logits.shape;
  const std::string type = std::string(record_start) + std::to_string(shape.vocabulary) +
                           std::string(record_middle) + std::to_string(problem.padding) +
                           std::string(record_end);
  std::string bytes = npy_header(type, std::to_string(shape.batch) + ',');
  for (std::size_t row = 0; row < shape.batch; ++row) {
    append_floats(bytes, std::span(problem.p).subspan(row, 1));
    append_floats(bytes, problem.logits.row(row));
    bytes.append(problem.padding * sizeof(float), '\0');
  }
  return bytes;
}

}  // namespace qualify::top_p
