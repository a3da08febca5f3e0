"""Single HTTP requests to a test's own server, in which any header can be set."""

from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage


@dataclass
class Response:
    status: int
    headers: HTTPMessage
    text: str


def request(address, method, path, body=None, headers=None):
    with closing(HTTPConnection(address, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read().decode())
