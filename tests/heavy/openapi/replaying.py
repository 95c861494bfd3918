"""Requests that are written as JSON, so that the fuzzer's process can repeat them."""


def send(http, steps):
    for method, path, body in steps:
        content = {"content": bytes.fromhex(body["hex"])} if "hex" in body else body
        yield http.request(method, path, **content)
