"""A conversation as stored: append-only, and the same for every provider."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from hiclaw.domain.records import Json


class Heard(BaseModel):
    """What people, other agents or the server told the agent."""

    role: Literal["heard"] = "heard"
    text: str


class Call(BaseModel):
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be valid JSON
    details: Json | None = None  # opaque, like reasoning: Gemini signs its calls


class Reasoning(BaseModel):
    """Opaque to us, and replayed only to the model that wrote it."""

    text: str
    field: str | None = None
    signature: str | None = None


class Reply(BaseModel):
    role: Literal["reply"] = "reply"
    model: str
    text: str = ""
    calls: list[Call] = []
    reasoning: list[Reasoning] = []
    cut_off: bool = False


class Result(BaseModel):
    role: Literal["result"] = "result"
    call: str
    text: str
    failed: bool = False


Item = Heard | Reply | Result
_item: TypeAdapter[Item] = TypeAdapter(Annotated[Item, Field(discriminator="role")])


def stored(item: Item) -> Json:
    return {"v": 1, **item.model_dump()}


def loaded(content: Json) -> Item:
    return _item.validate_python(content)
