"""A dashboard that people reach through nginx, with TLS and under a name of its own."""

import contextlib
import shutil
import socket
import subprocess

import pytest
from playwright.sync_api import expect

from dashboard import chromium, drawn, served
from lab import eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("/usr/sbin/nginx"), reason="no nginx")]
NAME = "lab.localhost"  # A browser takes any such name for loopback.
CONF = """
daemon off; master_process off; pid pid; error_log errors; events {{}}
http {{
    access_log requests;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate key.pem; ssl_certificate_key key.pem;
        location / {{ proxy_pass {inner}; proxy_set_header Host $http_host; }}
    }}
}}"""
SHEET = "repeat,settings.work_mem,tps\n" + "".join(f"{n},4MB,{10 + n}\n{n},8MB,{20 + n}\n" for n in range(1, 4))


@contextlib.contextmanager
def proxied(lab, inner):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    signing = f"openssl req -x509 -nodes -newkey rsa:2048 -subj /CN={NAME} -keyout key.pem -out key.pem"
    subprocess.run(signing.split(), cwd=lab.folder, check=True, capture_output=True)
    conf = lab.write("nginx.conf", CONF.format(port=port, inner=inner))
    with subprocess.Popen(["/usr/sbin/nginx", "-p", lab.folder, "-e", "errors", "-c", conf]) as nginx:
        try:
            eventually((lab.folder / "pid").exists)
            yield f"https://{NAME}:{port}"
        finally:
            nginx.terminate()


def test_a_person_signs_in_imports_and_is_shut_out_again(lab):
    token = lab.run("token", "add", "kim", "--role", "runner").stdout.splitlines()[-1]
    with served(lab, "--allow-host", NAME) as inner, proxied(lab, inner) as address, chromium() as browser:
        page, asked = browser.new_page(base_url=address, ignore_https_errors=True), []
        page.on("request", lambda request: asked.append(request.url))
        assert page.goto("/queue").status == 401
        page.goto(f"/sign-in#token={token}")
        expect(page.get_by_text("Signed in as kim")).to_be_visible()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        page.goto("/upload")
        page.get_by_label("Or paste").fill(SHEET)
        page.get_by_label("Name").fill("sheet")
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="sheet").click()
        assert len(drawn(page, "effects")[0][0]) == 6
        assert lab.json("show", "sheet")["owner"] == "kim"
        lab.run("token", "remove", "kim")
        assert page.reload().status == 401
    assert all(url.startswith(address) for url in asked)
    assert token not in (lab.folder / "requests").read_text()
