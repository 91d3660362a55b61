"""Debian's Slurm with two nodes on loopback, in network and process namespaces of its own, so that
it meets no other cluster and nothing of it outlives the tests."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import wait_for

CLIENTS = ["sbatch", "squeue", "scancel", "scontrol", "sinfo"]
DAEMONS = ["munged", "slurmctld", "slurmd"]
PATH = os.environ["PATH"] + ":/usr/sbin"
NAMESPACES = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthInfo=socket={folder}/munge/socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
GresTypes=gpu
MailProg=/bin/true
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16821 CPUs=2 Features=h100 Gres=gpu:2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=16822 CPUs=2 Features=a100
PartitionName=main Nodes=n1,n2 Default=YES
"""

# Slurm takes any device file for a GPU.
GPUS = "NodeName=n1 Name=gpu File=/dev/null,/dev/zero\n"

# Slurm cannot look up an address unless the machine has one besides 127.0.0.1.
START = """\
set -e
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
mkdir state munge
mungekey -c -k munge/key
munged -F --key-file=$PWD/munge/key --socket=$PWD/munge/socket --pid-file=$PWD/munge/pid \\
  --seed-file=$PWD/munge/seed &
until [ -S munge/socket ]; do kill -0 $!; sleep 0.05; done
slurmctld -D &
until scontrol ping; do kill -0 $!; sleep 0.05; done
slurmd -D -N n1 &
slurmd -D -N n2 &
wait
"""


def obstacle():
    """Why no cluster can be started here, if none can."""
    for program in [*CLIENTS, *DAEMONS, "ip", "unshare", "nsenter"]:
        if not shutil.which(program, path=PATH):
            return f"{program} is not installed"
    if os.geteuid() != 0:
        return "Slurm's daemons need root"
    tried = subprocess.run([*NAMESPACES, "true"], capture_output=True, text=True)
    return tried.stderr.strip() if tried.returncode else None


class Cluster:
    def __init__(self):
        # Munge refuses a socket under a folder that others cannot enter, as pytest's are.
        self.folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        self.folder.chmod(0o755)
        (self.folder / "slurm.conf").write_text(CONFIGURATION.format(folder=self.folder))
        (self.folder / "gres.conf").write_text(GPUS)
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*NAMESPACES, "bash", "-c", START],
                cwd=self.folder,
                env=self.env | {"PATH": PATH},
                stdout=log,
                stderr=log,
            )
        self.clients = self.folder / "bin"
        self.clients.mkdir()
        for name in CLIENTS:
            enter = ["nsenter", "--net", "--target", str(self.process.pid), shutil.which(name)]
            (self.clients / name).write_text(f'#!/bin/sh\nexec {shlex.join(enter)} "$@"\n')
            (self.clients / name).chmod(0o755)

    def await_nodes(self):
        def ready():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            started = (self.folder / "n2.pid").exists()
            return started and self.ask("sinfo", "-hN", "-o", "%t").split() == ["idle", "idle"]

        wait_for(ready)

    def ask(self, client, *arguments):
        command = [self.clients / client, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env | {"PATH": PATH}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def job_processes(self):
        """The names of all that runs on the nodes, but for the cluster itself, by pid."""
        network = Path(f"/proc/{self.process.pid}/ns/net").readlink()
        own = {*DAEMONS, *CLIENTS, "slurmscriptd", "slurmstepd", "unshare", "bash"}
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "ns/net").readlink() == network:
                    found[int(process.name)] = (process / "comm").read_text().strip()
            except OSError:
                continue
        return {pid: name for pid, name in found.items() if name not in own}

    def stop(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
