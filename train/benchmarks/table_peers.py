"""Trains CTGAN or TVAE with its own defaults, for as many epochs as fit the time."""

import sys
import time

import ctgan
import pandas as pd
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook


def main(path: str, minutes: str, count: str, peer: str, out: str) -> None:
    torch.manual_seed(0)
    frame = pd.read_csv(path)
    discrete = [n for n in frame if frame[n].dtype.kind not in "if" or frame[n].nunique() <= 10]
    model, end = getattr(ctgan, peer)(epochs=10**6), []

    class TimeIsUp(Exception):
        pass

    def check_time(*_: object) -> None:
        # The clock starts at the first update, so the peer's preprocessing is free.
        end.append(end[0] if end else time.monotonic() + 60 * float(minutes))
        if time.monotonic() > end[0]:
            raise TimeIsUp

    register_optimizer_step_post_hook(check_time)
    try:
        model.fit(frame, discrete)
    except TimeIsUp:
        print(f"{peer} made {len(model.loss_values['Epoch'].unique())} epochs.", file=sys.stderr)
    # The peers ignore the data's precision, which alone would give their rows away.
    decimals = {
        name: next(d for d in range(16) if frame[name].round(d).equals(frame[name]))
        for name in frame.select_dtypes("number")
    }
    model.sample(int(count)).round(decimals).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
