#include "qualify/runner/places.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace qualify::runner {
namespace {

fs::path user_folder(const char* variable, const char* under_home) {
  if (const char* given = std::getenv(variable); given != nullptr && *given == '/') {
    return fs::path(given) / "qualify";
  }
  const char* home = std::getenv("HOME");
  const passwd* account = home == nullptr ? ::getpwuid(::getuid()) : nullptr;
  home = account == nullptr ? home : account->pw_dir;
  return fs::absolute(home == nullptr ? "." : home) / under_home / "qualify";
}

}  // namespace

fs::path default_key_file() {
  return user_folder("XDG_CONFIG_HOME", ".config") / "key.pem";
}

fs::path digest_cache_file() {
  return user_folder("XDG_CACHE_HOME", ".cache") / "digests.json";
}

fs::path state_folder() {
  return user_folder("XDG_STATE_HOME", ".local/state");
}

}  // namespace qualify::runner
