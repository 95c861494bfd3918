"""What ends a command. Each message names the cause and the fix."""


class Failure(Exception):
    pass


class Unreachable(Failure):
    """The server gave no answer, so the request may or may not have been carried out."""


class Refused(Failure):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
