#include <fcntl.h>

#include <csignal>

#include "fixture.hpp"

namespace qualify::host {
namespace {

using Processes = HostTest;

TEST_F(Processes, GetTheirArgumentsFolderAndEnvironmentVerbatim) {
  Command command = shell(R"(printf '%s|%s|%s' "$0" "$ADDED" "$PWD")");
  command.arguments.emplace_back("$(two words); *");
  command.environment["ADDED"] = "a=b";
  EXPECT_EQ(capture_command(command, {}).output, "$(two words); *|a=b|" + scratch.path().string());
}

TEST_F(Processes, AppendBothStreamsToTheLogAndReadNothing) {
  scratch.write("log", "before\n");
  EXPECT_EQ(run_command(shell("cat; echo out; echo error >&2; exit 3"), {}).describe(),
            "exited with status 3");
  EXPECT_EQ(read_file(path("log")), "before\nout\nerror\n");
}

TEST_F(Processes, InheritNoDescriptor) {
  const int leaky = ::open("/dev/null", O_RDONLY);
  EXPECT_EQ(capture_command(shell("ls /proc/$$/fd"), {}).output, "0\n1\n2\n");
  ::close(leaky);
}

TEST_F(Processes, InheritNoSignalHandling) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto on_pipe = std::signal(SIGPIPE, SIG_IGN);
  ASSERT_NE(std::signal(SIGCHLD, SIG_IGN), SIG_ERR);
  const CommandResult result = capture_command({{"grep", "^Sig[BI]", "/proc/self/status"}}, {});
  ASSERT_NE(std::signal(SIGPIPE, on_pipe), SIG_ERR);
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);
  EXPECT_TRUE(result.succeeded());
  // The C library keeps signals 32 and 33 to itself.
  EXPECT_THAT(result.output, testing::MatchesRegex("SigBlk:\t0+\nSigIgn:\t0+[01][08]0{7}\n"));
}

TEST_F(Processes, LeadTheirOwnSession) {
  const Child child({{"sleep", "60"}});
  EXPECT_EQ(::getsid(child.id().pid), child.id().pid);
}

TEST_F(Processes, ThatCannotStartSayWhy) {
  const auto start = [&](const Command& command) { return error_of([&] { Child{command}; }); };
  EXPECT_THAT(start({{"no-such-program"}}), HasSubstr("no-such-program, which is not on PATH"));
  EXPECT_THAT(start({{scratch.write("plain", "")}}), HasSubstr("plain: Permission denied"));
  EXPECT_THAT(start({{write_program("text", "echo\n")}}), HasSubstr("Exec format error"));
  EXPECT_THAT(start({{"true"}, path("absent")}), HasSubstr("absent: No such file"));
  EXPECT_THAT(start({}), HasSubstr("empty command"));
}

TEST_F(Processes, AreFoundFromTheCommandsOwnPathAndFolder) {
  const auto tool = write_program("bin/tool", "#!/bin/sh\n");
  scratch.write("first/tool", "not executable");
  EXPECT_EQ(find_executable({{"tool"}, scratch.path(), {{"PATH", "first:bin"}}}), tool);
  EXPECT_EQ(find_executable({{"bin/tool"}, scratch.path()}), tool);
  EXPECT_EQ(find_executable({{"tool"}, path("bin"), {{"PATH", "/absent"}}}), std::nullopt);
}

TEST_F(Processes, ReportTheSignalThatEndedThem) {
  Child child({{"sleep", "60"}});
  EXPECT_FALSE(child.poll());
  EXPECT_THAT(child.end(20s), IsEmpty());
  EXPECT_EQ(child.poll().value().describe(), "was ended by SIGTERM");
  EXPECT_EQ(child.poll().value().code, 128 + SIGTERM);
}

TEST_F(Processes, LeaveNoZombieThoughNobodyPolls) {
  const pid_t pid = DetachedProcess({{"true"}}).id().pid;
  EXPECT_TRUE(eventually([&] { return ::kill(pid, 0) != 0; }));
}

TEST_F(Processes, OutliveTheirObjectOnlyWhenDetached) {
  const ProcessId supervised = Child({{"sleep", "60"}}).id();
  const Command command{.arguments = {"sleep", "60"}, .tree_tag = new_tree_tag()};
  const ProcessId detached = DetachedProcess(command).id();
  EXPECT_FALSE(is_running(supervised));
  EXPECT_TRUE(is_running(detached));
  EXPECT_FALSE(is_running({detached.pid, detached.started + 1}));
  EXPECT_THAT(end_tree(command.tree_tag, 20s), IsEmpty());
  EXPECT_FALSE(is_running(detached));
}

TEST_F(Processes, RunReturnsWhileTheDaemonItLaunchedLivesOn) {
  Command command = shell("sleep 60 & echo started");
  command.tree_tag = new_tree_tag();
  EXPECT_EQ(capture_command(command, {}).output, "started\n");
  EXPECT_THAT(tree_members(command.tree_tag), SizeIs(1));
  end_tree(command.tree_tag, 20s);
}

TEST_F(Processes, RunEndsTheTreeOnTimeOutOrCancellation) {
  Command command = shell("sleep 60 & sleep 60");
  command.tree_tag = new_tree_tag();
  EXPECT_EQ(run_command(command, {50ms}).ending, CommandResult::Ending::timed_out);
  const CommandResult cancelled = run_command(command, {60s, [] { return true; }});
  EXPECT_EQ(cancelled.describe(), "was cancelled");
  EXPECT_FALSE(cancelled.succeeded());
  EXPECT_THAT(tree_members(command.tree_tag), IsEmpty());
}

// Each script prints the pid of a worker that tries to stay behind.
class EscapingWorker : public HostTest, public testing::WithParamInterface<const char*> {};

TEST_P(EscapingWorker, EndsByTheTagAlone) {
  scratch.write("worker", "trap '' TERM; echo $$; exec sleep 60");
  Command command = shell(GetParam());
  command.tree_tag = new_tree_tag();
  const Child bystander({{"sleep", "60"}});
  const Child child(command);
  ASSERT_TRUE(logs_lines(1));
  const pid_t worker = std::stoi(read_file(path("log")));
  const std::vector<ProcessId> members = tree_members(command.tree_tag);
  ASSERT_THAT(members, Contains(testing::Field(&ProcessId::pid, worker)));

  EXPECT_THAT(end_tree(command.tree_tag, 50ms), IsEmpty());
  EXPECT_TRUE(std::ranges::none_of(members, is_running));
  EXPECT_TRUE(is_running(bystander.id()));
}

INSTANTIATE_TEST_SUITE_P(Trees, EscapingWorker,
                         testing::Values("sh worker", "(setsid sh worker &)",
                                         "(setsid env -i sh worker &)",
                                         "(setsid prlimit --locks=9 sh worker &)",
                                         "setsid prlimit --locks=9 env -i sh worker & wait",
                                         "(prlimit --locks=9 env -i sh worker &); exec sleep 60"));

TEST_F(Processes, HaveTheGraceToCleanUpEvenWhenStopped) {
  Child child(shell("trap 'echo > cleaned; exit 0' TERM; echo; kill -STOP $$; sleep 60 & wait"));
  ASSERT_TRUE(eventually([&] {
    const std::string status = "/proc/" + std::to_string(child.id().pid) + "/status";
    return read_file(status).find("stopped") != std::string::npos;
  }));
  child.end(20s);
  EXPECT_TRUE(child.poll().value().succeeded());
  EXPECT_TRUE(std::filesystem::exists(path("cleaned")));
}

TEST_F(Processes, AreNeverEndedByADamagedTag) {
  EXPECT_THROW(end_tree("", 0ms), std::invalid_argument);
  EXPECT_THROW(tree_members(std::string(32, 'z')), std::invalid_argument);
}

}  // namespace
}  // namespace qualify::host
