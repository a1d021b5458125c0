"""Other people's weights, which are downloaded rather than shipped, and checked by hash."""

import os
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from treadbase.errors import ModelError
from treadbase.files import sha256_of


@dataclass(frozen=True)
class Pretrained:
    """One model's weights on the Hugging Face hub."""

    hub_name: str
    commit: str
    sha256: str
    command: str = "treadbase models FOLDER"  # prepares a machine with no internet

    @property
    def file_name(self) -> str:
        """In a folder that `treadbase models` wrote."""
        return f"{self.hub_name.partition('/')[2]}.safetensors"

    def file(self) -> Path:
        """From the folder in TREADBASE_MODELS if that is set, else from the hub."""
        if not (folder := os.environ.get("TREADBASE_MODELS")):
            return self.from_hub()
        path = Path(folder) / self.file_name
        if not self._is_sound(path):
            raise self._error(f"{path} is {'damaged' if path.exists() else 'missing'}")
        return path

    def from_hub(self) -> Path:
        """Once a sound file is in the cache, the hub is never contacted again."""
        from huggingface_hub import hf_hub_download

        failure = None
        # Unless a download is forced, the hub's client hands back a damaged copy again, and keeps a
        # user with no internet waiting while it retries. Some mirrors hold only the branch.
        for fetch, revision in product((False, True), (self.commit, "main")):
            try:
                file = hf_hub_download(
                    self.hub_name,
                    "model.safetensors",
                    revision=revision,
                    local_files_only=not fetch,
                    force_download=fetch,
                )
            except Exception as error:  # The hub's errors share no base class.
                failure = error
                continue
            if self._is_sound(Path(file)):
                return Path(file)
        raise self._error(f"the model {self.hub_name} could not be downloaded") from failure

    def _is_sound(self, path: Path) -> bool:
        return path.is_file() and sha256_of(path) == self.sha256

    def _error(self, trouble: str) -> ModelError:
        return ModelError(
            f"{trouble}; on a connected machine run `{self.command}`, copy FOLDER here, "
            "and set TREADBASE_MODELS to it"
        )


CONVNEXT = Pretrained(
    "timm/convnext_tiny.fb_in22k",
    commit="342f2588bb2ea79d793d0712c9be16ec6ae0149a",
    sha256="2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b",
)
# Only training needs this one.
DINOV2 = Pretrained(
    "facebook/dinov2-base",
    commit="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    command="treadbase models FOLDER --teacher",
)
