"""TSGM's GAN as its README sets it up, for a given time. It runs in the peers' own Python.

The arguments are a .npy file of signals, the .npy file to write, the minutes and the seed.
"""

import sys
import time

import keras
import numpy as np
import tensorflow as tf
import tsgm

_LATENT, _BATCH, _RATE = 32, 64, 3e-4


def main(source: str, out: str, minutes: str, seed: str) -> None:
    keras.utils.set_random_seed(int(seed))
    deadline, signals = time.monotonic() + 60 * float(minutes), np.load(source)
    low, high = signals.min(axis=(0, 1)), signals.max(axis=(0, 1))
    scaled = (2 * (signals - low) / (high - low) - 1).astype(np.float32)
    networks = tsgm.models.architectures.zoo["cgan_base_c4_l1"](*signals.shape[1:], _LATENT, 0)
    gan = tsgm.models.cgan.GAN(networks.discriminator, networks.generator, _LATENT)
    optimizers = (keras.optimizers.Adam(_RATE) for _ in range(2))
    gan.compile(*optimizers, keras.losses.BinaryCrossentropy())

    def stop_in_time(batch: int, logs: object = None) -> None:
        gan.stop_training = time.monotonic() > deadline

    batches = tf.data.Dataset.from_tensor_slices(scaled).shuffle(len(scaled)).repeat().batch(_BATCH)
    clock = keras.callbacks.LambdaCallback(on_train_batch_end=stop_in_time)
    gan.fit(batches, steps_per_epoch=10**9, callbacks=[clock], verbose=0)
    print(f"TSGM made {int(gan.g_optimizer.iterations):,} steps.", file=sys.stderr)
    made = np.concatenate([gan.generate(500) for _ in range(10)])
    np.save(out, (made + 1) / 2 * (high - low) + low)


if __name__ == "__main__":
    main(*sys.argv[1:])
