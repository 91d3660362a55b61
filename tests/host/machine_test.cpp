#include "qualify/host/machine.hpp"

#include "fixture.hpp"
#include "qualify/host/lock.hpp"
#include "qualify/host/memory.hpp"

namespace qualify::host {
namespace {

// PATH holds only the scratch folder, so a real nvidia-smi is out of reach.
class Machine : public HostTest {
 protected:
  Machine() { ::setenv("PATH", scratch.path().c_str(), 1); }
  ~Machine() override { ::setenv("PATH", real_path_.c_str(), 1); }

  void install_nvidia_smi(const std::string& script) const {
    write_program("nvidia-smi", "#!/bin/sh\nPATH=/usr/bin:/bin\n" + script);
  }

  void install_two_gpus(const std::string& process_rows = "") const {
    scratch.write("--query-gpu",
                  "GPU-aa, NVIDIA H100 80GB HBM3, 570.86.15, Default, 81559, 1000, 80000\n"
                  "WARNING: infoROM is corrupted at gpu 0000:00:04.0\n"
                  "GPU-bb, NVIDIA GB10, 570.86.15, Exclusive_Process, [N/A], [N/A], [N/A]\n");
    scratch.write("--query-compute-apps", process_rows);
    install_nvidia_smi(R"(cat "${0%/*}/${1%%=*}")");
  }

 private:
  std::string real_path_ = std::getenv("PATH");
};

TEST_F(Machine, HasNoGpusWhenNvidiaSmiIsAbsentFailsOrHangs) {
  EXPECT_THAT(machine_identity().gpus, IsEmpty());
  EXPECT_THAT(machine_identity().cpu, Not(IsEmpty()));
  EXPECT_EQ(gpu_memory({}).whole_mib, std::nullopt);
  install_nvidia_smi("echo a, b, c, d, 1, 2, 3; exit 9");
  EXPECT_THAT(query_gpus(), IsEmpty());
  install_nvidia_smi("echo a, b, c, d, 1, 2, 3; sleep 600");
  EXPECT_THAT(query_gpus(100ms), IsEmpty());
}

TEST_F(Machine, ListsItsGpus) {
  install_two_gpus();
  EXPECT_THAT(machine_identity().gpus, ElementsAre("NVIDIA H100 80GB HBM3", "NVIDIA GB10"));
  EXPECT_EQ(machine_identity().driver, "570.86.15");
  const std::vector<Gpu> gpus = query_gpus();
  EXPECT_EQ(gpus.at(0).total_mib, 81559);
  EXPECT_EQ(gpus.at(0).free_mib, 80000);
  EXPECT_EQ(gpus.at(1).compute_mode, "Exclusive_Process");
  EXPECT_EQ(gpus.at(1).used_mib, std::nullopt);
  const ObservedIdentity seen = observe_identity(
      {.endpoint = {"127.0.0.1", free_loopback_port()}, .machine = machine_identity()});
  EXPECT_THAT(seen.sidecar, HasSubstr("GPU-bb"));
}

TEST_F(Machine, ListsAGpuWithACorruptInforomOrInMigMode) {
  install_nvidia_smi(
      "hidden='[Insufficient Permissions]'\n"
      "echo GPU-aa, NVIDIA A100-SXM4-80GB, 535.161.08, Default, $hidden, $hidden, $hidden\n"
      "echo WARNING: infoROM is corrupted at gpu 0000:0B:00.0; exit 14");
  EXPECT_THAT(machine_identity().gpus, ElementsAre("NVIDIA A100-SXM4-80GB"));
  EXPECT_EQ(query_gpus().at(0).total_mib, std::nullopt);
}

TEST_F(Machine, VisibleDevicesEndAtTheFirstThatNamesNoGpu) {
  install_two_gpus();
  const auto open_to = [](const std::string& devices) {
    Words uuids;
    for (const Gpu& gpu : gpus_open_to({.environment = {{"CUDA_VISIBLE_DEVICES", devices},
                                                        {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}})) {
      uuids.push_back(gpu.uuid);
    }
    return uuids;
  };
  EXPECT_THAT(open_to("1,GPU-a"), ElementsAre("GPU-bb", "GPU-aa"));
  EXPECT_THAT(open_to("0,-1,1"), ElementsAre("GPU-aa"));
  EXPECT_THAT(open_to("2,0"), IsEmpty());
  EXPECT_THAT(open_to("MIG-cc"), IsEmpty());
}

TEST_F(Machine, CountsOnlyATreesOwnGpuMemory) {
  const ProcessId server = serve({}, {{"FORK", ""}}).id();
  const std::string worker = std::to_string(with_descendants({server}).at(1).pid);
  install_two_gpus(worker + ", GPU-aa, 600\n" + worker + ", GPU-bb, 50\n1, GPU-aa, 400\n");
  EXPECT_EQ(gpu_memory({server}).processes_mib, 650);
  EXPECT_EQ(gpu_memory({server}).whole_mib, 1000);
  EXPECT_EQ(gpu_memory({}).processes_mib, std::nullopt);
}

TEST_F(Machine, CountsMappedWeightsAndWorkersAsResidentMemory) {
  constexpr std::uint64_t weights = 32 << 20;
  scratch.write("m.gguf", std::string(weights, 'w'));
  const ProcessId alone = serve({}, {{"MAP", "m.gguf"}}).id();
  // That another server maps the same file takes nothing off.
  const ProcessId with_worker = serve({}, {{"MAP", "m.gguf"}, {"RUNNER", "m.gguf"}}).id();
  EXPECT_THAT(resident_bytes({alone}).value(),
              testing::AllOf(testing::Gt(weights), testing::Lt(weights * 3 / 2)));
  EXPECT_GT(resident_bytes({with_worker}).value(),
            weights + resident_bytes({with_descendants({with_worker}).at(1)}).value());
  servers.clear();
  EXPECT_EQ(resident_bytes({alone}), std::nullopt);
}

TEST_F(Machine, CountsAPageOnceHoweverManyWorkersOrServersShareIt) {
  constexpr std::uint64_t weights = 32 << 20;
  scratch.write("m.gguf", std::string(weights, 'w'));
  const ProcessId alone = serve({}, {{"MAP", "m.gguf"}}).id();
  const ProcessId twin = serve({}, {{"MAP", "m.gguf"}}).id();
  const auto one_copy = testing::AllOf(testing::Gt(weights), testing::Lt(weights * 3 / 2));
  EXPECT_THAT(proportional_bytes({alone}).value(), one_copy);
  EXPECT_THAT(proportional_bytes({alone, twin}).value(), one_copy);
  EXPECT_GT(resident_bytes({alone, twin}).value(), 2 * weights);
  servers.clear();
  EXPECT_EQ(proportional_bytes({alone}), std::nullopt);
}

TEST_F(Machine, KnowsTheFreeSpaceForAFolderYetToBeMade) {
  EXPECT_GT(free_disk_bytes(path("not/yet")), 0);
  EXPECT_LE(free_disk_bytes(path("not/yet")), std::filesystem::space(scratch.path()).capacity);
}

TEST_F(Machine, LockNamesItsHolderAndIsNotKeptByAChild) {
  const auto take = [&] { ResourceLock(path("locks/gpu"), "second"); };
  {
    const ResourceLock lock(path("locks/gpu"), "campaign nightly");
    serve();
    EXPECT_THROW(take(), ResourceBusy);
    EXPECT_THAT(error_of(take),
                HasSubstr("held by campaign nightly (pid " + std::to_string(::getpid()) + ")"));
  }
  EXPECT_NO_THROW(take());
}

}  // namespace
}  // namespace qualify::host
