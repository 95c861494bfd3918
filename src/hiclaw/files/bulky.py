"""Work that takes hundreds of MiB for a moment, such as decoding an image."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_thread = ThreadPoolExecutor(1, "bulky")


async def one_at_a_time(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    return await asyncio.get_running_loop().run_in_executor(_thread, work, *arguments)
