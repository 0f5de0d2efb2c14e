"""smtplib. Each mail is a span. In a replay, connecting and logging in are put off until a mail is really sent."""

from __future__ import annotations

import ast
import email
import email.policy
import functools
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...wire.protocol import Stamps
from .. import boundary, environment, spans
from ..generated_ids import GeneratedIds
from ..patching import Original, wrap_method
from .request_span import RequestSpan, in_program, is_rerun, shown

_STEPS = ("connect", "helo", "ehlo", "starttls", "login", "auth", "docmd", "mail", "rcpt")
_REPLIES = {"connect": 220, "starttls": 220, "login": 235, "auth": 235, "quit": 221}
_FEATURES = {"starttls": "", "auth": "PLAIN LOGIN", "smtputf8": "", "8bitmime": ""}
_NEW_EACH_TIME = ("date", "message-id", "resent-date", "resent-message-id", "dkim-signature")


@dataclass
class _Session:
    host: str = ""
    login: str = ""
    is_open: bool = False
    put_off: list[Callable[[], Any]] = field(default_factory=list)
    # For a program that calls `mail`, `rcpt` and `data` by itself.
    addresses: list[str] = field(default_factory=list)
    envelope: list[Callable[[], Any]] = field(default_factory=list)


def patch(smtplib: Any) -> None:
    for name in _STEPS:
        wrap_method(smtplib.SMTP, name, _step)
    wrap_method(smtplib.SMTP, "sendmail", _send_mail)
    wrap_method(smtplib.SMTP, "data", _send_data)


def _step(original: Original, smtp: Any, *args: Any, **kwargs: Any) -> Any:
    name, values = original.__name__, [*args, *kwargs.values()]
    if name == "login" and in_program():
        spans.hide(args[1] if args[1:] else kwargs.get("password"))
    if not boundary.watching():
        return original(smtp, *args, **kwargs)
    if name == "connect":
        vars(smtp)["_crewtui_session"] = _Session(":".join(str(each) for each in values[:2] if each))
    session, step = _session(smtp), functools.partial(original, smtp, *args, **kwargs)
    if name == "login":
        session.login = f"{args} {kwargs}"
    if is_envelope := name in ("mail", "rcpt"):
        session.addresses.append(str(values[0]))
    if not is_rerun() or (session.is_open and not is_envelope):
        with boundary.unwatched():
            return step()
    (session.envelope if is_envelope else session.put_off).append(step)
    if name in ("ehlo", "helo") and not session.is_open:
        smtp.ehlo_resp, smtp.does_esmtp, smtp.esmtp_features = b"OK", True, dict(_FEATURES)
    command = str(values[0]).lower().partition(" ")[0] if name == "docmd" else name
    return _REPLIES.get(command, 250), b"OK"


def _send_mail(original: Original, smtp: Any, from_addr: str, to_addrs: Any, msg: Any, *args: Any, **more: Any) -> Any:
    send = functools.partial(original, smtp, from_addr, to_addrs, msg, *args, **more)
    recipients = [to_addrs] if isinstance(to_addrs, str) else to_addrs
    return _deliver(smtp, from_addr, recipients, msg, send, success={}) if boundary.watching() else send()


def _send_data(original: Original, smtp: Any, msg: Any) -> Any:
    if not boundary.watching():
        return original(smtp, msg)
    session = _session(smtp)
    (sender, *recipients), envelope = session.addresses or [""], session.envelope
    session.addresses, session.envelope = [], []

    def send() -> Any:
        for step in envelope:
            step()
        return original(smtp, msg)

    return _deliver(smtp, sender, recipients, msg, send, success=(250, b"OK"))


def _deliver(smtp: Any, sender: str, recipients: Any, message: Any, send: Callable[[], Any], success: Any) -> Any:
    session, to = _session(smtp), ", ".join(map(str, recipients))
    is_known = not environment.has_placeholder(session.login)
    stamps: Stamps = {"credential:its login": boundary.credential_stamp(session.login)} if is_known else {}
    body = GeneratedIds().neutralise(_readable(message))
    action = f"mail from {sender} to {to} through {session.host}"
    call = RequestSpan(
        "smtp", f"mail to {to}", action, body, effect="writes", target=session.host, host=session.host, stamps=stamps
    )
    if not call.begin().is_live:
        try:
            result = call.served()
        except OSError as error:
            _restore_fields(error)
            raise
        return ast.literal_eval(result["text"]) if result else success
    with call.working():
        environment.require_real_keys(session.login + body)
        _open(smtp, session)
        reply = send()
    call.finish({"status": "sent", "text": repr(reply)})
    return reply


def _open(smtp: Any, session: _Session) -> None:
    if session.put_off:
        smtp.ehlo_resp, smtp.does_esmtp, smtp.esmtp_features = None, False, {}
        for step in session.put_off:
            step()
    session.put_off, session.is_open = [], True


def _session(smtp: Any) -> _Session:
    session: _Session = vars(smtp).setdefault("_crewtui_session", _Session())
    return session


def _readable(message: str | bytes) -> str:
    """A mail as text, with its parts decoded.

    The date, the id and the boundaries are left out, since they are new each time.
    """
    data = message.encode(errors="replace") if isinstance(message, str) else bytes(message)
    lines = []
    for part in email.message_from_bytes(data, policy=email.policy.compat32).walk():
        headers = (f"{name}: {value}" for name, value in part.items() if name.lower() not in _NEW_EACH_TIME)
        lines += [re.sub(r';\s*boundary="?[^";]*"?', "", each) for each in headers]
        if isinstance(content := part.get_payload(decode=True), bytes):
            lines += ["", shown(content)]
    return "\n".join(lines)


def _restore_fields(error: OSError) -> None:
    """smtplib's errors have fields such as `smtp_code`, and their message is the arguments that set them."""
    with suppress(SyntaxError, TypeError, ValueError):
        arguments = ast.literal_eval(str(error))
        type(error).__init__(error, *arguments if isinstance(arguments, tuple) else [arguments])
