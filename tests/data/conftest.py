import hashlib
import http.server
import threading
from collections import Counter
from dataclasses import replace

import pytest

from osrbench.data import datasets
from osrbench.data.downloads import list_downloads


class MirrorHandler(http.server.BaseHTTPRequestHandler):
    """Serves `/MIRROR/FILE`, where MIRROR is `valid`, `truncated`, `corrupt`, `forbidden`, or
    `flaky`, which fails twice. Like Zenodo, it rejects a library's default User-Agent."""

    def do_GET(self):
        _, mirror, file_name = self.path.split("/")
        self.server.request_counts[self.path] += 1
        if mirror == "forbidden" or not self.headers["User-Agent"].startswith("osrbench/"):
            return self.send_error(403)
        if mirror == "flaky" and self.server.request_counts[self.path] <= 2:
            return self.send_error(503)
        content = self.server.files[file_name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        bodies = {"truncated": content[:9], "corrupt": content[::-1]}
        self.wfile.write(bodies.get(mirror, content))

    def log_message(self, *_):
        pass


@pytest.fixture
def serve_files(monkeypatch):
    """Return a function that serves `files` on loopback, and overrides their URLs and checksums."""
    server = http.server.HTTPServer(("127.0.0.1", 0), MirrorHandler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("osrbench.data.mirrors.RETRY_DELAYS_SECONDS", (0, 0))
    base_url = f"http://127.0.0.1:{server.server_port}"

    def serve_files(files, mirrors=("valid",)):
        server.files, server.request_counts = files, Counter()

        def redirect_download(download):
            file_name = download.archive.name
            urls = tuple(f"{base_url}/{mirror}/{file_name}" for mirror in mirrors)
            return replace(download, urls=urls, md5=hashlib.md5(files[file_name]).hexdigest())

        def list_local_downloads(dataset, part):
            return list(map(redirect_download, list_downloads(dataset, part)))

        monkeypatch.setattr(datasets, "list_downloads", list_local_downloads)

    yield serve_files
    server.shutdown()
    server.server_close()
