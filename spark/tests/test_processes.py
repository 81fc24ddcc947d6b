"""Faults in the middle of a task. A server holds back part of a file, so that they come at a known moment."""

import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from processes import descendants, eventually, executors_workers

ROWS = 1_000_000
LISTENING = "0A"


class Gate(BaseHTTPRequestHandler):
    def do_GET(self):
        data, server = self.server.data, self.server
        first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", self.headers["Range"]).groups()
        first, end = (int(first), int(last) + 1) if first else (len(data) - int(last), len(data))
        # A row group in the middle of each of two splits, and not the footer.
        if any(first <= share * len(data) < end for share in (0.25, 0.65)):
            server.held.append(first)
            server.opened.wait()
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{end - 1}/{len(data)}")
        self.send_header("Content-Length", str(end - first))
        self.send_header("ETag", '"1"')
        try:
            self.end_headers()
            self.wfile.write(data[first:end])
        except OSError:  # its reader is gone
            pass

    def log_message(self, *_):
        pass


class Stalled:
    """A query whose two tasks each wait for the server."""

    def __init__(self, spark, frame, server, pool):
        self.spark, self.server = spark, server
        self.query = frame.selectExpr("count(id)", "sum(id)")
        self.result = pool.submit(self.query.collect)
        assert eventually(lambda: len(set(server.held)) == 2)
        self.workers = executors_workers()
        assert len({worker.parent for worker in self.workers}) == len(self.workers) == 2

    def finishes_rightly(self):
        self.server.opened.set()
        return self.result.result() == [(ROWS, ROWS * (ROWS - 1) // 2)]

    def failed_tasks(self):
        self.spark._jsc.sc().listenerBus().waitUntilEmpty()
        tracker = self.spark.sparkContext.statusTracker()
        jobs = [tracker.getJobInfo(job) for job in sorted(tracker.getJobIdsForGroup())[-2:]]
        return sum(tracker.getStageInfo(stage).numFailedTasks for job in jobs for stage in job.stageIds)


@pytest.fixture
def stalled(spark, load, write):
    path = write({"id": np.arange(ROWS)}, row_group_size=ROWS // 10, compression="none", use_dictionary=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Gate) as server, ThreadPoolExecutor() as pool:
        server.data, server.held, server.opened = path.read_bytes(), [], threading.Event()
        pool.submit(server.serve_forever, 0.05)
        try:
            frame = load(f"http://127.0.0.1:{server.server_port}/rows.parquet", **{"storage.timeout": "10m"})
            yield Stalled(spark, frame, server, pool)
        finally:
            server.opened.set()
            server.shutdown()


def test_a_killed_worker_ends_in_a_retry(stalled):
    killed, other = stalled.workers
    os.kill(killed.pid, signal.SIGKILL)
    assert eventually(lambda: not killed.alive())
    assert stalled.finishes_rightly()
    assert stalled.failed_tasks() == 1
    assert other.alive()


def test_a_cancelled_job_leaves_nothing_running(spark, stalled):
    spark.sparkContext.cancelAllJobs()
    assert "cancel" in str(stalled.result.exception())
    # While the server still holds back, each worker drops its task and its requests, and is kept for the next.
    assert eventually(lambda: all(len(worker.sockets()) == 1 for worker in stalled.workers))
    assert executors_workers() == stalled.workers


def test_everything_listens_on_loopback(stalled):
    addresses = {address for process in descendants() for address, state in process.sockets() if state == LISTENING}
    assert addresses
    assert addresses <= {"0100007F", "0000000000000000FFFF00000100007F"}
    assert stalled.finishes_rightly()


def test_a_dead_executor_takes_its_worker(stalled):
    orphan = stalled.workers[0]
    os.kill(orphan.parent, signal.SIGKILL)
    assert eventually(lambda: not orphan.alive())
    assert stalled.finishes_rightly()
