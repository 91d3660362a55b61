#pragma once

#include <stdexcept>

namespace qualify {

// The evidence was changed, or never fitted together. The message names the file.
class VerifyError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Something that the user named cannot be used as it is: a key, a folder that is no bundle, a
// bundle from a later version. It says nothing against any evidence.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace qualify
