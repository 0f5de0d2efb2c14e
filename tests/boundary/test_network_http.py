"""HTTP through each client: a replay gives the program the same responses, and sends nothing."""

import ast
import os
import socket
import subprocess
import sys
import textwrap
import time

import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from crewtui import Session
from crewtui.capture.network.exchange import HttpRequest
from crewtui.capture.network.purposes import purpose_of

from ..support.world import COOKIE, stored, write_hook

EVERY_CLIENT = """
import asyncio, gzip, http.client, io, os, urllib.error, urllib.request
import aiohttp, botocore.awsrequest, botocore.httpsession, httpx, httpx2, requests, urllib3

WEB = os.environ["WEB"]
PAGES = [WEB + path for path in ("/page?q=1", "/gzip", "/binary", "/moved", "/stream")]


def parts():
    yield b"one"
    yield b"two"


def main():
    for library in httpx, httpx2:
        with library.Client(follow_redirects=True) as client:
            yield [client.get(page).content for page in PAGES], client.head(PAGES[0]).headers["content-type"]
            yield client.post(WEB + "/mail", files={"file": io.BytesIO(b"\\xff")}).json()
            yield client.put(WEB + "/mail", content=parts()).json()
            with client.stream("POST", WEB + "/stream") as response:
                yield list(response.iter_lines())
    with requests.Session() as session:
        yield [session.get(page).content for page in PAGES], session.head(PAGES[0]).reason
        yield session.post(WEB + "/mail", files={"file": io.BytesIO(b"a")}).json()
        yield session.post(WEB + "/mail", data=parts()).json()
        yield list(session.post(WEB + "/stream", stream=True).iter_lines())
    yield [urllib3.request("GET", page).data for page in PAGES]
    signed = botocore.awsrequest.AWSRequest("PUT", WEB + "/bucket", data=io.BytesIO(b"abc")).prepare()
    yield botocore.httpsession.URLLib3Session().send(signed).content
    yield [urllib.request.urlopen(page).read() for page in PAGES if "gzip" not in page]
    yield gzip.decompress(urllib.request.urlopen(WEB + "/gzip").read())
    urllib.request.urlopen(WEB + "/stream", b"never read")
    connection = http.client.HTTPConnection(WEB.removeprefix("http://"))
    for body in b"first", parts():
        connection.request("POST", "/mail", body)
        yield connection.getresponse().read()
    yield asyncio.run(in_a_loop())


async def in_a_loop():
    found = []
    for library in httpx, httpx2:
        async with library.AsyncClient(follow_redirects=True) as client:
            found += [(await client.get(page)).content for page in PAGES]
            async with client.stream("POST", WEB + "/stream", json={}) as response:
                found += [line async for line in response.aiter_lines()]
    async with aiohttp.ClientSession() as session:
        found += [await (await session.get(page)).read() for page in PAGES]
        found.append((await session.head(PAGES[0])).status)
        found.append(await (await session.post(WEB + "/mail", data={"file": io.BytesIO(b"a")})).json())
        async with session.post(WEB + "/stream", json={}) as response:
            found += [line async for line in response.content]
    return found
"""


def test_every_client_behaves_as_it_does_alone_and_is_then_served(project, web):
    write_hook(project, EVERY_CLIENT)
    subprocess.run([sys.executable, "-c", "import hook; hook.before({})"], check=True)
    alone, sent, web.count = project.take(), web.take(), 0
    project.cli("run")
    assert (project.take(), web.take()) == (alone, sent)
    project.cli("replay")
    assert (project.take(), web.take()) == (alone, [])


def program(project, body):
    head = "import asyncio, os, socket, urllib.request, httpx, requests\nWEB = os.environ['WEB']\ndef main():\n"
    write_hook(project, head + textwrap.indent(textwrap.dedent(body), "    "))


def test_a_changed_write_waits_and_a_changed_read_does_not(project, web):
    program(project, "yield requests.get(WEB + '/page/a').ok, requests.post(WEB + '/mail', 'first').status_code")
    project.cli("run")
    web.take()
    project.replace("program.py", "/page/a", "/page/b")
    project.replace("program.py", "first", "second")
    project.cli("replay", "--offline", code=3)
    assert web.take() == []
    project.cli("replay", "1", code=3)
    assert web.take() == ["GET /page/b"]
    project.take()
    project.cli("replay", "1", "--tools", "stub")
    assert project.take() == ["(True, 200)"]
    assert "POST /mail" not in web.take()
    project.write("crewtui.toml", f'[requests]\n"{web.url}/mail" = "reads"')
    project.cli("replay", "1")
    assert web.take() == ["POST /mail"]


def test_credentials_are_not_stored_and_a_change_of_one_is_noticed(project, web):
    program(
        project,
        """
        who = open("who.txt").read()
        yield requests.get(WEB + "/page", {"api_key": f"query-{who}-83749201"}).ok
        yield requests.get(WEB + "/page/h", headers={"Authorization": f"Bearer header-{who}-83749201"}).ok
        yield requests.get(WEB + "/page/t", headers={"X-Tenant": who}).ok
        yield requests.get(WEB + "/page/same", headers={"X-Request-Id": who}).ok
        """,
    )
    project.write("who.txt", "ann")
    project.cli("run")
    assert b"83749201" not in stored(project)
    web.take()
    project.write("who.txt", "bob")
    project.cli("replay", "--offline")
    project.cli("replay", "1")
    assert web.take() == ["GET /page?api_key=query-bob-83749201", "GET /page/h", "GET /page/t"]


def test_tokens_and_cookies_are_placeholders_until_a_live_request_needs_them(project, web):
    program(
        project,
        """
        session = requests.Session()
        form = {"grant_type": "client_credentials", "client_secret": "x9-83749201"}
        grant = session.post(WEB + "/oauth", form).json()
        session.get(WEB + "/cookie")
        session.headers["Authorization"] = "Bearer " + grant["access_token"]
        yield grant["region"], session.get(WEB + "/page/one").json()
        """,
    )
    project.cli("run")
    first, everything = project.take(), stored(project)
    assert not any(secret.encode() in everything for secret in ("t0ken-abc", COOKIE, "83749201"))
    web.take()
    project.cli("replay")
    assert (project.take(), web.take()) == (first, [])
    project.replace("program.py", "/page/one", "/page/two")
    project.cli("replay")
    assert sorted(web.take()) == ["GET /cookie", "GET /page/two", "POST /oauth"]
    assert web.last_headers["Authorization"].startswith("Bearer t0ken-abc")
    assert web.last_headers["Cookie"].startswith(f"visit={COOKIE}")


def test_a_live_aws_request_is_signed_again_with_the_keys_that_a_placeholder_stood_for(project, web):
    program(
        project,
        """
        import boto3
        place = {"endpoint_url": WEB + "/sts", "region_name": "eu-west-1"}
        sts = boto3.client("sts", aws_access_key_id="AKIA83749201", aws_secret_access_key="own-83749201", **place)
        keys = sts.assume_role(RoleArn="arn:aws:iam::1:role/clerk", RoleSessionName="one")["Credentials"]
        session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
        yield session.client("s3", **place | {"endpoint_url": WEB}).get_object(Bucket="page", Key="a")["Body"].read()
        """,
    )
    project.cli("run")
    assert b"83749201" not in stored(project)
    web.take()
    project.replace("program.py", 'Key="a"', 'Key="b"')
    project.cli("replay")
    assert web.take() == ["POST /sts", "GET /page/b"]
    sent, signature = web.last_headers, web.last_headers["Authorization"].rpartition("=")[2]
    signed = sent["Authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    request = AWSRequest("GET", f"{web.url}/page/b", {name: sent[name] for name in signed})
    request.context["timestamp"] = sent["X-Amz-Date"]
    signer = S3SigV4Auth(Credentials("ASIA83749201X", "lent-83749201"), "s3", "eu-west-1")
    assert signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request) == signature
    assert sent["X-Amz-Security-Token"] == "session-83749201"


def test_a_failure_is_tried_again_and_offline_is_raised_as_its_own_class(project, web):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        program(
            project,
            f"""
            import aiohttp
            async def through_aiohttp(address):
                async with aiohttp.ClientSession() as session:
                    await session.get(address)
            yield requests.get(WEB + "/busy").status_code
            for get, failure in [
                (requests.get, requests.ConnectionError),
                (httpx.get, httpx.ConnectError),
                (urllib.request.urlopen, urllib.error.URLError),
                (lambda address: asyncio.run(through_aiohttp(address)), aiohttp.ClientConnectorError),
            ]:
                try:
                    get("http://127.0.0.1:{closed.getsockname()[1]}/")
                except failure:
                    yield failure.__name__
            """,
        )
        project.cli("run")
        first = project.take()
        assert (len(first), web.take()) == (5, ["GET /busy"])
        project.cli("replay", "--offline")
        assert (project.take(), web.take()) == (first, [])
        project.cli("replay")
        assert web.take() == ["GET /busy"]


def test_what_is_too_long_to_store_passes_through_and_is_fetched_again(project, web):
    program(
        project,
        """
        async def ticks():
            async with httpx.AsyncClient() as client, client.stream("GET", WEB + "/endless") as response:
                async for line in response.aiter_lines():
                    return line
        yield len(requests.get(WEB + "/huge").content)
        with requests.get(WEB + "/endless", stream=True) as response:
            yield next(response.iter_lines())
        yield asyncio.run(ticks())
        yield requests.post(WEB + "/v1/traces", b"telemetry").ok
        """,
    )
    project.cli("run")
    assert list(map(ast.literal_eval, project.take())) == [11 << 20, b"tick", "tick", True]
    assert web.take()[-1] == "POST /v1/traces"
    project.cli("replay")
    assert web.take() == ["GET /huge", "GET /endless", "GET /endless"]


@pytest.mark.parametrize(
    ("method", "path", "body", "purpose"),
    [
        ("GET", "/blog/posts/1", b"", "reads"),
        ("GET", "/bot1/sendMessage?text=a", b"", "writes"),
        ("GET", "/jobs/trigger", b"", "writes"),
        ("POST", "/v1/embeddings", b"{}", "reads"),
        ("POST", "/v1/messages/count_tokens", b"{}", "reads"),
        ("DELETE", "/v1/embeddings", b"", "writes"),
        ("POST", "/v1/checkout/sessions", b"{}", "writes"),
        ("POST", "/v1/tokens", b"{}", "writes"),
        ("POST", "/", b"Action=AssumeRole&Version=1", "sign-in"),
        ("POST", "/mcp", b'{"method":"tools/list","jsonrpc":"2.0"}', "handshake"),
        ("POST", "/mcp", b'{"method":"tools/call","jsonrpc":"2.0"}', "writes"),
    ],
)
def test_what_a_request_is_for(method, path, body, purpose):
    assert purpose_of(HttpRequest(method, f"http://127.0.0.1{path}", [], body)) == purpose


def test_a_pause_uses_up_no_timeout_and_a_request_can_be_tried_afresh(project, web):
    source = """
    import asyncio, os, aiohttp

    async def fetch(path):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=0.5)) as client:
            return len(await (await client.get(os.environ["WEB"] + path)).read())

    def main():
        yield asyncio.run(fetch("/page")) > 0
        try:
            "SLOW" in os.environ and asyncio.run(fetch("/endless"))
        except TimeoutError:
            yield "timed out"
    """
    write_hook(project, source)
    project.cli("run")
    project.take(), web.take()
    os.environ["SLOW"] = "1"
    with Session.replay(1) as session:
        session.wait()
        request = next(span for span in session.load_run(1).spans if span.kind == "request")
        session.view(request.run)
        web.take(), project.take()
        assert session.retry_from(request).wait().stop.span.kind == "request"
        time.sleep(0.6)
        session.resume().wait()
    assert (web.take(), project.take()) == (["GET /page", "GET /endless"], ["True", "'timed out'"])
