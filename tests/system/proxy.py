"""The manual's nginx configuration with TLS on loopback, and a browser in front of it."""

import os
import shutil
import socket

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.test_docs import blocks
from yelp_pipeline.orchestration.services import LOOPBACK, free_ports

PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
NEEDED = "chromium", "nginx", "openssl"
MISSING = [name for name in NEEDED if not shutil.which(name, path=PATH)]
needs_proxy = pytest.mark.skipif(bool(MISSING), reason=f"needs {', '.join(MISSING)}")

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{ access_log off; {temporary_folders} {servers} }}
"""
TEMPORARY = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
# Only the browser resolves these names, and only to loopback.
BROWSER = ["--no-proxy-server", f"--host-resolver-rules=MAP *.test {LOOPBACK}, MAP * ~NOTFOUND"]
SEARCH = """async () => (await fetch("/ajax-api/2.0/mlflow/experiments/search", {
    method: "POST", headers: {"Content-Type": "application/json"}, body: '{"max_results": 9}',
})).status"""


class Proxy:
    def __init__(self):
        [self.port] = free_ports(1)
        self.airflow_url = f"https://airflow.test:{self.port}"
        self.mlflow_url = f"https://mlflow.test:{self.port}"

    def start(self, services, airflow_port, mlflow_port):
        (folder := services.logs / "nginx").mkdir()
        self.mlflow_port, [servers] = mlflow_port, blocks("deployment.md", "nginx")
        changes = {".example.com": ".test", "443": f"{LOOPBACK}:{self.port}", "/etc/ssl": folder}
        changes |= {":8080;": f":{airflow_port};", ":5000;": f":{mlflow_port};"}
        for old, new in changes.items():
            servers = servers.replace(old, str(new))
        temporary = " ".join(f"{name}_temp_path {name};" for name in TEMPORARY)
        (folder / "nginx.conf").write_text(
            NGINX.format(temporary_folders=temporary, servers=servers)
        )
        certify = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
        certify += ["-keyout", "pipeline.key", "-out", "pipeline.pem"]
        services.run("openssl", certify, {"PATH": PATH}, cwd=folder)
        nginx = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
        services.start("nginx", nginx, {"PATH": PATH})
        services.wait_until(self.is_listening, "nginx")

    def is_listening(self):
        with socket.socket() as client:
            return client.connect_ex((LOOPBACK, self.port)) == 0

    def check(self, airflow_password, mlflow_password):
        """Log in to both servers through the proxy, and use them."""
        login = {"username": "admin", "password": mlflow_password, "origin": self.mlflow_url}
        with sync_playwright() as playwright:
            chromium = shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER)
            context = browser.new_context(ignore_https_errors=True, http_credentials=login)
            context.set_default_timeout(120_000)
            self.check_airflow(context.new_page(), airflow_password)
            self.check_mlflow(context.new_page(), mlflow_password)
            browser.close()

    def check_airflow(self, page, password):
        requested, wanted = [], f"{self.airflow_url}/recommendations/?from=a+link&n=1"
        page.on("request", lambda request: requested.append(request.url))
        page.goto(wanted)
        page.locator("[name=username]").fill("admin")
        page.locator("[name=password]").fill(password)
        page.locator("[type=submit]").click()
        expect(page).to_have_url(wanted, timeout=120_000)
        assert page.goto(f"{self.airflow_url}/recommendations").ok
        assert all(url.startswith(self.airflow_url) for url in requested), requested
        # Airflow marks its cookies as secure only if it knows that the request came over TLS.
        with page.expect_response("**/api/v2/auth/logout") as logout:
            page.goto(f"{self.airflow_url}/api/v2/auth/logout")
        assert "Secure" in logout.value.header_value("set-cookie")

    def check_mlflow(self, page, password):
        assert page.goto(f"{self.mlflow_url}/version").ok
        assert page.evaluate(SEARCH) == 200
        search = f"http://{LOOPBACK}:{self.mlflow_port}/api/2.0/mlflow/experiments/search"
        options = {"json": {"max_results": 9}, "auth": ("admin", password), "trust_env": False}
        for header in {"Host": "other.test"}, {"Origin": "https://other.test"}:
            assert httpx2.post(search, headers=header, timeout=120, **options).status_code == 403
