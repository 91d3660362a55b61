#include "pictures.hpp"

#include <array>

#include "qualify/base/digest.hpp"

namespace qualify::steps {
namespace {

constexpr int canvas_side = 336;  // a whole number of patches of 14, 16 or 28 pixels

struct Ink {
  const char* name;
  std::array<unsigned char, 3> rgb;
};

constexpr Ink black_ink{"black", {0, 0, 0}};

struct Spot {
  int x;
  int y;
};

class Canvas {
 public:
  void square(Spot corner, int side, const Ink& ink) {
    for (int y = 0; y < side; ++y) {
      line({corner.x, corner.y + y}, side, ink);
    }
  }

  void disc(Spot centre, int radius, const Ink& ink) {
    for (int y = -radius; y <= radius; ++y) {
      int half = radius;
      while (half * half + y * y > radius * radius) {
        --half;
      }
      line({centre.x - half, centre.y + y}, 2 * half + 1, ink);
    }
  }

  Picture picture(std::string shows) const {
    const std::string png = encode_png(canvas_side, canvas_side, pixels_);
    return {{protocol::Part::Kind::image, "data:image/png;base64," + to_base64(png)},
            std::move(shows)};
  }

 private:
  void line(Spot start, int length, const Ink& ink) {
    for (int x = start.x; x < start.x + length; ++x) {
      const int offset = 3 * (start.y * canvas_side + x);
      std::copy(ink.rgb.begin(), ink.rgb.end(), pixels_.begin() + offset);
    }
  }

  std::string pixels_ = std::string(std::size_t{3} * canvas_side * canvas_side, '\xff');
};

// Seven rows of five dots, with the leftmost in the highest bit.
void draw_digit(Canvas& canvas, Spot corner, int dot, char digit) {
  constexpr std::array<std::array<int, 7>, 9> one_to_nine = {{{4, 12, 4, 4, 4, 4, 14},
                                                              {14, 17, 1, 2, 4, 8, 31},
                                                              {14, 17, 1, 6, 1, 17, 14},
                                                              {2, 6, 10, 18, 31, 2, 2},
                                                              {31, 16, 30, 1, 1, 17, 14},
                                                              {14, 16, 16, 30, 17, 17, 14},
                                                              {31, 1, 2, 4, 8, 8, 8},
                                                              {14, 17, 17, 14, 17, 17, 14},
                                                              {14, 17, 17, 15, 1, 1, 14}}};
  for (int row = 0; row < 7; ++row) {
    for (int column = 0; column < 5; ++column) {
      if ((one_to_nine.at(digit - '1').at(row) >> (4 - column) & 1) != 0) {
        // The dots overlap, so that diagonal strokes join up.
        canvas.square({corner.x + column * dot, corner.y + row * dot}, dot * 4 / 3, black_ink);
      }
    }
  }
}

}  // namespace

std::vector<Picture> colour_pictures(Random& random, std::size_t count) {
  constexpr std::array inks = {Ink{"red", {230, 0, 0}}, Ink{"green", {0, 160, 0}},
                               Ink{"blue", {0, 0, 230}}, Ink{"yellow", {255, 235, 0}}};
  std::vector<Picture> pictures;
  for (const Ink& ink : random.pick_several(inks, count)) {
    Canvas canvas;
    canvas.square({48, 48}, 240, ink);
    pictures.push_back(canvas.picture(ink.name));
  }
  return pictures;
}

std::vector<Picture> count_pictures(Random& random, std::size_t count) {
  constexpr std::array spots = {Spot{88, 88}, Spot{248, 88}, Spot{88, 248}, Spot{248, 248}};
  std::vector<Picture> pictures;
  for (const int discs : random.pick_several(std::array{1, 2, 3, 4}, count)) {
    Canvas canvas;
    for (const Spot& spot : random.pick_several(spots, discs)) {
      canvas.disc(spot, 48, black_ink);
    }
    pictures.push_back(canvas.picture(std::to_string(discs)));
  }
  return pictures;
}

std::vector<Picture> position_pictures(Random& random, std::size_t count) {
  struct Place {
    const char* name;
    Spot corner;
  };
  constexpr std::array places = {Place{"left", {12, 128}}, Place{"right", {244, 128}},
                                 Place{"top", {128, 12}}, Place{"bottom", {128, 244}}};
  std::vector<Picture> pictures;
  for (const Place& place : random.pick_several(places, count)) {
    Canvas canvas;
    canvas.square(place.corner, 80, black_ink);
    pictures.push_back(canvas.picture(place.name));
  }
  return pictures;
}

std::vector<Picture> digit_pictures(Random& random, std::size_t count) {
  constexpr std::string_view digits = "123456789";
  constexpr int dot = 12;
  std::vector<Picture> pictures;
  for (const char first : random.pick_several(digits, count)) {
    const std::string number = {first, random.pick(digits)};
    Canvas canvas;
    draw_digit(canvas, {96, 124}, dot, number[0]);
    draw_digit(canvas, {180, 124}, dot, number[1]);
    pictures.push_back(canvas.picture(number));
  }
  return pictures;
}

}  // namespace qualify::steps
