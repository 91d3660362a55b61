// A step's `file` of requests, for every kind that takes the user's own prompts. The plan holds the
// file's bytes anyway, so a row is kept as a view of them, and is parsed again when it is asked.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "field_names.hpp"
#include "rows.hpp"

namespace qualify::steps {

// It throws RowError for a row that is unfit.
using UseRow = std::function<void(const Row&, const RowRequest&)>;

// With fields_key(), the three keys that such a kind has.
campaign::Key prompt_file_key(std::string help);
campaign::Key attachments_key();

class PromptFile {
 public:
  // For StepKind::inspect_file. Only a new run comes here, so `check` may grow stricter without
  // shutting out a stored bundle.
  static campaign::FileReport inspect(const campaign::Value& settings,
                                      const campaign::Inputs& inputs, const OwnFields& own,
                                      const UseRow& check);

  // Nothing for a step with no `file`. Throws VerifyError for a file that would not have passed
  // inspection. `inputs` must outlive it.
  static std::optional<PromptFile> open(const campaign::Value& settings,
                                        const campaign::Inputs& inputs, const OwnFields& own = {},
                                        const UseRow& see = {});

  std::size_t size() const { return entries_.size(); }
  // The row's own id, or else "line/N". It is unique, and holds no '#'.
  const std::string& id(std::size_t index) const { return entries_[index].id; }
  // With each local image or video as a data URL. `read_own` takes the kind's fields from the row.
  protocol::ChatRequest request(std::size_t index, const UseRow& read_own = {}) const;
  // A guess at the mean length of a prompt.
  std::int64_t typical_tokens() const;

 private:
  struct Entry {
    std::string id;
    std::string_view text;
  };

  PromptFile(const campaign::Value& settings, const campaign::Inputs& inputs, const OwnFields& own,
             const UseRow& use);
  void note_parts(const RowRequest& request, std::size_t line);

  std::unique_ptr<RowSource> source_;
  std::vector<Entry> entries_;
  std::int64_t prompt_bytes_ = 0;
  campaign::FileReport report_;
  std::map<std::string, std::size_t> attachment_numbers_;  // by the name that the rows use
  std::vector<std::string_view> attachment_bytes_;
};

// StepKind::inspect_file for a kind with no fields of its own.
campaign::FileReport inspect_prompts(const campaign::Value& settings,
                                     const campaign::Inputs& inputs);

// Puts the text before all else in the first message.
void begin_with(protocol::ChatRequest& request, const std::string& text);

}  // namespace qualify::steps
