#include "qualify/top_p/shrink.hpp"

#include <algorithm>
#include <cmath>

namespace qualify::top_p {
namespace {

// A failure that needs nearly every token would otherwise take a run for each of them.
constexpr std::uint32_t most_pieces = 64;

// From `first` up to, but not including, `last`.
struct Piece {
  std::uint32_t first;
  std::uint32_t last;
};

Problem without_rows(const Problem& problem, Piece rows) {
  Problem rest = problem;
  const std::ptrdiff_t vocabulary = problem.logits.shape.vocabulary;
  std::vector<float>& values = rest.logits.values;
  values.erase(values.begin() + rows.first * vocabulary, values.begin() + rows.last * vocabulary);
  rest.p.erase(rest.p.begin() + rows.first, rest.p.begin() + rows.last);
  rest.logits.shape.batch -= rows.last - rows.first;
  return rest;
}

Problem without_tokens(const Problem& problem, Piece tokens) {
  Problem rest{{problem.logits.shape}, problem.p, problem.padding};
  rest.logits.shape.vocabulary -= tokens.last - tokens.first;
  std::vector<float>& values = rest.logits.values;
  for (std::uint32_t index = 0; index < problem.logits.shape.batch; ++index) {
    const std::span<const float> row = problem.logits.row(index);
    values.insert(values.end(), row.begin(), row.begin() + tokens.first);
    values.insert(values.end(), row.begin() + tokens.last, row.end());
  }
  return rest;
}

class Shrinker {
 public:
  Shrinker(Problem failing, const std::function<bool(const Problem&)>& fails,
           const std::function<bool()>& may_go_on)
      : smallest_(std::move(failing)), fails_(fails), may_go_on_(may_go_on) {}

  void isolate(std::uint32_t row) {
    const Shape shape = smallest_.logits.shape;
    const std::span<const float> values = smallest_.logits.row(row);
    if (shape.batch > 1) {
      Logits alone{{shape.vocabulary, 1}, {values.begin(), values.end()}};
      adopt({std::move(alone), {smallest_.p[row]}, smallest_.padding});
    }
  }

  // Tries dropping each half, then each quarter, and so on.
  void cut(std::uint32_t Shape::*axis, Problem (*without)(const Problem&, Piece)) {
    const auto length = [&] { return smallest_.logits.shape.*axis; };
    for (std::uint32_t size = (length() + 1) / 2; length() / size <= most_pieces;
         size = (size + 1) / 2) {
      for (std::uint32_t first = 0; first < length() && size < length() && may_go_on_();) {
        if (!adopt(without(smallest_, {first, std::min(first + size, length())}))) {
          first += size;
        }
      }
      if (size == 1) {
        return;
      }
    }
  }

  void drop_padding() {
    if (smallest_.padding > 0) {
      adopt({smallest_.logits, smallest_.p});
    }
  }

  void round_logits() {
    for (const double steps : {1.0, 8.0, 256.0}) {
      Problem rounded = smallest_;
      for (float& logit : rounded.logits.values) {
        logit = static_cast<float>(std::round(logit * steps) / steps);
      }
      if (adopt(std::move(rounded))) {
        return;
      }
    }
  }

  Problem take() { return std::move(smallest_); }

 private:
  bool adopt(Problem smaller) {
    if (!may_go_on_() || !fails_(smaller)) {
      return false;
    }
    smallest_ = std::move(smaller);
    return true;
  }

  Problem smallest_;
  const std::function<bool(const Problem&)>& fails_;
  const std::function<bool()>& may_go_on_;
};

}  // namespace

Problem shrink(Problem failing, std::uint32_t row, const std::function<bool(const Problem&)>& fails,
               const std::function<bool()>& may_go_on) {
  Shrinker shrinker(std::move(failing), fails, may_go_on);
  shrinker.isolate(row);
  shrinker.cut(&Shape::batch, without_rows);
  shrinker.drop_padding();
  shrinker.cut(&Shape::vocabulary, without_tokens);
  shrinker.round_logits();
  return shrinker.take();
}

}  // namespace qualify::top_p
