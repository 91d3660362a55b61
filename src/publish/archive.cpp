#include "archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include <memory>
#include <set>

#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/report/decision.hpp"

namespace qualify::publish {

std::optional<std::string> archive_stem(const fs::path& file) {
  const std::string name = file.filename().string();
  for (const std::string_view ending : {".tar.gz", ".tgz", ".tar.xz", ".tar", ".zip"}) {
    if (name.ends_with(ending) && name.size() > ending.size()) {
      return name.substr(0, name.size() - ending.size());
    }
  }
  return std::nullopt;
}

void write_archive(const fs::path& folder, const fs::path& file) {
  constexpr time_t first_zip_day = 315'619'200;  // 2 January 1980
  const File out(file, O_WRONLY | O_CREAT | O_EXCL);
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const auto check = [&](la_ssize_t status) {
    if (status < ARCHIVE_OK && status != ARCHIVE_WARN) {
      const char* cause = archive_error_string(writer.get());
      throw std::runtime_error(fmt::format("cannot write {}: {}", file.filename().string(),
                                           cause != nullptr ? cause : "unknown cause"));
    }
  };
  check(archive_write_set_format_filter_by_ext(writer.get(), file.c_str()));
  check(archive_write_open_fd(writer.get(), out.descriptor()));
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (fs::is_directory(path)) {
      continue;
    }
    const std::string bytes = read_file(path);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), path.lexically_relative(folder.parent_path()).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_mtime(entry.get(), first_zip_day, 0);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    check(archive_write_header(writer.get(), entry.get()));
    check(archive_write_data(writer.get(), bytes.data(), bytes.size()));
  }
  check(archive_write_close(writer.get()));
  out.sync();
}

namespace {

constexpr std::string_view instructions = R"md(# How to verify this

`bundle/` is the signed evidence of one run of qualify {version}. Its decision is `{verdict}`.
`report.html` shows it, but nobody signed that page or this one. `bundle/ledger.json` lists what was
left out, with its digests.{withheld}

First get the signer's public key from a place that you trust, and save it as `signer.pub`.
`bundle/key.pub` came with the evidence, so it shows nothing about who signed. Its id is
`{signer}`.

## With qualify

This checks every file, grades the stored replies again, and decides. It needs no network or GPU.

```sh
qualify gate bundle --trust signer.pub
qualify report bundle --trust signer.pub -o my-report.html
```

`gate` exits 0 for `promote`, 1 for `do_not_promote`, and 3 if the evidence does not verify.

## With jq, OpenSSL and sha256sum

This shows that the signer sealed these very files. It does not check the decision.

```sh
set -e
seal=bundle/{seal}
jq -r .payload $seal | base64 -d > statement.json
jq -r '.signatures[0].sig' $seal | base64 -d > signature
printf 'DSSEv1 28 application/vnd.in-toto+json %d ' $(wc -c < statement.json) |
  cat - statement.json > signed
openssl pkeyutl -verify -pubin -inkey signer.pub -rawin -in signed -sigfile signature
jq -r --slurpfile ledger bundle/ledger.json '.subject[]
  | select(.annotations.withholdable and IN(.name; $ledger[0].withheld[].name) | not)
  | "\(.digest.sha256)  bundle/\(.name)"' statement.json | sha256sum --check --quiet
```

`SHA256SUMS` only guards against damage on the way. Whoever holds the key can fabricate a whole run.
)md";

std::string checksums(const fs::path& folder) {
  std::string lines;
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (fs::is_regular_file(path)) {
      lines += fmt::format("{}  {}\n", sha256(read_file(path)),
                           path.lexically_relative(folder).string());
    }
  }
  return lines;
}

}  // namespace

void add_reader_files(const fs::path& folder, const decide::StoredRun& copy,
                      const decide::Decision& decision, const decide::Options& options) {
  const char* withheld = decision.not_regraded.empty()
                             ? ""
                             : " Some steps cannot be graded again from this copy: `gate` "
                               "lists\nthem as not regraded.";
  write_file(folder / "report.html", report::run_page(copy, options));
  write_file(
      folder / "VERIFY.md",
      fmt::format(instructions, fmt::arg("version", visible(copy.bundle.version(), 20)),
                  fmt::arg("verdict", decision.verdict()), fmt::arg("withheld", withheld),
                  fmt::arg("signer", decision.signer), fmt::arg("seal", copy.bundle.seal_name())));
  write_file(folder / "SHA256SUMS", checksums(folder));
}

}  // namespace qualify::publish
