"""What the routes share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Annotated
from urllib.parse import unquote

import numpy as np
import torch
from fastapi import Depends, Header, Request, Response

from treadbase.cases.casebook import Casebook
from treadbase.images import encode_image
from treadbase.library.library import Library
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.parallel import CORES


class Bench:
    def __init__(self, library: Library) -> None:
        self.library, self.store = library, library.store
        self.book = Casebook(library.store.path)
        self._searching = threading.Lock()
        # Decoding 50 megapixels takes a second, and every pan asks for a new view.
        self._decoded = lru_cache(2)(self.book.mark)
        self._prepared = lru_cache(2)(self._prepare)

    def mark(self, id: int, recipe: Recipe | None = None) -> Mark:
        stored = self.book.mark_record(id)["recipe"]
        return self._prepared(id, recipe.model_dump_json() if recipe else stored)

    def forget(self) -> None:
        self._decoded.cache_clear()
        self._prepared.cache_clear()

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Searches take turns on all cores, so that each gives exactly what it would alone."""
        with self._searching:
            torch.set_num_threads(CORES)
            yield

    def _prepare(self, id: int, recipe: str) -> Mark:
        return replace(self._decoded(id), recipe=Recipe.model_validate_json(recipe))


def jpeg(image: np.ndarray) -> Response:
    return Response(encode_image(image, ".jpg"), media_type="image/jpeg")


def _bench(request: Request) -> Bench:
    return request.app.state.bench


def _examiner(
    x_examiner: Annotated[str, Header(max_length=600, description="A name, percent-encoded.")] = "",
) -> str:
    return unquote(x_examiner).strip()


async def _body(request: Request) -> bytes:
    return await request.body()


TheBench = Annotated[Bench, Depends(_bench)]
Examiner = Annotated[str, Depends(_examiner)]
Upload = Annotated[bytes, Depends(_body)]
