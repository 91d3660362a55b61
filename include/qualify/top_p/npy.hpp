// NumPy's .npy files: the user's logits, an outside kernel's files, and reproducers.
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

// what() is a clause that follows the file's name, and quotes nothing from the file.
class NpyError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads an array of float16, float32 or float64 whose last axis is the vocabulary, and gives every
// row `p`; or else the records that to_npy(Problem) writes. Throws NpyError. Safe on any input.
Problem problem_from_npy(std::string_view bytes, float p);

// All are float32: of shape (size,), of shape (batch, vocabulary), and one record a row with the
// fields "p", "logits" and "padding".
std::string to_npy(std::span<const float> values);
std::string to_npy(const Logits& logits);
std::string to_npy(const Problem& problem);

}  // namespace qualify::top_p
