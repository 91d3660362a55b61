#include "qualify/bundle/bundle.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "folder.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/json.hpp"
#include "qualify/bundle/journal.hpp"
#include "qualify/bundle/segments.hpp"
#include "qualify/bundle/version.hpp"

namespace qualify::bundle {
namespace {

constexpr std::size_t max_named_problems = 20;

// Runs `work`, and blames the named file for any fault in the evidence that it meets.
void blaming(const std::string& name, const std::function<void()>& work) {
  const auto blame = [&](const std::exception& error) {
    throw VerifyError("{}: {}", name, error.what());
  };
  try {
    work();
  } catch (const VerifyError& error) {
    blame(error);
  } catch (const JsonError& error) {
    blame(error);
  } catch (const Json::exception& error) {
    blame(error);
  }
}

// Its name is chosen by whoever adds it, and is shown in messages.
bool is_attestation(const std::string& name) {
  return name.starts_with(layout::attestations_folder) && !is_desktop_litter(name) &&
         std::ranges::all_of(name, [](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("/._-", c);
         });
}

}  // namespace

Bundle::Bundle(fs::path folder) : folder_(std::move(folder)) {
  if (!is_bundle(folder_)) {
    refuse_as_no_bundle(folder_);
  }
  names_ = list_bundle(folder_);
  const std::string pem = read_unchecked(layout::public_key);
  try {
    signer_ = PublicKey::from_pem(pem);
  } catch (const InputError& error) {
    throw VerifyError("{}: {}", layout::public_key, error.what());
  }
  check_plan();
  check_attestation_limits();
  check_last_seal();
}

std::string Bundle::read_unchecked(const std::string& name) const {
  // Only a name that the listing found can be opened, so none can lead out of the bundle.
  if (!names_.contains(name)) {
    throw VerifyError("{}: is missing", name);
  }
  if (fs::file_size(folder_ / name) > layout::max_file_bytes) {
    throw VerifyError("{}: is larger than {} bytes", name, layout::max_file_bytes);
  }
  return read_file(folder_ / name, layout::max_file_bytes);
}

Json Bundle::read_statement(const std::string& name, std::string_view type,
                            Subjects& subjects) const {
  const std::string envelope = read_unchecked(name);
  Json predicate;
  blaming(name, [&] {
    predicate = open_statement(envelope, type, *signer_, subjects);
    // No later signature covers the last seal, so its own spelling is held to account here.
    if (pretty_json(parse_json(envelope)) != envelope) {
      throw VerifyError("was changed after it was signed");
    }
  });
  return predicate;
}

void Bundle::check_plan() {
  Subjects subjects;
  const Json predicate = read_statement(layout::plan_signature, layout::plan_predicate, subjects);
  blaming(layout::plan_signature, [&] {
    version_ = predicate.at("version");
    format_ = predicate.at("format");
  });
  if (format_ > bundle_format) {
    needs_version(version_, fmt::format("it is in format {}", format_));
  }
  plan_ = {layout::plan, subjects[layout::plan].sha256};
  read(plan_);
}

void Bundle::check_last_seal() {
  int number = 0;
  while (names_.contains(layout::seal(number + 1))) {
    ++number;
  }
  if (number == 0) {
    return;
  }
  const std::string& name = seal_name_ = layout::seal(number);
  const Json predicate = read_statement(name, layout::seal_predicate, sealed_);
  blaming(name, [&] {
    if (predicate.at("number") != number) {
      throw VerifyError("was signed under another number");
    }
    finally_sealed_ = predicate.at("final");
  });
  check_sealed_files();
  seal_sha256_ = sha256(read_unchecked(name));
}

void Bundle::check_attestation_limits() const {
  std::size_t count = 0;
  for (const std::string& name : names_) {
    if (!is_attestation(name)) {
      continue;
    }
    if (++count > layout::max_attestations) {
      throw VerifyError("{}: holds more than {} files", layout::attestations_folder,
                        layout::max_attestations);
    }
    if (fs::file_size(folder_ / name) > layout::max_attestation_bytes) {
      throw VerifyError("{}: is larger than {} bytes", name, layout::max_attestation_bytes);
    }
  }
}

// Nobody signs a ledger, so it may say only what the seal and the files themselves bear out.
std::set<std::string> Bundle::withheld_by_ledger() const {
  if (!names_.contains(layout::ledger)) {
    return {};
  }
  const std::string text = read_unchecked(layout::ledger);
  std::set<std::string> withheld;
  blaming(layout::ledger, [&] {
    const Json fields = parse_json(text);
    for (const Json& entry : fields.at("withheld")) {
      withheld.insert(entry.at("name").get<std::string>());
    }
    Subjects unsealed{{seal_name_, describe_file(folder_, seal_name_)}};
    for (const Json& entry : fields.at("manifest")) {
      if (const std::string name = entry.at("name"); is_attestation(name)) {
        const std::string bytes = read_unchecked(name);
        unsealed[name] = {sha256(bytes), bytes.size()};
      }
    }
    if (text != ledger_text(sealed_, withheld, unsealed)) {
      throw VerifyError("does not describe this bundle");
    }
  });
  return withheld;
}

void Bundle::check_sealed_files() const {
  const std::set<std::string> declared = withheld_by_ledger();
  std::vector<std::string> problems;
  for (const auto& [name, subject] : sealed_) {
    if (!names_.contains(name)) {
      // Without the ledger's word, a public file that is gone was lost and not withheld.
      if (!subject.withholdable ||
          !(name.starts_with(layout::private_folder) || declared.contains(name))) {
        problems.push_back(name + ": is missing");
      }
    } else if (fs::file_size(folder_ / name) != subject.bytes ||
               describe_file(folder_, name).sha256 != subject.sha256) {
      problems.push_back(name + ": was changed after it was sealed");
    }
  }
  for (const std::string& name : names_) {
    if (name != seal_name_ && name != layout::ledger && !is_attestation(name) &&
        !sealed_.contains(name) && !is_desktop_litter(name)) {
      problems.push_back(name + ": was added after the bundle was sealed");
    }
  }
  if (problems.size() > max_named_problems) {
    const std::size_t more = problems.size() - max_named_problems;
    problems.resize(max_named_problems);
    problems.push_back(fmt::format("and {} more", more));
  }
  if (!problems.empty()) {
    throw VerifyError(joined(problems, "\n"));
  }
}

std::optional<FileReference> Bundle::sealed_file(const std::string& name) const {
  const auto found = sealed_.find(name);
  if (found == sealed_.end() || !names_.contains(name)) {
    return std::nullopt;
  }
  return FileReference{name, found->second.sha256};
}

std::vector<FileReference> Bundle::sealed_files_in(const std::string& folder) const {
  const std::string prefix = folder + '/';
  std::vector<FileReference> files;
  for (auto one = sealed_.lower_bound(prefix);
       one != sealed_.end() && one->first.starts_with(prefix); ++one) {
    files.push_back({one->first, one->second.sha256});
  }
  return files;
}

bool Bundle::withheld(const std::string& name) const {
  return (sealed_.contains(name) || name.starts_with(layout::private_folder)) &&
         !names_.contains(name);
}

std::vector<AttestationFile> Bundle::attestations() const {
  std::vector<AttestationFile> files;
  for (const std::string& name : names_) {
    if (is_attestation(name)) {
      files.push_back({name, read_file(folder_ / name, layout::max_attestation_bytes)});
    }
  }
  for (const auto& [name, bytes] : elsewhere_) {
    files.push_back({name, bytes});
  }
  std::ranges::sort(files, {}, &AttestationFile::name);
  return files;
}

void Bundle::add_attestations_from(const fs::path& copies) {
  for (const std::string& name : list_bundle(copies)) {
    if (is_attestation(name) && !names_.contains(name) && !name.ends_with(partial_suffix) &&
        elsewhere_.size() < layout::max_attestations) {
      elsewhere_[name] = read_file(copies / name, layout::max_attestation_bytes);
    }
  }
}

std::string Bundle::read(const FileReference& file) const {
  std::string bytes = read_unchecked(file.name);
  if (sha256(bytes) != file.sha256) {
    throw VerifyError("{}: was changed after it was recorded", file.name);
  }
  return bytes;
}

void Bundle::use_json(const FileReference& file,
                      const std::function<void(const Json&)>& use) const {
  const std::string text = read(file);
  blaming(file.name, [&] { use(parse_json(text)); });
}

void Bundle::use_records(const std::function<void(const Record&)>& use) const {
  blaming(layout::journal, [&] {
    if (!names_.contains(layout::journal)) {
      throw VerifyError("is missing");
    }
    std::ifstream text(folder_ / layout::journal);
    const std::string digest = read_journal(text, plan_.sha256, use);
    if (const auto sealed = sealed_file(layout::journal); sealed && sealed->sha256 != digest) {
      throw VerifyError("was changed after it was sealed");
    }
  });
}

void Bundle::use_lines(const FileReference& segment,
                       const std::function<void(const Json&)>& use) const {
  std::string bytes = read(segment);
  blaming(segment.name,
          [&] { for_each_json_line(segment_text(segment.name, std::move(bytes)), use); });
}

void Bundle::use_observations(const Receipt& receipt,
                              const std::function<void(const Json&)>& use) const {
  std::uint64_t count = 0;
  for (const FileReference& segment : receipt.segments) {
    use_lines(segment, [&](const Json& line) {
      ++count;
      use(line);
    });
  }
  if (count != receipt.observation_count) {
    throw VerifyError("{}: counts {} observations, and its segments hold {}",
                      layout::receipt(receipt.step, receipt.profile), receipt.observation_count,
                      count);
  }
}

std::string ledger_text(const Subjects& sealed, const std::set<std::string>& withheld,
                        const Subjects& unsealed) {
  Subjects files = sealed;
  files.insert(unsealed.begin(), unsealed.end());
  Json ledger = {{"withheld", Json::array()}, {"manifest", Json::array()}};
  for (const auto& [name, file] : files) {
    ledger[withheld.contains(name) ? "withheld" : "manifest"].push_back(
        {{"name", name}, {"sha256", file.sha256}, {"bytes", file.bytes}});
  }
  return pretty_json(ledger);
}

}  // namespace qualify::bundle
