"""From an image file to the pixels that a viewer would show."""

import contextlib
import io
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

# Pillow reads more, but hands some, such as EPS, to other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")


class Header(NamedTuple):
    """What a file says of itself before it is decoded."""

    height: int
    width: int
    grey: bool


def header(file: IO[bytes]) -> Header:
    """The upright size of an image, and whether it is grey."""
    image = Image.open(file, formats=_FORMATS)
    # Asked for tags that it has not met yet, a PNG decodes itself whole.
    turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    width, height = image.size[::-1] if turned else image.size
    return Header(height, width, image.mode != "P" and Image.getmodebase(image.mode) == "L")


def pixels(file: IO[bytes], shape: tuple[int, ...], fit: str, value_range: Any) -> bytes:
    """The image cropped or padded, and resized to (height, width, channels), row by row."""
    height, width, channels = shape
    image: Image.Image = Image.open(file, formats=_FORMATS)
    # A JPEG decodes several times faster at a fraction of its size.
    image.draft(None, (2 * max(height, width),) * 2)
    image = _in_srgb(_in_bytes(ImageOps.exif_transpose(image), image.format == "TIFF", value_range))
    image = image.convert("RGBA" if image.has_transparency_data or channels == 4 else "RGB")
    if fit == "pad":
        image = ImageOps.pad(image.convert("RGBA"), (width, height), Image.Resampling.LANCZOS)
    else:
        image = ImageOps.fit(image, (width, height), Image.Resampling.LANCZOS)
    if image.mode == "RGBA":
        # Kept transparency gets white under it too, in place of colours that nobody sees.
        backdrop = Image.new("RGBA", image.size, (255, 255, 255, 0 if channels == 4 else 255))
        image = Image.alpha_composite(backdrop, image)
    return image.convert({1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}[channels]).tobytes()


def _in_bytes(image: Image.Image, is_tiff: bool, value_range: Any) -> Image.Image:
    """Pillow's own conversion clips 16-bit and float images to white or black."""
    if image.mode[0] not in "IF":
        return image
    values = np.nan_to_num(np.asarray(image, float))
    # A TIFF often uses fewer bits than it has room for, or holds measurements in any range.
    integer_whites = (255, 1023, 4095, 16_383, 65_535) if is_tiff else (65_535,)
    whites = (1, 255) if image.mode == "F" else integer_whites
    usual = next((white for white in whites if values.max() <= white), 0)
    fits = usual and values.min() >= 0 and (not is_tiff or values.max() > usual / 8)
    black, white = value_range or ((0, usual) if fits else (values.min(), values.max()))
    values, white = values - black, white - black or 1
    return Image.fromarray(np.round(np.clip(values / white, 0, 1) * 255).astype(np.uint8))


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if profile and image.mode in ("P", "RGB", "RGBA", "CMYK") and b"sRGB" not in profile[:1024]:
        if image.mode == "P":
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        # Viewers ignore a profile that is broken.
        with contextlib.suppress(ImageCms.PyCMSError):
            mode, srgb = image.mode.replace("CMYK", "RGB"), ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
            return converted or image
    return image
