"""One of two workers, started by fit/test_distributed.py."""

import os
import signal
import sys
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

from pyg_gcn import InputError, train
from pyg_gcn.config.load import load_config
from pyg_gcn.training.fit.distributed import ALONE, Group
from pyg_gcn.training.fit.trainer import Trainer
from tests.prepared import Prepared


def first_gradients(config, group):
    trainer, found = Prepared.of(config).trainer(group=group), []
    trainer.optimizer.step = lambda rate: found.append(
        [p.grad.clone() for p in trainer.network.parameters()]
    )
    trainer.train_epoch(1)
    return found


def main(folder, step, rank):
    dist.init_process_group("gloo", f"file://{folder / step}", rank=rank, world_size=2)
    config, original, epochs = (
        load_config(folder / "job.yaml", {"out": str(folder / "two")}),
        Trainer.train_epoch,
        [],
    )

    def train_epoch(self, epoch):
        if step == "crash" and rank == 1 and epoch == 3:
            dist.barrier()
            os.kill(os.getpid(), signal.SIGKILL)
        elif step == "crash" and epoch == 3:
            dist.barrier()  # Rank 0 has written the second epoch's checkpoint by now.
        epochs.append(epoch)
        return original(self, epoch)

    if step == "resume":
        for batch_size in (7, 1):
            small = load_config(config, [f"train.batch_size={batch_size}"])
            torch.testing.assert_close(
                first_gradients(small, Group(rank, 2)), first_gradients(small, ALONE)
            )
        with pytest.raises(InputError, match=r"Set train\.batch_size"):
            train(config, ["train.batch_size=null", f"out={folder / 'full'}"])
    Trainer.train_epoch = train_epoch
    assert train(config, resume=True).metrics["test"]
    assert epochs == [3, 4]
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
