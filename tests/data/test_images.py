import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import small
from PIL import Image, ImageCms

from keras_kgan import modalities, sources
from keras_kgan.core.sampling import labelled
from keras_kgan.data import read_images
from keras_kgan.modality.examples import Data
from keras_kgan.reading import DataSettings
from keras_kgan.training import earlier_readings

ORANGE = (250, 130, 10)


def save(image, name, **options):
    path = Path("pictures", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def test_a_mixed_folder_or_zip_looks_as_it_does_in_a_viewer():
    orange = Image.new("RGB", (40, 30), ORANGE)
    save(orange, "a.JPG")
    save(orange.convert("CMYK"), "b.jpeg")
    save(orange.resize((9, 90)), "c/deep/c.webp")
    save(orange.quantize(), "d.png")
    save(orange.quantize(), "e.png", transparency=0)
    save(Image.new("RGBA", (20, 20), (0, 0, 0, 128)), "f.png")
    save(Image.new("L", (20, 20), 60), "g.bmp")
    save(Image.fromarray(np.full((20, 20), 0x4040, np.uint16)), "h.png")
    for litter in (".DS_Store", "Thumbs.db", "._a.JPG"):
        Path("pictures", litter).write_bytes(b"\0\5")
    save(orange, "run/samples.png").with_name("stats.jsonl").touch()
    images = np.asarray(read_images("pictures", size=8))
    colors = [ORANGE] * 4 + [(shade,) * 3 for shade in (255, 127, 60, 64)]
    np.testing.assert_allclose(
        images, np.tile(np.array(colors)[:, None, None], (1, 8, 8, 1)), atol=4
    )
    assert read_images("pictures", alpha="keep")[3:6][:, 0, 0, 3].tolist() == [255, 0, 128]
    shutil.rmtree("pictures/run")
    zipped = shutil.make_archive("all", "zip", base_dir="pictures")
    np.testing.assert_array_equal(read_images(zipped, size=8), images)


def test_a_phone_photo_is_upright():
    upright = Image.fromarray(
        np.repeat([[0], [255]], 16, axis=0).repeat(16, axis=1).astype("uint8")
    )
    tags = Image.Exif()
    tags[274] = 6
    save(upright.transpose(Image.Transpose.ROTATE_90), "turned.jpg", exif=tags)
    save(upright, "upright.png")
    images = read_images("pictures")
    assert images.shape == (2, 32, 16, 1)
    np.testing.assert_allclose(images[0], images[1], atol=4)


def test_damaged_files_are_skipped_by_name_and_the_rest_train():
    pictures = small.pictures(6, (8, 8, 3))
    paths = [save(Image.fromarray(pixels), f"{i}.png") for i, pixels in enumerate(pictures)]
    paths[0].write_bytes(paths[0].read_bytes()[:100])
    paths[1].write_text("not a picture")
    with pytest.warns(UserWarning, match=r"2 of 6 .* 0\.png .* 1\.png"):
        images = read_images("pictures")
    np.testing.assert_array_equal(images[[3, 0]], pictures[[5, 2]])
    gan = small.image_gan((8, 8, 3))
    gan.fit(images, batch_size=2, verbose=0)
    assert gan.step == 2 and gan.sample(1).dtype == np.uint8


def test_what_is_no_set_of_pictures():
    Path("pictures").mkdir()
    Path("cut.zip").write_bytes(b"PK")
    for path, options, named in [
        ("pictures", {}, "0 pictures"),
        ("cut.zip", {}, "whole zip"),
        ("pictures", {"size": 257}, "256"),
    ]:
        with pytest.raises(ValueError, match=named):
            read_images(path, **options)


def test_a_large_scan_is_read_with_no_talk_of_an_attack(monkeypatch, recwarn):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    for name in ("a.png", "b.png"):
        save(Image.new("RGB", (40, 40), ORANGE), name)
    assert read_images("pictures", size=8).shape == (2, 8, 8, 3)
    assert not recwarn.list


@pytest.mark.parametrize(
    ("folders", "listed", "labels"),
    [
        (["Train/elm", "Train/oak", "val/elm"], None, ["elm", "oak", "elm"]),
        (["test", "train", "train"], None, None),
        (["car", "train", "train"], None, ["car", "train", "train"]),
        (["00000", "00000", "00001"], [3, 7, 3], ["3", "7", "3"]),
        (["00000", "00000", "00001"], [], None),
    ],
)
def test_labels_are_no_splits_and_may_be_listed(folders, listed, labels):
    names = [f"{folder}/{number}.png" for number, folder in enumerate(folders)]
    for name in names:
        save(Image.new("RGB", (8, 8)), name)
    if listed is not None:
        pairs = list(zip(names, listed, strict=False)) or None
        Path("pictures/dataset.json").write_text(json.dumps({"labels": pairs}))
    for path in ("pictures", shutil.make_archive("pictures", "zip", ".", "pictures")):
        found = read_images(path).labels
        assert (None if found is None else found.tolist()) == labels


def test_a_run_that_took_splits_for_labels_goes_on_with_them():
    for name in ("train/elm/a.png", "train/oak/b.png", "val/elm/c.png"):
        save(Image.new("RGB", (8, 8)), name)
    settings = DataSettings(source="pictures")
    data = sources.load(settings)
    assert data.labels.tolist() == ["elm", "oak", "elm"]
    units = labelled.for_prior(data.units, ["train", "val"])
    then = Data(data.examples, units, np.array(["train", "train", "val"]))
    found = earlier_readings.matching(data, settings, units, then.fingerprint())
    assert found.labels.tolist() == ["train", "train", "val"]


def test_photos_keep_their_shape_or_the_notice_says_how_to():
    for number in range(3):
        save(Image.new("RGB", (200, 50 + number)), f"{number}.png")
    assert read_images("pictures").shape == (3, 32, 127, 3)
    settings = DataSettings(source="pictures", size=32)
    data = sources.load(settings)
    notice = " ".join(modalities.of(data.units).remarks(data, settings))
    assert "loses 74% to the crop. --set data.size=[16,63]" in notice


def test_a_palette_picture_follows_its_colour_profile():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.find(b"rXYZ"), profile.find(b"bXYZ")
    profile[red : red + 4], profile[blue : blue + 4] = b"bXYZ", b"rXYZ"
    picture = Image.new("P", (8, 8))
    picture.putpalette([200, 30, 30])
    save(picture, "palette.png", icc_profile=bytes(profile))
    save(picture.convert("RGB"), "rgb.png", icc_profile=bytes(profile))
    np.testing.assert_allclose(read_images("pictures")[:][:, 0, 0], [[30, 30, 200]] * 2, atol=2)
