import threading

import pytest

from shotlab import review_server


@pytest.fixture
def serve():
    """Serve a library's review, and return its address."""
    servers = []

    def start(library, *options):
        servers.append(server := review_server(library, *options))
        threading.Thread(target=server.serve).start()
        return server.url

    yield start
    for server in servers:
        server.stop()
