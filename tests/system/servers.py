"""A real PostgreSQL and a real S3-compatible store on loopback, which can be restarted."""

import json
import os
import shutil
import signal
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg
from pyarrow import fs

from yelp_pipeline.core.files import remove
from yelp_pipeline.orchestration.services import LOOPBACK, Services, free_ports

# Debian keeps PostgreSQL's server programs off the path.
PATH = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
# Tests look for its first word wherever no credential may be.
SECRET = "hunter2/with@signs"


class Server:
    name: str
    stop_signal = signal.SIGKILL

    def __init__(self, services, folder):
        self.services, self.folder = services, folder

    def stop(self):
        (process := self.services.running.pop(self.name)).send_signal(self.stop_signal)
        process.wait()

    def is_up(self):
        with suppress(OSError, psycopg.OperationalError):
            self.ping()
            return True

    @classmethod
    @contextmanager
    def running(cls, **options):
        with tempfile.TemporaryDirectory() as folder, Services(Path(folder, "logs")) as services:
            (server := cls(services, Path(folder), **options)).start()
            yield server
            if cls.name in services.running:
                server.stop()


class Postgres(Server):
    name, stop_signal = "postgres", signal.SIGINT

    def __init__(self, services, folder, options=("-F",)):
        super().__init__(services, folder)
        [self.port], self.options = free_ports(1), options
        (folder / "password").write_text(SECRET)
        # It refuses to run as root.
        self.user = {"user": "nobody"} if os.getuid() == 0 else {}
        for path in [folder, folder / "password"] if self.user else []:
            shutil.chown(path, **self.user)
        self.env = {"PATH": PATH, "PGDATA": str(folder / "data"), "PGPORT": str(self.port)}
        create = ["initdb", "--no-sync", "--encoding=UTF8", "--auth=scram-sha-256"]
        create += ["--pwfile=password", "--username=admin"]
        services.run("initdb", create, self.env, cwd=folder, **self.user)

    def start(self):
        serve = ["postgres", "-h", LOOPBACK, "-k", "", *self.options]
        self.services.start(self.name, serve, self.env, cwd=self.folder, **self.user)
        self.services.wait_until(self.is_up, "PostgreSQL")

    def url(self, user="admin", database="postgres"):
        return f"postgresql://{user}:{quote(SECRET, safe='')}@{LOOPBACK}:{self.port}/{database}"

    def connect(self, *login):
        return psycopg.connect(self.url(*login), autocommit=True)

    def ping(self):
        self.connect().close()


class ObjectStore(Server):
    """SeaweedFS, with a bucket named `lists`."""

    name, access_key, region = "weed", "hunter2key", "us-east-1"

    def __init__(self, services, folder):
        super().__init__(services, folder)
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.port{suffix}" for part in parts for suffix in ("", ".grpc")]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://{LOOPBACK}:{self.ports['s3.port']}"
        keys = [{"accessKey": self.access_key, "secretKey": SECRET}]
        identities = [{"name": "admin", "credentials": keys, "actions": ["Admin"]}]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self.files = fs.S3FileSystem(
            access_key=self.access_key,
            secret_key=SECRET,
            region=self.region,
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
            request_timeout=60,
        )

    def start(self):
        options = self.ports | {
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "s3.ip.bind": LOOPBACK,
            "dir": self.folder,
            "s3.config": "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 32,
            "volume.minFreeSpace": "0",
        }
        command = ["weed", "server", "-s3", *(f"-{key}={value}" for key, value in options.items())]
        self.services.start(self.name, command, {"PATH": PATH}, cwd=self.folder)
        self.services.wait_until(self.is_up, "SeaweedFS")

    def stop(self):
        super().stop()
        # It would spend 15 s on an election if it found the state of its last one.
        remove(self.folder / f"m{self.ports['master.port']}")
        for name, port in self.ports.items():
            remove(Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock"))

    def url(self, prefix):
        login = f"{self.access_key}:{quote(SECRET, safe='')}"
        return f"s3://{login}@lists/{prefix}?endpoint_override={self.endpoint}&region={self.region}"

    def ping(self):
        self.files.create_dir("lists")
        with self.files.open_output_stream("lists/ping") as file:
            file.write(b"The volumes are ready." * 100)

    def read(self, path):
        with self.files.open_input_stream(f"lists/{path}") as file:
            return file.read()


def is_installed(*programs):
    return all(shutil.which(each, path=PATH) for each in programs)
