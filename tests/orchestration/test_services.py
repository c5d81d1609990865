import os
import subprocess
import time

import psutil
import pytest

from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.orchestration import reaper
from yelp_pipeline.orchestration.services import Services, python_command

pytestmark = pytest.mark.system

# Like Airflow's scheduler, it leaves a task running in a process group of its own.
PARENT = python_command(
    "-c",
    "import subprocess, time; subprocess.Popen(['sleep', '600'], process_group=0); time.sleep(600)",
)
OWNER = f"""
import os, pathlib, sys
from yelp_pipeline.orchestration.services import Services
with Services(pathlib.Path(sys.argv[1])) as services:
    services.start("server", {PARENT!r}, os.environ)
    print(services.running["server"].pid, flush=True)
    input()
"""


def start_parent(services, name):
    services.start(name, PARENT, os.environ)
    session = services.running[name].pid
    services.wait_until(lambda: len(reaper.members(session)) == 2, "its child")
    return session


def test_a_server_that_dies_is_named_and_takes_the_rest_down(tmp_path):
    message = pytest.raises(Unavailable, match=r"The scheduler ended.*scheduler\.log")
    with message, Services(tmp_path) as services:
        sessions = [start_parent(services, name) for name in ("api-server", "scheduler")]
        services.running["scheduler"].kill()
        services.wait_until(lambda: False, "the end")
    assert [reaper.members(session) for session in sessions] == [[], []]


def test_servers_end_even_if_their_owner_is_killed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(python_command("-c", OWNER, str(tmp_path)), **pipes) as owner:
        session = int(owner.stdout.readline())
        assert reaper.members(session)
        owner.kill()
    while reaper.members(session):  # pytest's time-out fails the test
        time.sleep(0.1)


def test_a_process_that_ignores_the_request_is_killed():
    deaf = "import signal; signal.signal(15, signal.SIG_IGN); print(flush=True); signal.pause()"
    with psutil.Popen(
        python_command("-c", deaf), stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        process.stdout.readline()
        reaper.stop(process.pid, grace_seconds=0.3)
        assert process.wait() == -9


def test_a_log_begins_anew_under_its_running_server(tmp_path):
    chatty = "import time\nfor n in range(9999): print(f'{n:04}', flush=True); time.sleep(0.01)"
    with Services(tmp_path) as services:
        services.start("server", python_command("-c", chatty), os.environ)
        services.wait_until(services.log("server").read_text, "a line")
        services.rotate_logs()
        services.watch(0.1)
        later = services.wait_until(services.log("server").read_text, "a line").split()
    earlier = (tmp_path / "server.log.1").read_text().split()
    assert earlier[0] == "0000" and int(earlier[-1]) < int(later[0])


def test_a_failed_command_and_a_vain_wait_point_to_the_logs(tmp_path):
    with Services(tmp_path) as services:
        with pytest.raises(Unavailable, match=r"status 3.*migration\.log"):
            services.run("migration", python_command("-c", "raise SystemExit(3)"), os.environ)
        with pytest.raises(Unavailable, match=r"Timed out after waiting \d+ s for MLflow"):
            services.wait_until(lambda: False, "MLflow", seconds=0)
