"""Runs the Python example on the commands of drivers.js."""

import ctypes
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from snowflake_ids import SnowflakeIds, _Lease

ids = None


def start(url, width, key):
    global ids
    ids = SnowflakeIds(url, key, int(width))
    return "started"


def mint(threads, count, pause_ms):
    def one_thread(_):
        minted = []
        for _ in range(int(count)):
            minted.append(str(ids.next_id()))
            if pause_ms != "0":
                time.sleep(int(pause_ms) / 1000)
        return " ".join(minted)

    with ThreadPoolExecutor(int(threads)) as pool:
        return ";".join(pool.map(one_thread, range(int(threads))))


def sample(kind, at_or_after, text):
    lease = _Lease({**json.loads(text), **({} if kind == "day" else {"stride": 1, "mask": 0})})
    ms = lease.first_ms_from(int(at_or_after))
    return " ".join(str(lease.id_at(ms, slot)) for slot in range(lease.width) if ms < lease.until)


def fork(how, count):
    """Forks while the holder's lock is held. Gives the parent's ids, then the child's."""
    reader, writer = os.pipe()
    lock = ids._holders[os.getpid()].lock
    lock.acquire()
    time.sleep(0.5)  # Until the renewing thread waits for the lock.
    child = os.fork() if how == "python" else ctypes.PyDLL(None).fork()
    if child == 0:
        try:
            with open(writer, "w") as pipe:
                pipe.write(mint(1, count, "0"))
        finally:
            os._exit(0)
    lock.release()
    os.close(writer)
    with open(reader) as pipe:
        both = f"{mint(1, count, '0')};{pipe.read()}"
    os.waitpid(child, 0)
    return both


COMMANDS = {"start": start, "mint": mint, "sample": sample, "fork": fork}

for line in sys.stdin:
    name, *words = line.rstrip("\n").split("\t")
    try:
        print(COMMANDS[name](*words), flush=True)
    except (KeyError, ValueError, TimeoutError) as error:
        print("error", repr(error), flush=True)
