#include <algorithm>
#include <bit>
#include <boost/crc.hpp>
#include <cstdint>

#include "pictures.hpp"

namespace qualify::steps {
namespace {

constexpr std::size_t pixel_bytes = 3;

// One final block of RFC 1951 with the fixed Huffman codes.
class DeflateBlock {
 public:
  DeflateBlock() { put_bits(0b011, 3); }

  void put_symbol(std::size_t symbol) {
    if (symbol < 144) {
      put_code(0x30 + symbol, 8);
    } else if (symbol < 256) {
      put_code(0x190 + symbol - 144, 9);
    } else if (symbol < 280) {
      put_code(symbol - 256, 7);
    } else {
      put_code(0xC0 + symbol - 280, 8);
    }
  }

  // Repeats the last pixel for 3 to 257 bytes.
  void put_run(std::size_t length) {
    const std::size_t excess = length - 3;
    const std::size_t extra_bits = std::max<std::size_t>(std::bit_width(excess), 3) - 3;
    put_symbol(257 + 4 * extra_bits + (excess >> extra_bits));
    put_bits(excess, extra_bits);
    put_code(pixel_bytes - 1, 5);
  }

  std::string finish() {
    put_symbol(256);
    return bytes_;
  }

 private:
  void put_bits(std::size_t value, std::size_t count) {
    for (std::size_t bit = 0; bit < count; ++bit, ++written_) {
      if (written_ % 8 == 0) {
        bytes_ += '\0';
      }
      bytes_.back() = static_cast<char>(bytes_.back() | (value >> bit & 1) << written_ % 8);
    }
  }

  // Huffman codes go in from their highest bit.
  void put_code(std::size_t code, std::size_t count) {
    while (count-- > 0) {
      put_bits(code >> count, 1);
    }
  }

  std::string bytes_;
  std::size_t written_ = 0;
};

std::string big_endian(std::size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::uint32_t adler32(std::string_view data) {
  constexpr std::uint64_t modulus = 65521;
  std::uint64_t low = 1;
  std::uint64_t high = 0;  // cannot overflow below 300 MB
  for (const unsigned char byte : data) {
    low += byte;
    high += low;
  }
  return static_cast<std::uint32_t>(high % modulus << 16 | low % modulus);
}

// Flat colours need no more than runs of one pixel.
std::string zlib_stream(std::string_view data) {
  constexpr std::size_t longest_run = 257;
  DeflateBlock block;
  for (std::size_t at = 0; at < data.size();) {
    std::size_t run = 0;
    while (at >= pixel_bytes && run < longest_run && at + run < data.size() &&
           data[at + run] == data[at + run - pixel_bytes]) {
      ++run;
    }
    if (run >= 3) {
      block.put_run(run);
      at += run;
    } else {
      block.put_symbol(static_cast<unsigned char>(data[at++]));
    }
  }
  return "\x78\x01" + block.finish() + big_endian(adler32(data));
}

std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string checked = type + data;
  boost::crc_32_type crc;
  crc.process_bytes(checked.data(), checked.size());
  return big_endian(data.size()) + checked + big_endian(crc.checksum());
}

}  // namespace

std::string encode_png(std::size_t width, std::size_t height, std::string_view pixels) {
  std::string rows;
  for (std::size_t row = 0; row < height; ++row) {
    rows += '\0';  // no filter
    rows += pixels.substr(row * width * pixel_bytes, width * pixel_bytes);
  }
  const std::string eight_bit_rgb = {8, 2, 0, 0, 0};
  return "\x89PNG\r\n\x1a\n" +
         png_chunk("IHDR", big_endian(width) + big_endian(height) + eight_bit_rgb) +
         png_chunk("IDAT", zlib_stream(rows)) + png_chunk("IEND", "");
}

}  // namespace qualify::steps
