"""torchrun with two workers, of which one dies once. Started by fit/test_distributed.py."""

import fcntl
import os
import socket
import struct
import sys
import time
from pathlib import Path

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def launch(folder):
    with socket.socket() as control:  # A new namespace's loopback interface is down.
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    options = "--nnodes 1 --nproc-per-node 2 --max-restarts 1 --master-addr 127.0.0.1"
    torchrun = [sys.executable, "-m", "torch.distributed.run", *options.split()]
    os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    os.execv(sys.executable, [*torchrun, "-m", "tests.training.restarted", str(folder)])


def work(folder):
    from pyg_gcn import train
    from tests.pipeline import at_step

    marker, is_second = folder / "killed", os.environ["RANK"] == "1"

    def die_once():
        if is_second and not marker.exists():
            marker.touch()
            os._exit(1)

    if is_second and marker.exists():
        time.sleep(2)  # So that rank 0 first finds only the dead worker's entries.
    with at_step(25, die_once):
        train(folder / "job.yaml", {"out": str(folder / "two")}, resume=True)


if __name__ == "__main__":
    (work if "RANK" in os.environ else launch)(Path(sys.argv[1]))
