"""Stands in for a CLI: sends model requests on one connection, and prints their median time in milliseconds."""

import http.client
import os
import statistics
import time
from urllib.parse import urlsplit

REQUESTS = 500
PROMPT = b"x" * 20_000


def main() -> None:
    url = urlsplit(os.environ["ANTHROPIC_BASE_URL"])
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    proxy = urlsplit(os.environ.get("HTTPS_PROXY", ""))
    connection = http.client.HTTPSConnection(proxy.netloc or url.netloc)
    if proxy.netloc:
        connection.set_tunnel(url.netloc)
    times = []
    for _ in range(REQUESTS):
        start = time.perf_counter()
        connection.request("POST", f"{url.path.rstrip('/')}/v1/messages", PROMPT, headers)
        response = connection.getresponse()
        response.read()
        times.append(time.perf_counter() - start)
        assert response.status == 200, response.status
    print(statistics.median(times) * 1000)


if __name__ == "__main__":
    main()
