"""HTTP through each client: a replay gives the program the same responses, and sends nothing."""

import subprocess
import sys

import pytest

from ..support.world import Web, write_hook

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


@pytest.fixture
def web(monkeypatch):
    with Web() as running:
        monkeypatch.setenv("WEB", running.url)
        yield running


def stored(project):
    return b"".join(path.read_bytes() for path in (project.folder / ".crewtui").rglob("*") if path.is_file())


def test_every_client_behaves_as_it_does_alone_and_is_then_served(project, web):
    write_hook(project, EVERY_CLIENT)
    subprocess.run([sys.executable, "-c", "import hook; hook.before({})"], check=True)
    alone, sent, web.count = project.take(), web.take(), 0
    project.cli("run")
    assert (project.take(), web.take()) == (alone, sent)
    project.cli("replay")
    assert (project.take(), web.take()) == (alone, [])
