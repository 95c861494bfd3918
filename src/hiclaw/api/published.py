from starlette.types import ASGIApp

from hiclaw.api.context import Services


def in_front_of(app: ASGIApp, services: Services) -> ASGIApp:
    return app
