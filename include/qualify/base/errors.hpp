#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace qualify {

// Takes a message, or a pattern and its values as fmt::format does.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  template <typename First, typename... Rest>
  Error(fmt::format_string<First, Rest...> pattern, First&& first, Rest&&... rest)
      : Error(fmt::format(pattern, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

// The evidence was changed, or never fitted together. The message names the file.
class VerifyError : public Error {
 public:
  using Error::Error;
};

// Something that the user named cannot be used as it is: a key, a folder that is no bundle, a
// bundle from a later version. It says nothing against any evidence.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace qualify
