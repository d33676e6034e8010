"""What the page asks of the server. Samples are written by the same code as in `kgan sample`."""

import asyncio
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from keras_kgan import _checks, modalities
from keras_kgan.core.sampling.seeded import SeededSource
from keras_kgan.modality import guarantee, sample_files
from keras_kgan.serving import limits
from keras_kgan.serving.watch import Watch

_MOST_SAVED = 1_000_000


def _number(request: Request, name: str, parse: Callable[[str], Any] = int) -> Any:
    try:
        return parse(request.query_params[name])
    except (KeyError, ValueError):
        raise ValueError(f"`{name}` must be a number.") from None


def _seeds(request: Request, most: int) -> list[int]:
    first = _checks.seed(_number(request, "first"))
    count = _checks.whole("count", _number(request, "count"), 1, most)
    return [(first + step + 2**63) % 2**64 - 2**63 for step in range(count)]


def _where(request: Request) -> list[Any]:
    """Conditions as texts in `where`, and as JSON in `given`, whose lists are ranges."""
    given = json.loads(request.query_params.get("given", "{}"))
    if not isinstance(given, dict):
        raise ValueError("`given` must be a JSON object.")
    cells = [{name: tuple(v) if isinstance(v, list) else v} for name, v in given.items()]
    return [*request.query_params.getlist("where"), *cells]


class PageRoutes:
    """Each request names the version that the page shows, and gets no other's samples."""

    def __init__(self, name: str, watch: Watch, turn: asyncio.Semaphore) -> None:
        self._name, self._watch, self._turn = name, watch, turn

    def routes(self) -> list[Route]:
        works = {
            "samples.json": self._samples,
            "between.json": self._between,
            "where.json": self._where_text,
            "download": self._download,
        }
        return [
            Route("/page/model.json", self._about),
            Route("/page/view.js", self._view),
            *(Route(f"/page/{path}", self._answering(work)) for path, work in works.items()),
        ]

    async def _about(self, request: Request) -> Response:
        version, model = self._watch.current
        modality, privacy = modalities.of(model.units), model.description.get("privacy")
        about = {
            "name": self._name,
            "version": version,
            "kind": modality.name,
            "most_rows": limits.rows_in_a_request(model.units),
            "outputs": model.description.get("outputs", []),
            "controls": modality.controls(),
            "can_truncate": model.can_truncate,
            "privacy": privacy and guarantee.in_words(privacy),
            "suffixes": modality.downloads,
            "has_parents": modality.has_parents,
        }
        return JSONResponse(about)

    async def _view(self, request: Request) -> Response:
        view = modalities.of(self._watch.current[1].units).view
        headers = {"Cache-Control": "no-cache"}
        return FileResponse(view, media_type="text/javascript", headers=headers)

    def _answering(self, work: Callable[[Request, SeededSource, list[Any]], Response]) -> Any:
        async def answer(request: Request) -> Response:
            version, model = self._watch.current
            if request.query_params.get("version") != str(version):
                raise HTTPException(409, f"The server has moved on to version {version}.")
            try:
                has_truncation = "truncation" in request.query_params
                source = model.truncated(
                    _number(request, "truncation", float) if has_truncation else 1
                )
                async with self._turn:
                    return await asyncio.to_thread(work, request, source, _where(request))
            except ValueError as error:
                raise HTTPException(400, str(error)) from None

        return answer

    def _samples(self, request: Request, model: SeededSource, where: list[Any]) -> Response:
        seeds = _seeds(request, limits.rows_in_a_request(model.units))
        return JSONResponse(modalities.of(model.units).shown_for(model, seeds, where))

    def _where_text(self, request: Request, model: SeededSource, where: list[Any]) -> Response:
        """The page takes the file's own spellings, and an export only standard ones."""
        if not where:
            return JSONResponse("")
        model.units.conditions(where)
        return JSONResponse(model.units.conditions_as_text(where))

    def _between(self, request: Request, model: SeededSource, where: list[Any]) -> Response:
        share = _checks.number("at", _number(request, "at", float), 0, 1)
        sample = model.between([_number(request, "from")], [_number(request, "to")], [share], where)
        return JSONResponse(modalities.of(model.units).shown(sample))

    def _download(self, request: Request, model: SeededSource, where: list[Any]) -> Response:
        modality, asked = modalities.of(model.units), request.query_params
        suffix = _checks.one_of(
            "suffix", asked.get("suffix", modality.downloads[0]), modality.downloads
        )
        modality = modality.parents() if "parents" in asked else modality
        folder = tempfile.TemporaryDirectory()
        path = Path(folder.name, f"samples{suffix}")
        sample_files.write(model, modality, path, None, 0, _seeds(request, _MOST_SAVED), where)
        return FileResponse(path, background=BackgroundTask(folder.cleanup))
