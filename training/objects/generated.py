"""Generated images with numbered objects, in the looks of several instruments."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import fft
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from training.objects.shapes import SHAPES, SIDE, Layout, lay_out, log_uniform

Rng = np.random.Generator
_N_LABELS = 512
# Optical densities in red, green and blue (Ruifrok and Johnston, 2001).
_HAEMATOXYLIN, _EOSIN, _DAB = np.array(
    [[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]]
)


def generate(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a (SIDE, SIDE, 1 or 3) image, in no particular units, and its labels."""
    rng = np.random.default_rng(seed)
    looks = {
        _fluorescent: 0.24,
        _stained: 0.24,
        _solid: 0.25,
        _absorbing: 0.13,
        _walled: 0.07,
        _blank: 0.07,
    }
    image, labels = rng.choice(list(looks), p=list(looks.values()))(rng)
    image = image.reshape(SIDE, SIDE, -1)
    sigma = log_uniform(rng, 0.4, 1.5)
    return gaussian_filter(image, (sigma, sigma, 0)), labels


def _texture(rng: Rng, grain: float, stretch: float = 1) -> np.ndarray:
    """Return noise of unit variance whose detail is about `grain` pixels wide."""
    turn = np.exp(1j * rng.uniform(0, np.pi))
    waves = (fft.rfftfreq(SIDE) + 1j * fft.fftfreq(SIDE)[:, None]) * turn
    squares = (waves.real * stretch) ** 2 + waves.imag**2
    strength = (1 + squares * (3 * grain) ** 2) ** -rng.uniform(1, 2.5)
    noise = fft.irfft2(fft.rfft2(rng.standard_normal((SIDE, SIDE))) * strength)
    return (noise - noise.mean()) / noise.std()


def _spots(rng: Rng, size: float, share: float) -> np.ndarray:
    """Return round spots in 0..1, about `size` pixels wide, on a `share` of all."""
    seeds = rng.random((SIDE, SIDE)) < share / size**2
    sigma = size / 2.5
    return (gaussian_filter(seeds * 1.0, sigma) * 9 * sigma**2).clip(0, 1)


def _varied(rng: Rng, layout: Layout, spread: float) -> np.ndarray:
    """Return a factor about 1 that is constant within each object."""
    return layout.per_object(np.exp(rng.normal(0, spread, _N_LABELS)))


def _chromatin(rng: Rng, layout: Layout) -> np.ndarray:
    """Return the stain in nuclei: mottled, with nucleoli, specks or a dense rim."""
    width = layout.diameter
    grain = _texture(rng, width * log_uniform(rng, 0.03, 0.25))
    stain = np.exp(grain * rng.uniform(0.03, 0.35) * _varied(rng, layout, 0.3))
    stain *= 1 - rng.uniform(0, 0.6) * layout.radius ** rng.uniform(2, 6)
    if rng.random() < 0.5:
        holes = _spots(rng, width * rng.uniform(0.1, 0.25), rng.uniform(0.03, 0.15))
        stain *= 1 - rng.uniform(0.3, 0.8) * holes
    if rng.random() < 0.5:
        specks = _spots(rng, width * rng.uniform(0.05, 0.16), rng.uniform(0.02, 0.15))
        stain *= 1 + log_uniform(rng, 0.4, 3) * specks
    if rng.random() < 0.35:
        rim = np.exp(-layout.depth() / (width * rng.uniform(0.03, 0.1)))
        hollow = layout.per_object(rng.uniform(0, 0.8, _N_LABELS))
        stain *= 1 - hollow + 1.3 * hollow * rim
    elif rng.random() < 0.6:
        stain *= 1 - rng.uniform(0.1, 0.5) * np.exp(-layout.depth() / 1.5)
    return stain * _varied(rng, layout, rng.uniform(0.1, 0.45)) * (layout.labels > 0)


def _fluorescent(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    layout = lay_out(rng, "blob", piled=rng.random() < 0.2)
    width = layout.diameter
    light = gaussian_filter(_chromatin(rng, layout), width * rng.uniform(0.005, 0.04))
    haze = gaussian_filter(light, width * rng.uniform(0.15, 0.6))
    haze *= np.exp(rng.uniform(0, 0.4) * _texture(rng, width / 3, rng.uniform(1, 4)))
    light += log_uniform(rng, 0.03, 1) * haze
    light += log_uniform(rng, 0.005, 0.15) * np.exp(0.6 * _texture(rng, 2 * width))
    if rng.random() < 0.3:
        light += rng.uniform(0.2, 1.5) * _spots(rng, width * 0.08, 0.003)
    light *= np.exp(rng.uniform(0, 0.35) * _texture(rng, 300))
    photons = log_uniform(rng, 3, 500)
    return rng.poisson(light * photons) / photons, layout.labels


def _stained(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    layout = lay_out(rng, "blob", piled=rng.random() < 0.3)
    width, inside = layout.diameter, layout.labels > 0
    nuclei = gaussian_filter(_chromatin(rng, layout), width * rng.uniform(0.01, 0.04))
    fibres = _texture(rng, width * log_uniform(rng, 0.04, 0.3), log_uniform(rng, 1, 8))
    tissue = np.exp(rng.uniform(0.1, 0.4) * fibres + 0.25 * _texture(rng, 2 * width))
    gaps = _texture(rng, width * log_uniform(rng, 0.15, 2), log_uniform(rng, 1, 6))
    tissue *= expit((gaps + rng.uniform(0, 2.5)) * rng.uniform(2, 8))
    if rng.random() < 0.3:  # cytoplasm, or the clear halo where it has shrunk
        around = gaussian_filter(inside * 1.0, width * rng.uniform(0.1, 0.4))
        tissue *= (1 + rng.uniform(-2.5, 2.5) * around).clip(0.1)
    tissue *= 1 - rng.uniform(0.2, 0.8) * gaussian_filter(inside * 1.0, 1)
    counter = tissue * log_uniform(rng, 0.2, 1.2)
    if rng.random() < 0.25:  # red blood cells
        counter += 1.2 * expit(12 * _spots(rng, width * 0.5, 0.04) - 6) * ~inside
    blue = (nuclei + rng.uniform(0.03, 0.4) * tissue) * log_uniform(rng, 0.6, 2.2)
    first = abs(_HAEMATOXYLIN + rng.normal(0, 0.08, 3))
    second = abs((_EOSIN if rng.random() < 0.85 else _DAB) + rng.normal(0.05, 0.08, 3))
    image = np.exp(-blue[..., None] * first - counter[..., None] * second)
    return image + rng.normal(0, 0.02, image.shape), layout.labels


def _solid(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Draw lit bodies, as a camera or a scanning electron microscope sees them."""
    layout = lay_out(rng, rng.choice(SHAPES), piled=rng.random() < 0.7)
    width, inside, depth = layout.diameter, layout.labels > 0, layout.depth()
    height = np.sqrt((1 - layout.radius ** rng.choice([2, 2, 4, 10])).clip(0))
    height += log_uniform(rng, 0.002, 0.05) * _texture(rng, width * 0.15)
    slopes = np.array(np.gradient(height * width / 2))
    lamp = rng.normal(0, 0.6, 2)
    upright = 1 / np.sqrt(1 + (slopes**2).sum(axis=0))
    lit = (upright * (1 + np.tensordot(lamp, slopes, 1))).clip(0)
    shade = 1 + rng.uniform(0, 0.7) * (lit - 1)
    if rng.random() < 0.4:
        shade += rng.uniform(0.2, 1) * (1 - upright)
    else:
        shade *= 1 - rng.uniform(0.1, 0.7) * np.exp(-depth / rng.uniform(0.8, 3))
    grain = _texture(rng, width * log_uniform(rng, 0.02, 0.3), log_uniform(rng, 1, 3))
    shade *= np.exp(log_uniform(rng, 0.02, 0.25) * grain)
    shade *= _varied(rng, layout, rng.uniform(0.03, 0.35))

    ground = _texture(rng, width * log_uniform(rng, 0.02, 0.2))
    ground = log_uniform(rng, 0.02, 0.3) * ground + 0.15 * _texture(rng, 4 * width)
    shadow = np.roll(inside, (lamp * width * 0.12).astype(int), (0, 1))
    shadow = gaussian_filter(shadow * rng.uniform(0, 0.9), width * 0.08)
    ground = np.exp(ground) * (1 - shadow) * rng.choice([0.1, 0.3, 0.5, 0.7, 1.7])
    image = np.where(inside, shade, ground)[..., None]
    if rng.random() < 0.5:
        tints = rng.normal(0, rng.uniform(0, 0.15), (_N_LABELS, 3))
        tints[1:] += rng.normal(0, 0.3, 3)
        image = image * np.exp(layout.per_object(tints))
    return _captioned(rng, image.clip(0, rng.uniform(1.2, 3)), layout.labels)


def _absorbing(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Draw particles in transmitted light or electrons, darker where they overlap."""
    layout = lay_out(rng, rng.choice(SHAPES), piled=False)
    width, inside = layout.diameter, layout.labels > 0
    mass = layout.thickness ** rng.uniform(0.1, 1) * _varied(rng, layout, 0.25)
    grain = _texture(rng, width * log_uniform(rng, 0.02, 0.2))
    mass *= np.exp(log_uniform(rng, 0.02, 0.35) * grain)
    if rng.random() < 0.3:  # a shell, or a core
        core = expit((rng.uniform(0.5, 0.9) - layout.radius) * 25)
        mass *= 1 + rng.uniform(-0.7, 1) * core
    if rng.random() < 0.2:
        mass += inside * _spots(rng, width * 0.07, 0.15)
    image = np.exp(-mass * log_uniform(rng, 0.3, 2.5))
    image += rng.uniform(0, 0.15) * np.exp(-layout.depth() / 2) * ~inside
    image *= 1 + log_uniform(rng, 0.01, 0.12) * _texture(rng, rng.uniform(0.5, 3))
    image *= 1 + rng.uniform(0, 0.08) * _texture(rng, 150)
    return _captioned(rng, image[..., None], layout.labels)


def _walled(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Draw cells or grains that are told apart by their walls."""
    layout = lay_out(rng, "blob", piled=False, spacing=rng.uniform(0.5, 0.8))
    width, inside = layout.diameter, layout.labels > 0
    walls = np.exp(-((layout.depth() / (width * rng.uniform(0.02, 0.08))) ** 2))
    walls *= np.exp(rng.uniform(0.1, 0.5) * _texture(rng, width / 2))
    body = _varied(rng, layout, 0.25) * np.exp(0.2 * _texture(rng, width * 0.1))
    if rng.random() < 0.5:  # a nucleus
        body *= 1 - rng.uniform(0.2, 0.7) * expit((0.45 - layout.radius) * 20)
    image = rng.choice([-0.6, 1]) * walls + rng.uniform(0.15, 1) * body * inside
    return rng.normal(image, log_uniform(rng, 0.02, 0.3)), layout.labels


def _blank(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Draw an empty field: noise, uneven light and hot pixels."""
    n_bands = rng.choice([1, 1, 3])
    image = np.dstack([_texture(rng, log_uniform(rng, 0.2, 4)) for _ in range(n_bands)])
    image += log_uniform(rng, 0.05, 30) * _texture(rng, 400)[..., None]
    image += rng.choice([0, 30]) * (rng.random((SIDE, SIDE, 1)) < 0.0005)
    return _captioned(rng, image, np.zeros((SIDE, SIDE), np.int32))


def _captioned(
    rng: Rng, image: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Perhaps write on an (h, w, bands) image: text and scale bars are no objects."""
    if rng.random() < 0.6:
        return image, labels
    ink = Image.new("L", (SIDE, SIDE))
    pen, size = ImageDraw.Draw(ink), int(log_uniform(rng, 8, 40))
    x, y = rng.integers(0, SIDE - 50, 2).tolist()
    letters = list(string.ascii_letters + 3 * string.digits + "()  ")
    text = "".join(rng.choice(letters, rng.integers(1, 8)))
    font = ImageFont.load_default(size)
    pen.text((x, y), text, 255, font, stroke_width=int(size > 20 and rng.integers(2)))
    if rng.random() < 0.7:
        pen.rectangle((x, y + 1.3 * size, x + 3 * size, y + 1.5 * size), 255)
    color, paper = rng.permutation([image.min(), image.max()])
    image, labels = image.copy(), labels.copy()
    if rng.random() < 0.4:
        left, top, right, bottom = ink.getbbox() or (0, 0, 0, 0)
        plate = np.s_[max(top - 4, 0) : bottom + 4, max(left - 4, 0) : right + 4]
        image[plate], labels[plate] = paper, 0
    return image + (color - image) * np.asarray(ink)[..., None] / 255, labels
