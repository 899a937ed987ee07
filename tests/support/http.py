"""Requests to the tests' own servers."""

from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


def status(url, method="GET", body=None, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, body, headers, method=method)) as response:
            return response.status
    except HTTPError as error:
        return error.code
