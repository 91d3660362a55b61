// A task that takes several turns of tool calls. The tools act on a small store, and only its end
// state is graded, so any order of calls that gets there passes.
#include <map>

#include "engine/checklist.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::agentic {
namespace {

constexpr std::uint64_t most_turns = 12;

using Counts = std::map<std::string, std::int64_t>;

struct Store {
  Counts counts;
  std::string locked;  // the box that cannot be changed yet, if any

  // The tool's result. A wrong call gets an error, from which the model may recover.
  std::string perform(const protocol::ToolCall& call) {
    if (call.name == "list_boxes") {
      return fmt::format(R"({{"boxes": [{}]}})",
                         joined(mapped(keys_in(counts), json_string), ", "));
    }
    const auto box = counts.find(text_argument(call, "box").value_or(""));
    if (box == counts.end()) {
      return R"({"error": "There is no such box. list_boxes gives their names."})";
    }
    if (call.name == "unlock_box" && box->first == locked) {
      locked.clear();
    } else if (call.name == "set_count") {
      const std::optional<std::int64_t> count = count_argument(call, "count");
      if (!count) {
        return R"({"error": "The count must be an integer, 0 or more."})";
      }
      if (box->first == locked) {
        return R"({"error": "The box is locked. Call unlock_box, then call set_count again."})";
      }
      box->second = *count;
    }
    return fmt::format(R"({{"box": "{}", "count": {}}})", box->first, box->second);
  }
};

std::vector<protocol::Tool> store_tools() {
  return {{"list_boxes", "Gives the names of all boxes.", object_schema({})},
          {"get_count", "Gives the count of a box.", object_schema({{"box"}})},
          {"set_count", "Sets the count of a box.",
           object_schema({{"box"}, {"count", R"({"type":"integer"})"}})},
          {"unlock_box", "Unlocks a locked box.", object_schema({{"box"}})}};
}

std::string counts_text(const Counts& counts) {
  std::vector<std::string> entries;
  for (const auto& [name, count] : counts) {
    entries.push_back(fmt::format("{}={}", name, count));
  }
  return joined(entries, " ");
}

struct Job {
  explicit Job(Random& random) {
    constexpr std::array names = {"oak", "pine", "elm", "birch", "maple", "cedar"};
    for (const char* name : random.pick_several(names, 3)) {
      // Each in a range of its own, so that no task is done before it begins.
      store.counts[name] = 20 * std::ssize(boxes) + random.between(11, 29);
      boxes.emplace_back(name);
    }
    goal = store.counts;
  }

  std::vector<std::string> boxes;
  Store store;
  Counts goal;
  std::string order;
};

Task<> work_on(Probe& probe, Job job) {
  protocol::ChatRequest request = conversation(
      {job.order + " Use the tools, and never guess a count or a name. Say when you are done."});
  request.tools = store_tools();
  bool done = false;
  std::uint64_t turns = 0;
  for (; turns < most_turns && !done && probe.attempt.passed(); ++turns) {
    const Answer answer = co_await probe.ask(request);
    done = answer.reply.tool_calls.empty();
    if (done && turns == 0) {
      fail_with_difference(probe.attempt, "no_tool_call", "a tool call", answer.reply.content);
    }
    request.messages.push_back(answer.reply.as_message());
    for (const protocol::ToolCall& call : answer.reply.tool_calls) {
      request.messages.push_back(protocol::tool_result(call.id, job.store.perform(call)));
    }
  }
  probe.attempt.facts["turns"] = static_cast<std::int64_t>(turns);
  if (job.store.counts != job.goal) {
    fail_with_difference(probe.attempt, "wrong_end_state", counts_text(job.goal),
                         counts_text(job.store.counts));
  } else if (!done) {
    probe.attempt.fail("never_done", fmt::format("still calling tools after {} turns", turns));
  }
}

Job copy_job(Random& random) {
  Job job(random);
  job.order = fmt::format(R"(Read the count of box "{}", then set box "{}" to that count.)",
                          job.boxes[0], job.boxes[1]);
  job.goal[job.boxes[1]] = job.goal[job.boxes[0]];
  return job;
}

Task<> copy(Probe& probe) {
  return work_on(probe, copy_job(probe.random));
}

Task<> transfer(Probe& probe) {
  Job job(probe.random);
  const std::int64_t amount = probe.random.between(2, 9);
  job.order = fmt::format(
      R"(Lower the count of box "{1}" by {0}, and raise the count of box "{2}" by {0}. )"
      "Read both counts first.",
      amount, job.boxes[0], job.boxes[1]);
  job.goal[job.boxes[0]] -= amount;
  job.goal[job.boxes[1]] += amount;
  return work_on(probe, job);
}

Task<> discover(Probe& probe) {
  Job job(probe.random);
  const std::int64_t count = probe.random.between(2, 9);
  job.order = fmt::format("List the boxes, then set the count of every box to {}.", count);
  for (const std::string& box : job.boxes) {
    job.goal[box] = count;
  }
  return work_on(probe, job);
}

Task<> recover(Probe& probe) {
  Job job = copy_job(probe.random);
  job.order += " If a box is locked, unlock it.";
  job.store.locked = job.boxes[1];
  return work_on(probe, job);
}

}  // namespace

const Checks& checks() {
  static const Checks all = {{"copy", copy, most_turns},
                             {"transfer", transfer, most_turns},
                             {"discover", discover, most_turns},
                             {"recover", recover, most_turns}};
  return all;
}

Kind kind() {
  return checklist_kind<checks>("agentic",
                                "Tasks of several turns of tool calls, judged by their end state.");
}

}  // namespace qualify::steps::agentic
