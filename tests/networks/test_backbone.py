"""Our statement of ConvNeXt, against a widely used one; and how its weights are fetched."""

import hashlib
import re
from types import SimpleNamespace

import huggingface_hub
import pytest
import safetensors.torch
import torch

from treadbase.errors import ModelError
from treadbase.networks import backbone
from treadbase.networks.runtime import device

# From the names in timm's file to those of `transformers`.
RENAMING = {
    r"^stem\.0": "embeddings.patch_embeddings",
    r"^stem\.1": "embeddings.layernorm",
    r"^head\.norm": "layernorm",
    r"^stages": "encoder.stages",
    r"\.downsample\.": ".downsampling_layer.",
    r"\.blocks\.": ".layers.",
    r"\.conv_dw\.": ".dwconv.",
    r"\.norm\.": ".layernorm.",
    r"\.mlp\.fc": ".pwconv",
    r"\.gamma": ".layer_scale_parameter",
}


def their_convnext():
    from transformers import ConvNextConfig, ConvNextModel  # Only this test waits for it.

    weights = {}
    for name, weight in safetensors.torch.load_file(backbone.backbone_file()).items():
        for pattern, replacement in RENAMING.items():
            name = re.sub(pattern, replacement, name)
        if not name.startswith("head.fc"):
            weights[name] = weight
    with torch.device("meta"):  # which skips drawing 28 million random weights
        network = ConvNextModel(ConvNextConfig())
    network.load_state_dict(weights, assign=True)
    return network.to(device()).eval()


def test_every_stage_equals_that_of_transformers_with_the_same_weights(monkeypatch):
    monkeypatch.setattr(backbone, "fast_dtype", lambda: torch.float32)
    monkeypatch.setattr(backbone, "_weights", backbone._weights.__wrapped__)  # past the cache
    images = torch.rand(2, 3, 96, 70, generator=torch.Generator().manual_seed(0)).to(device())
    theirs = their_convnext()
    with torch.no_grad():
        expected = theirs.embeddings((images - backbone.PIXEL_MEAN) / backbone.PIXEL_SPREAD)
        maps = backbone.backbone_features(images)
        for found, stage in zip(maps, theirs.encoder.stages, strict=True):
            expected = stage(expected)
            assert found.shape == expected.shape
            assert (found - expected).abs().max() < 1e-4 * expected.abs().max()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub that holds only its branch, and an empty cache."""
    file = tmp_path / "models--timm--convnext_tiny.fb_in22k/snapshots/any-commit/model.safetensors"
    file.parent.mkdir(parents=True)
    hub = SimpleNamespace(cached=file, serves=b"sound", calls=0)

    def download(name, filename, force_download):
        hub.calls += 1
        if hub.serves is None:
            raise ConnectionError
        if force_download or not file.exists():
            file.write_bytes(hub.serves)
        return str(file)

    monkeypatch.delenv("TREADBASE_MODELS", raising=False)
    monkeypatch.setattr(backbone, "SHA256", hashlib.sha256(b"sound").hexdigest())
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return hub


@pytest.mark.parametrize(("cached", "calls"), [(None, 1), (b"damaged", 1), (b"sound", 0)])
def test_the_hub_is_asked_only_while_no_sound_file_is_cached(hub, cached, calls):
    if cached:
        hub.cached.write_bytes(cached)
    for _ in range(2):
        assert backbone.backbone_file().read_bytes() == b"sound"
    assert hub.calls == calls


@pytest.mark.parametrize("serves", [None, b"another file"])
def test_no_answer_or_a_wrong_one_is_one_error_that_gives_the_cure(hub, serves):
    hub.serves = serves
    with pytest.raises(ModelError, match=r"could not be downloaded.*treadbase models FOLDER"):
        backbone.backbone_file()
    assert hub.calls == 1
