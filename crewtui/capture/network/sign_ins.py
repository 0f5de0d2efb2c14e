"""Exchanges of one credential for another, such as OAuth and STS. They are no spans, so they are never asked about.

Only the form of the answer is kept, with placeholders for its secrets, since programs read its other fields too.
"""

from __future__ import annotations

import itertools
import json
import re
from collections import defaultdict

from ...wire.secrets.marks import ISSUED
from ...wire.stamps import stamp
from .. import spans
from ..overrides import overrides
from . import issued_tokens
from .exchange import Arriving, AsyncArriving, whole
from .http_records import Described
from .purposes import is_grant

_EXPIRY = re.compile(r'(?i)((?:expiration|expires_?at|expires_on|expireTime)"?\s*[:>]\s*"?)(\d{4}(?=-)|\d{10})')
_turns: defaultdict[tuple[str, str | None], itertools.count[int]] = defaultdict(itertools.count)


def stand_in(described: Described) -> Arriving | None:
    """The answer in a replay, or None if the exchange has to be made."""
    forms = overrides.kept.get(_key(described), [])
    own = [form for form in forms if form["owner"] in (described.owner, None)]
    if not own and (overrides.offline or described.owner is None):  # another checkout has other keys, or none
        own = forms
    if own:
        form = own[min(next(_turns[_key(described), described.owner]), len(own) - 1)]
        if form["single_use"] and not overrides.offline:
            return None
        _keep(described, form)
        return described.restored(form["result"])
    if not overrides.offline:
        return None
    if not is_grant(described.request):
        return whole(404, [], b"")
    token = ISSUED + stamp(described.target)
    issued_tokens.expect(None, None, {token: "access_token"})
    answer = {"access_token": token, "token_type": "Bearer", "expires_in": 3600}
    return whole(200, [("Content-Type", "application/json")], json.dumps(answer).encode())


def note(described: Described, response: Arriving | AsyncArriving, body: bytes) -> None:
    if response.status < 400 and (result := described.stored(response, body, is_sign_in=True)):
        result["text"] = _EXPIRY.sub(lambda found: found[1] + "2999".ljust(len(found[2]), "0"), result["text"])
        # A program saves a new refresh token over its old one. A placeholder there would lock it out.
        single_use = "refresh_token" in result["text"] and b"refresh_token" in described.request.body
        _keep(described, {"owner": described.owner, "single_use": single_use, "result": result})


def _keep(described: Described, form: object) -> None:
    spans.link_here().tell({"type": "keep", "key": _key(described), "values": [form]})


def _key(described: Described) -> str:
    """Who signs in, and for what. The fields that are new each time are left out."""
    lasting = re.sub(r"(RoleSessionName|assertion|code|code_verifier)=[^&]*", "", described.body)
    return f"sign-in {stamp(described.action + lasting)}"
