"""The request that a replayed Django view is given, with what the usual middleware would have added."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote, urlencode

from ...wire.protocol import Json
from ..patching import find


def django_request(recorded: Json) -> Any:
    headers = dict(recorded["headers"])
    headers.pop("content-length", None)
    body, content_type = _body(recorded, headers.pop("content-type", ""))
    environ = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in headers.items()}
    request = find("django.test:RequestFactory")().generic(
        recorded["method"], quote(recorded["path"]), body, content_type, QUERY_STRING=recorded["query"], **environ
    )
    request.session = find("django.contrib.sessions.backends.signed_cookies:SessionStore")()  # which stores nothing
    request.session.update(recorded["session"])
    request._messages = find("django.contrib.messages.storage.session:SessionStorage")(request)
    if recorded["is_rest"]:
        parsers = [parser() for parser in find("rest_framework.settings:api_settings").DEFAULT_PARSER_CLASSES]
        request = find("rest_framework.request:Request")(request, parsers)
    if "user" in recorded:
        request.user = user = _user(recorded["user"])

        async def auser() -> Any:
            return user

        request.auser = auser
    return request


def _body(recorded: Json, content_type: str) -> tuple[Any, str]:
    if "form" not in recorded:
        return recorded["body"], content_type
    if not content_type.startswith("multipart/"):
        return urlencode(list(map(tuple, recorded["form"]))), content_type
    fields: dict[str, list[Any]] = {}
    for name, value in recorded["form"]:
        fields.setdefault(name, []).append(value)
    upload = find("django.core.files.uploadedfile:SimpleUploadedFile")
    for name, filename, file_type, content in recorded["files"]:
        fields.setdefault(name, []).append(upload(filename, content, file_type))
    body = find("django.test.client:encode_multipart")(find("django.test.client:BOUNDARY"), fields)
    return body, find("django.test.client:MULTIPART_CONTENT")


def _user(fields: Json) -> Any:
    if not fields:
        return find("django.contrib.auth.models:AnonymousUser")()
    user = find("django.contrib.auth:get_user_model")()()
    vars(user).update(fields)
    return user
