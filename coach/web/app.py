"""The Flask app: one page, two calls, and the guards around them."""

import secrets
import sqlite3
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import idna
from flask import Flask, Response, abort, request, session
from werkzeug.exceptions import HTTPException

from coach.web.site import Outdated, Site
from coach.web.store import study_id
from coach.web.visitors import Visitor
from teamenvs import InputError

MAX_BODY = 256 * 1024
_COOKIE = "teamcoach_"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
# Flask would ask the system, and some map .js to text/plain, which browsers refuse to run.
_TYPES = {"": "text/html", ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class PublicAddress(NamedTuple):
    """Where participants reach a study through a proxy."""

    origin: str
    host: str

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            default_port = {"http": 80, "https": 443}[parts.scheme]
            port = "" if parts.port in (None, default_port) else f":{parts.port}"
            if host := parts.hostname:
                host = host if host.isascii() else idna.encode(host, uts46=True).decode()  # As browsers send it.
                return cls(f"{parts.scheme}://{host}{port}", host)
        except (KeyError, ValueError):
            pass
        raise InputError(f"--url must be an address such as https://study.example.org, not {url!r}")


def create_app(site: Site, public: PublicAddress | None = None) -> Flask:
    app = Flask(__name__)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config.update(
        SECRET_KEY=site.secret,
        MAX_CONTENT_LENGTH=MAX_BODY,
        TRUSTED_HOSTS=["127.0.0.1", "localhost", *([public.host] if public else [])],
        # Browsers share cookies between the ports of a host, so each study names its own.
        SESSION_COOKIE_NAME=_COOKIE + study_id(site.secret),
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=public is not None and public.origin.startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=90),
    )

    def visitor() -> Visitor:
        return Visitor.from_link(session["browser"], request.args, site.id_parameters)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.endpoint in ("screen", "command"):
            origins = (None, f"http://{request.host}", public and public.origin)
            site_header = request.headers.get("Sec-Fetch-Site", "none")
            if request.origin not in origins or site_header not in ("same-origin", "none"):
                abort(403, "Requests from other sites are refused")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.is_json:
            response.cache_control.no_store = True
        elif request.endpoint in ("page", "static"):
            response.mimetype = _TYPES[PurePosixPath(request.path).suffix.lower()]
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/screen")
    def screen() -> Any:
        if "browser" not in session:
            session["browser"], session.permanent = secrets.token_urlsafe(24), site.study.kind != "play"
        return site.screen(visitor())

    @app.post("/api/command")
    def command() -> Any:
        if "browser" not in session:
            if any(name.startswith(_COOKIE) for name in request.cookies):
                abort(403, "The server was started afresh after this page was loaded. Please reload it")
            abort(403, "This page needs its cookie. Please allow cookies, and reload")
        try:
            body = request.get_json()
        except RecursionError:
            body = None
        if not isinstance(body, dict):
            abort(400, "A command is a JSON object")
        try:
            return site.command(visitor(), body)
        except Outdated:
            return site.screen(visitor(), body.get("participant")), 409

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> Any:
        return {"error": str(error)}, 400

    @app.errorhandler(sqlite3.OperationalError)
    def put_off(error: sqlite3.OperationalError) -> Any:
        """Another program holds a lock, or the disk is full. Nothing was stored, and the page will try again."""
        app.logger.warning("Participants are waiting for the database: %s", error)
        return {"error": "The server cannot save just now"}, 503

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    return app
