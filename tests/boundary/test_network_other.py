"""Mail, processes, databases and plain sockets: each happens once, unless the user says otherwise."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest

from crewtui.capture.network.native_drivers import patch_uvloop
from crewtui.capture.network.statements import effect_of

from ..support.crews import call
from ..support.project import agent, code, task
from ..support.world import postgres, stored, write_hook

MAIL = """
import os, smtplib
from email.message import EmailMessage
from email.utils import formatdate, make_msgid


def main():
    message = EmailMessage()
    message["From"], message["To"] = "me@a.test", "you@a.test"
    message["Date"], message["Message-ID"] = formatdate(), make_msgid()
    message.set_content("Our offer")
    message.add_attachment(b"\\xff", maintype="image", subtype="png")
    with smtplib.SMTP("127.0.0.1", int(os.environ["MAIL_PORT"]), "here") as smtp:
        smtp.login("me", "mail-83749201")
        yield smtp.send_message(message)
        try:
            smtp.sendmail("me@a.test", "nobody@a.test", "Hello")
        except smtplib.SMTPRecipientsRefused as error:
            yield error.recipients
        smtp.mail("me@a.test")
        smtp.rcpt("them@a.test")
        yield smtp.data("By hand")
"""

PROCESSES = """
import asyncio, multiprocessing, os, platform, subprocess, sys, urllib.request

THEN = " & " if os.name == "nt" else "; "
COPY = f'"{sys.executable}" -Sc "print(input())"'

def noting(name, *more):
    return THEN.join([f"echo {name}>> {os.path.join('..', 'started')}", "echo out", "echo err>&2", *more])

async def in_a_loop():
    process = await asyncio.create_subprocess_shell(noting("loop", "exit 4"), stdout=subprocess.PIPE)
    return await process.communicate(), process.returncode

def fetch(number):
    return urllib.request.urlopen(f"{os.environ['WEB']}/mail", b"%d" % number).status

def main():
    yield subprocess.run(noting("run", COPY, "exit 3"), shell=True, capture_output=True, text=True, input="fed")
    yield subprocess.check_output([sys.executable, "-Su", "script.py"], stderr=subprocess.STDOUT)
    yield os.system(noting("system", "exit 2")), os.popen(noting("popen")).read()
    with open("output.txt", "w") as file:
        subprocess.call(noting("file"), shell=True, stdout=file, stderr=file)
    yield open("output.txt").read()
    count = [sys.executable, "-Sc", "print(*range(30000), sep=chr(10))"]
    with subprocess.Popen(count, stdout=subprocess.PIPE) as process:
        yield sum(map(int, process.stdout))
    try:
        subprocess.run(["./missing"])
    except FileNotFoundError as error:
        yield error.errno
    yield asyncio.run(in_a_loop()), platform.processor()
    if hasattr(os, "fork"):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            yield pool.map(fetch, range(3))
"""

SQLITE = """
import asyncio, sqlite3, aiosqlite, sqlalchemy

async def in_a_loop():
    async with aiosqlite.connect("shop.db") as database:
        await database.execute("insert into orders values ('aiosqlite')")
        await database.commit()

def main():
    scratch = sqlite3.connect(":memory:")
    scratch.executescript("create table t (a); insert into t values (1)")
    with sqlite3.connect("shop.db") as database:
        database.execute("pragma foreign_keys = on")
        database.execute("create table if not exists orders (item)")
        yield database.execute("select count(*) from orders").fetchone()
        if open("mode.txt").read() == "reads":
            return
        database.execute("insert into orders values (?)", ["execute"])
        database.cursor().executemany("insert into orders values (?)", [["many"]])
    with sqlalchemy.create_engine("sqlite:///shop.db").begin() as connection:
        connection.execute(sqlalchemy.text("insert into orders values ('sqlalchemy')"))
    asyncio.run(in_a_loop())
    direct = sqlite3.Connection("shop.db", isolation_level=None)
    direct.execute("insert into orders values ('direct')")
    assert isinstance(scratch, sqlite3.Connection) and isinstance(database, sqlite3.Connection)
"""

POSTGRES = """
import asyncio, asyncpg, psycopg, psycopg2, psycopg2.extras
from psycopg import sql

ADDRESS = open("../address").read()
STATEMENT = open("statement.sql").read()

async def in_a_loop():
    async with await psycopg.AsyncConnection.connect(ADDRESS) as connection:
        await connection.execute(STATEMENT)
    connection = await asyncpg.connect(ADDRESS)
    await connection.execute(STATEMENT)
    await (await connection.prepare(STATEMENT)).fetch()
    await connection.close()

def main():
    with psycopg.connect(ADDRESS) as connection:
        connection.execute("create table if not exists orders (item text)")
        connection.execute(sql.SQL(STATEMENT))
    with psycopg2.connect(ADDRESS, cursor_factory=psycopg2.extras.RealDictCursor) as connection:
        cursor = connection.cursor()
        cursor.execute(STATEMENT)
        cursor.execute("select 1 as one")
        yield cursor.fetchone()["one"]
    asyncio.run(in_a_loop())
"""

SOCKETS = """
import asyncio, os, socket

PORT = int(os.environ["MAIL_PORT"])

async def in_a_loop():
    reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
    return await reader.readline()

def main():
    with socket.create_server(("127.0.0.1", 0)) as own:
        socket.create_connection(own.getsockname()).close()
    how = open("how.txt").read()
    if how == "blocking":
        yield socket.create_connection(("127.0.0.1", PORT)).recv(3)
    elif how == "loop":
        yield asyncio.run(in_a_loop())
    elif how == "pymysql":
        import pymysql
        pymysql.connect(host="127.0.0.1", port=PORT, read_timeout=1)
    elif how == "grpc":
        import grpc
        grpc.insecure_channel(f"127.0.0.1:{PORT}").unary_unary("/shop/Order")(b"", timeout=1)
"""

ON_CREWAI = """
import os, smtplib, sqlite3, subprocess, sys, requests
from crewai import Agent, Crew, Task
from crewai.flow.flow import Flow, listen, start

def notify(output):
    requests.post(os.environ["WEB"] + "/mail", output.raw)

class Shop(Flow):
    @start()
    def draft(self):
        clerk = Agent(role="Clerk", goal="Help.", backstory="Careful.", llm="gpt-4o-mini")
        job = Task(description="Draft it.", expected_output="A line.", agent=clerk, callback=notify)
        return Crew(agents=[clerk], tasks=[job]).kickoff().raw

    @listen(draft)
    def deliver(self, text):
        with smtplib.SMTP("127.0.0.1", int(os.environ["MAIL_PORT"]), "here") as smtp:
            smtp.sendmail("me@a.test", "you@a.test", text)
        subprocess.run("echo once>> " + os.path.join("..", "started"), shell=True)
        if os.path.exists("shop.db"):
            sqlite3.connect("shop.db", isolation_level=None).execute("insert into orders values (1)")

Shop().kickoff()
"""


def orders(project):
    with closing(sqlite3.connect(project.folder / "shop.db")) as database:
        return [item for (item,) in database.execute("select * from orders")]


def make_shop(project):
    with closing(sqlite3.connect(project.folder / "shop.db")) as database:
        database.execute("create table orders (item)")


def test_a_served_mail_makes_no_connection_and_a_changed_one_waits(project, mail_server):
    write_hook(project, MAIL)
    project.cli("run")
    first = project.take()
    assert (len(mail_server.take()), first[1]) == (3, "{'nobody@a.test': (550, b'unknown')}")
    assert b"83749201" not in stored(project)
    project.cli("replay")
    assert (project.take(), mail_server.take()) == (first, [])
    project.replace("program.py", "By hand", "By foot")
    project.cli("replay", code=3)
    assert mail_server.take() == []
    project.cli("replay", "--tools", "rerun")
    assert mail_server.take() == ["connection", "By foot\r\n"]


def test_a_process_is_served_with_its_output_until_its_script_changes(project, web):
    write_hook(project, PROCESSES)
    project.write(
        "script.py", "import sys; print('script', file=open('../started', 'a')); print('one'); sys.stderr.write('two')"
    )
    subprocess.run([sys.executable, "-c", "import hook; hook.before({})"], check=True)
    alone = project.take(), project.take("../started"), web.take()
    project.cli("run")
    assert (project.take(), project.take("../started"), web.take()) == alone
    for options in [], ["--offline"]:
        project.cli("replay", *options)
        assert (project.take(), project.take("../started"), web.take()) == (alone[0], [], [])
    project.replace("script.py", "one", "three")
    project.cli("replay", code=3)
    project.cli("replay", "--tools", "rerun")
    assert project.take("../started") == ["script"]


def test_an_interactive_process_is_a_question(project):
    talk = "subprocess.Popen([sys.executable, '-Sc', 'print(end=input())'], stdin=-1, stdout=-1)"
    write_hook(project, f"import subprocess, sys\ndef main(): yield {talk}.communicate(b'hello')[0]")
    project.cli("run")
    assert project.take() == ["b'hello'"]
    project.cli("replay", code=3)


def test_sqlite_asks_only_about_a_write_to_a_file(project):
    write_hook(project, SQLITE)
    project.write("mode.txt", "writes")
    project.cli("run")
    made = ["execute", "many", "sqlalchemy", "aiosqlite", "direct"]
    project.cli("replay", code=3)
    project.cli("replay", "--tools", "stub")
    assert orders(project) == made
    project.write("mode.txt", "reads")
    project.cli("replay", "--offline")
    assert project.take()[-1] == "(5,)"


def test_a_tool_sees_its_database_change_and_is_seen_to_use_a_connection_that_was_open(project, mail_server):
    project.write(
        "tools.py",
        '''
        import os, socket, sqlite3
        line = socket.create_connection(("127.0.0.1", int(os.environ["MAIL_PORT"])))

        def count() -> str:
            """Count the orders."""
            found = sqlite3.connect("shop.db").execute("select count(*) from orders").fetchone()[0]
            if found > 1:
                line.sendall(b"DATA\\r\\nfull\\r\\n.\\r\\n")
            return f"{found} orders"
        ''',
    )
    rules = [{"when": f"{number} orders", "text": f"Saw {number}."} for number in range(3)]
    project.write("replies.yaml", [*rules, {"tool_calls": [call("count")]}])
    project.write("crew.yaml", {"agents": {"w": agent("W", tools=[code("tools.count")])}, "tasks": [task("t", "w")]})
    make_shop(project)
    project.cli("run")
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as database:
        database.execute("insert into orders values (1)")
        assert "Saw 1." in project.cli("replay", "--tools", "rerun").out
        database.execute("insert into orders values (2)")
    project.cli("replay", "--tools", "rerun")
    assert [span["kind"] for span in project.json("show")["spans"]].count("request") == 2  # on import, and in the tool


def test_postgres_is_read_freely_written_once_and_left_alone_offline(project):
    def count():
        with psycopg.connect(address) as connection:
            return connection.execute("select count(*) from orders").fetchone()[0]

    write_hook(project, POSTGRES)
    project.write("statement.sql", "insert into orders values ('a')")
    with postgres() as address:
        project.write("../address", address)
        project.cli("run")
        assert b"s3cret-of-the-db" not in stored(project)
        project.cli("replay", code=3)
        project.cli("replay", "--tools", "stub")
        assert count() == 5
        project.write("statement.sql", "select * from orders")
        project.cli("replay")
    assert "connect to 127.0.0.1" in project.cli("replay", "--offline", code=3).err


def test_an_unknown_connection_is_a_question_and_never_made_offline(project, mail_server):
    write_hook(project, SOCKETS)
    project.write("how.txt", "blocking")
    project.cli("run")
    assert (project.take(), mail_server.take()) == (["b'220'"], ["connection"])
    project.cli("replay", code=3)
    for how in "loop", "pymysql", "grpc":
        project.write("how.txt", how)
        project.cli("replay", "--offline", code=3)
    project.write("how.txt", "only to itself")
    project.cli("replay", "--offline")
    assert mail_server.take() == []


def test_a_flow_and_a_callback_on_crewai_act_once(project, server, web, mail_server):
    project.write("main.py", ON_CREWAI)
    project.cli("run", "main.py")
    assert (web.take(), len(mail_server.take()), project.take("../started")) == (["POST /mail"], 2, ["once"])
    project.cli("replay", "--offline")
    make_shop(project)
    project.cli("replay", code=3)
    assert (web.take(), mail_server.take(), project.take("../started"), orders(project)) == ([], [], [], [])


@pytest.mark.parametrize(
    ("statement", "effect"),
    [
        ("/* insert */ SELECT 'delete; drop' FROM t FOR UPDATE", "reads"),
        ("(select 1) union (select 2)", "reads"),
        ("COPY (SELECT 1) TO STDOUT", "reads"),
        ("WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", "writes"),
        ("select * into copy from t", "writes"),
        ("select 1; drop table t", "writes"),
        ("EXPLAIN ANALYZE UPDATE t SET a = 1", "writes"),
        ("select nextval('orders')", "writes"),
        ("select shop.create_order(1), pgmq.send('q', '{}')", "writes"),
        ("select created_at, max(update_count), insert('abc', 1, 1, 'x') from t", "reads"),
        ("create table t (a)", "writes"),
        ("CALL refund(1)", "writes"),
        ("BEGIN; create unique index if not exists i on t (a); COMMIT;", "none"),
        ("create trigger if not exists g after insert on t begin delete from u; end;", "none"),
    ],
)
def test_what_a_statement_does(statement, effect):
    assert effect_of(statement) == effect


def test_uvloop_takes_its_protocol_by_name_as_it_does_without_us():
    class Loop:
        async def create_connection(self, protocol_factory, host=None, port=None, *, sock=None):
            return protocol_factory, sock

    patch_uvloop(SimpleNamespace(Loop=Loop))
    assert asyncio.run(Loop().create_connection(protocol_factory=list, sock=7)) == (list, 7)


def test_a_thread_finishes_after_the_program_has_called_exit(project, web):
    write_hook(project, "def main(): yield 1")
    project.write(
        "main.py",
        """
        import os, sys, threading, urllib.request
        from crewtui import Crew

        Crew.from_file("crew.yaml").kickoff()
        threading.Timer(0.1, urllib.request.urlopen, [os.environ["WEB"] + "/mail", b"late"]).start()
        sys.exit(0)
        """,
    )
    project.cli("run", "main.py")
    assert web.take() == ["POST /mail"]
