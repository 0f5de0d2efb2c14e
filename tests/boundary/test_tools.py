"""What a tool's result depends on, and what it does to the program's objects. These run on the built-in engine."""

import dataclasses
import re
import shutil
import types

import pytest

from crewtui.capture.tool_watch import large_data, mcp_servers
from crewtui.capture.tool_watch.contents import Contents
from crewtui.capture.tool_watch.mcp_memory import habits_of_functions

from ..support.crews import call
from ..support.project import agent, code, task

# All but the last few depend on the text in the variable VALUE, which the program reads as it starts.
DEPENDENT = """
import collections, configparser, contextvars, dataclasses, functools, importlib, logging, os, tempfile, threading, time
from pathlib import Path
import httpx, numpy, pyarrow.csv, pydantic
import sqlite3, uuid, xml.etree.ElementTree
import in_house, released

VALUE = os.environ["VALUE"]
TABLE = {"prices": {"tea": [VALUE]}}
ROWS = [{"n": n, "note": VALUE if n == 777 else ""} for n in range(3000)]
ARRAY = numpy.array([VALUE])
CLIENT = httpx.Client(base_url=f"http://{VALUE}.example", verify=False)
CUSTOMER = contextvars.ContextVar("customer", default=None)
API_KEY = os.environ.get("SHOP_API_KEY")
TENANT = httpx.Client(headers={"x-tenant": str(uuid.uuid5(uuid.NAMESPACE_DNS, VALUE))}, verify=False)
PAGED = httpx.Client(verify=False)
PAGED.options = {"count": len(VALUE)}
BIG = [{"n": n, "note": VALUE if n == 7777 else ""} for n in range(20_000)]
TREE, DATABASE = xml.etree.ElementTree.parse("data/rates.xml"), sqlite3.connect(":memory:", check_same_thread=False)
DATABASE.execute("create table rates as select ?", [Path("data/rates.xml").read_text()])
INI = configparser.ConfigParser()
INI.read_dict({"shop": {"city": VALUE}})

@dataclasses.dataclass(slots=True)
class Shop:
    cities: set
    def city(self): return sorted(self.cities)

class Options(pydantic.BaseModel):
    _city: str = VALUE

class Rates:
    vat = None
Rates.vat = os.environ["VALUE"]
SHOP, OPTIONS = Shop({VALUE, "Hull", "Bath"}), Options()

def enclosing(city):
    def closure(): return city
    return closure

closure = enclosing(VALUE)
def constant(): return VALUE
def nested(): return TABLE["prices"]["tea"]
def long_list(): return ROWS[777]
def array(): return ARRAY[0]
def client(): return str(CLIENT.base_url)
def settings_file(): return INI["shop"]["city"]
def instance(): return SHOP.city()
def private(): return OPTIONS._city
def class_attribute(): return Rates.vat
def default(): return with_default()
def with_default(city=VALUE): return city
def credential(): return API_KEY[-1]
def unversioned(): return in_house.rate()
def versioned(): return released.rate()
def imported_late():
    import late
    return late.rate()
def imported_by_name(): return importlib.import_module("plug" + "in").RATE
def tenant(): return TENANT.headers["x-tenant"]
def nested_setting(): return PAGED.options
def big_list(): return BIG[7777]
def parsed(): return TREE.getroot().text
def in_memory(): return DATABASE.execute("select * from rates").fetchall()
@functools.cache
def load_tree(*_): return xml.etree.ElementTree.parse("data/rates.xml")
def loads_lazily(): return load_tree().getroot().text
def loaded_lazily(): return load_tree().getroot().text
def native_reader(): return pyarrow.csv.read_csv(Path("data") / "rates.csv").to_pylist()

HERE, LOG, LOCK, STARTED = Path(__file__).parent, logging.getLogger("shop"), threading.Lock(), time.monotonic()
SCRATCH, ENVIRONMENT, CITIES = tempfile.mkdtemp(), {**os.environ, "MODE": "test"}, {"Hull", "Bath", "Ely", "Ayr"}
ON_DISK = sqlite3.connect("shop.db", check_same_thread=False)
def unrelated(): return len([ON_DISK, HERE, LOG, LOCK, STARTED, SCRATCH, ENVIRONMENT, CITIES])
def plain(): return 1
"""

STATEFUL = """
import functools, itertools, os, queue, random, time, urllib.request
CART, COUNT, NUMBERS, JOBS, TIMINGS = [], 0, itertools.count(), queue.Queue(), []
BIG = [[n] for n in range(100_000)]

class Till:
    total = 0
    def __init__(self): self._notes = {}
    def note(self, text): self._notes[text] = Till.total = Till.total + 1

TILL = Till()
def remember(text, seen=[]):
    seen.append(text)
    return seen

@functools.cache
def shelf(): return []

def in_list(): CART.append("tea")
def rebound():
    global COUNT
    COUNT += 1
def in_object(): TILL.note("tea")
def in_default(): remember("tea")
def in_cache(): shelf().append("tea")
def in_iterator(): next(NUMBERS)
def in_big_list(): BIG[7777][0] = "tea"
def in_queue(): JOBS.put("tea")
def in_late_module():
    from store import ITEMS
    ITEMS.append("tea")

def timed(n: int):
    began = time.perf_counter_ns()
    time.sleep(random.SystemRandom().random() / 100)
    TIMINGS.append((n, time.perf_counter_ns() - began))

def send_order():
    import store
    state = [CART, COUNT, TILL._notes, Till.total, remember("end"), shelf(), next(NUMBERS), JOBS.get(), store.ITEMS]
    return f"{state} {BIG[7777]} {sorted(n for n, _ in TIMINGS)} first"
"""


@dataclasses.dataclass
class Row:
    number: int


def write_crew(project, source, calls):
    """One task for each entry of `calls`, whose model makes those calls together."""
    project.write("tools.py", source)
    rules = [
        {"when": f"the {name} step", "unless": f"{made[0]['name']} {{", "tool_calls": made}
        for name, made in calls.items()
    ]
    project.write("replies.yaml", [*rules, {"text": "Done."}])
    tasks = [task(name, "w", tools=[code(f"tools.{made[0]['name']}")], context=[]) for name, made in calls.items()]
    project.write("crew.yaml", {"agents": {"w": agent("Worker")}, "tasks": tasks})


def tool_spans(project):
    return [span for span in project.json("show")["spans"] if span["kind"] == "tool"]


def live_tools(project):
    return {span["name"] for span in tool_spans(project) if span["source"] == "live"}


def release(project, version):
    shutil.rmtree(project.folder.parent / "packages/released-1.0.dist-info", ignore_errors=True)
    project.write(f"../packages/released-{version}.dist-info/RECORD", "released.py,,\n")


def test_a_result_is_served_only_while_all_that_the_tool_can_reach_is_unchanged(project, monkeypatch):
    names = [*re.findall(r"^def (\w+)\(\)", DEPENDENT, re.MULTILINE), "closure"]
    write_crew(project, DEPENDENT, {name: [call(name)] for name in names})
    edited = ["../packages/deeper.py", "late.py", "plugin.py", "data/rates.csv"]
    for name in [*edited, "../packages/released.py"]:
        project.write(name, "rate\n19\n" if name.endswith(".csv") else "RATE = 19\ndef rate(): return RATE\n")
    edited.append(project.write("data/rates.xml", "<rate>19</rate>"))
    project.write("../packages/in_house.py", "from deeper import rate\n")
    release(project, "1.0")
    for name, value in {
        "PYTHONPATH": project.folder.parent / "packages",
        "VALUE": "leeds",
        "SHOP_API_KEY": "Zq8xv7Kp2Lm9a",
    }.items():
        monkeypatch.setenv(name, str(value))
    project.json("run")
    assert [span["error"] for span in tool_spans(project)] == [None] * len(names)
    project.cli("export", "-o", "../run.crewrun")

    monkeypatch.setenv("SHLVL", "7")
    project.json("replay")
    assert live_tools(project) == set()

    monkeypatch.delenv("SHOP_API_KEY")
    release(project, "2.0")
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(shutil.copytree(project.folder, project.folder.parent / "copy", ignore=lambda *_: [".crewtui"]))
        project.json("replay", "../run.crewrun", "--offline")

    monkeypatch.setenv("VALUE", "york")
    monkeypatch.setenv("SHOP_API_KEY", "Zq8xv7Kp2Lm9b")
    for name in edited:
        project.replace(name, "19", "21")
    project.json("replay")
    assert live_tools(project) == set(names) - {"unrelated", "plain"}


def test_what_tools_keep_in_memory_is_there_again_and_raises_no_question(project):
    changing = [
        "in_list",
        "rebound",
        "in_object",
        "in_default",
        "in_cache",
        "in_iterator",
        "in_queue",
        "in_big_list",
        "in_late_module",
    ]
    calls = {name: [call(name)] for name in changing} | {"timed": [call("timed", n=n) for n in range(6)]}
    write_crew(project, STATEFUL, calls | {"order": [call("send_order")]})
    project.write("store.py", "ITEMS = []")
    project.json("run")
    first = tool_spans(project)[-1]["result"]
    assert first.count("tea") == 7

    for _ in range(2):
        project.json("replay", "--offline")

    project.replace("tools.py", "first", "second")
    project.json("replay", "--tools", "rerun")
    assert live_tools(project) == {"send_order"}
    assert tool_spans(project)[-1]["result"] == first.replace("first", "second")

    project.replace("tools.py", 'CART.append("tea")', 'CART.append("jam")')
    assert "CART, which it uses, has changed" in project.cli("replay", code=3).err


def test_native_code_that_is_not_known_counts_as_a_write(project):
    source = """
    import ctypes, os, yaml
    VALUE = os.environ["VALUE"]
    def known(): return yaml.safe_load(VALUE)
    def unknown(): return ctypes.CDLL(None).abs(len(VALUE))
    """
    write_crew(project, source, {name: [call(name)] for name in ("known", "unknown")})
    project.write(".env", "VALUE=a")
    project.json("run")
    project.write(".env", "VALUE=b")
    assert "unknown" in project.cli("replay", code=3).err
    assert tool_spans(project)[0]["source"] == "live"


def test_objects_that_hold_each_other_are_each_read_once():
    def graph(last):
        nodes = [types.SimpleNamespace(number=number) for number in [*range(14), last]]
        for node in nodes:
            node.others = list(nodes)
        return Contents("graph", nodes[0], lambda code: None).parts

    assert graph(14) == graph(14) != graph(15)


@pytest.mark.parametrize("row", [lambda n: {"n": n}, lambda n: {n}, Row])
def test_data_that_is_slow_to_read_is_read_once_in_each_task(monkeypatch, row):
    monkeypatch.setattr(large_data, "_SLOW_SECONDS", -1)
    monkeypatch.setattr(large_data, "is_own_class", lambda cls: cls is Row)
    monkeypatch.setattr(large_data, "is_plain_class", lambda cls: True)
    sizes, whole_stamp = [], large_data._whole_stamp
    monkeypatch.setattr(
        large_data, "_whole_stamp", lambda data, describe: sizes.append(len(data)) or whole_stamp(data, describe)
    )
    data = [row(n) for n in range(10_000)]
    large_data.look_from("one task")
    first = large_data.bulk_stamp(data, repr)
    large_data.look_from("one task")
    assert large_data.bulk_stamp(data, repr) == first and sizes.count(10_000) == 1
    data[7777] = row(-1)
    large_data.look_from("the next")
    assert large_data.bulk_stamp(data, repr) != first


def test_an_mcp_tool_is_sent_again_only_if_it_changes_nothing_but_memory():
    source = """
import os, requests
from mcp.server.fastmcp import FastMCP
server, CART, HELD, SENT = FastMCP("shop"), [], {}, []
def put(item): CART.append(item)
@server.tool()
def add(item): put(item)
def count(): return len(CART)
def order(): requests.post("/", CART), CART.clear()
def connect(): HELD["db"] = requests.Session()
def through_held(): HELD["db"].update()
def erase(name): os.remove(name)
"""
    habits = habits_of_functions([source])
    assert {name for name in habits if habits[name] == (True, False)} == {"put", "add"}
    assert {name for name in habits if not habits[name].changes_memory} == {"count", "erase"}


def test_an_mcp_server_depends_on_the_folders_and_files_that_it_is_told_of(project, monkeypatch):
    monkeypatch.setattr(mcp_servers, "project_folder", lambda: project.folder)
    project.write("shop.py", 'DATA, DB = Path(__file__).parent / "data", os.environ["DB"]')
    for name in ("data/tea.json", "stock.db", "docs/a.md", "other/b.md"):
        project.write(name, "")
    server = mcp_servers.McpServer(["python", "shop.py"], "", {"DB": "stock.db"}, project.folder)
    names = [name.rpartition("/")[2] for name in server.files({"path": "docs"})]
    assert names == ["shop.py", "docs", "stock.db", "tea.json", "a.md"]
