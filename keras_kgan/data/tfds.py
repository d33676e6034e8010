"""Image sets from TensorFlow Datasets."""

import tensorflow as tf

from keras_kgan import _checks


def read_tfds(name: str, split: str = "train", size: int | None = None) -> tf.data.Dataset:
    """A TFDS set as a stream of uint8 images, in a fixed order. It is downloaded if need be.

    Args:
        name: The set's name in TFDS, such as `"cifar10"` or `"lsun/bedroom"`.
        split: Which split, in TFDS's syntax.
        size: If given, the shorter side is scaled to this and the middle square is kept.
    """
    import tensorflow_datasets as tfds  # It takes seconds to import.

    try:
        builder = tfds.builder(name)
    except tfds.core.registered.DatasetNotFoundError:
        hint = _checks.suggestion(name, tfds.list_builders(with_community_datasets=False))
        raise ValueError(f"TFDS has no data set {name!r}. {hint[:200]}") from None
    features = builder.info.features
    if "image" not in features:
        raise ValueError(f"The TFDS set {name} has no `image`, only {list(features.keys())}.")
    if size is None and None in features["image"].shape:
        raise ValueError(f"The images of {name} differ in size. Choose one with `size`.")
    try:
        dataset = tfds.load(name, split=split, shuffle_files=False)
    except (OSError, tfds.download.DownloadError) as error:
        raise ValueError(f"TFDS could not download or read {name}: {error}") from error
    images = dataset.map(lambda example: example["image"])
    if size is None:
        return images
    return images.map(
        lambda image: tf.cast(tf.round(squared(image[None], size)[0]), tf.uint8),
        num_parallel_calls=tf.data.AUTOTUNE,
    )


def squared(images: tf.Tensor, size: int) -> tf.Tensor:
    """A batch of images as floats, with the shorter side scaled to `size` and the middle kept."""
    sides = tf.cast(tf.shape(images)[1:3], tf.float64)
    scaled = tf.cast(sides * size / tf.reduce_min(sides), tf.int32)
    resized = tf.image.resize(images, tf.maximum(scaled, size), antialias=True)
    square = tf.image.resize_with_crop_or_pad(resized, size, size)
    return tf.ensure_shape(square, [None, size, size, images.shape[-1]])
