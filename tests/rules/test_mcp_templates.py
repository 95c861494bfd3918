"""Templates, OpenAPI files and masking."""

import json
from contextlib import suppress
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hiclaw.domain.errors import Invalid, TooLarge
from hiclaw.domain.mcp import finding, rest
from hiclaw.domain.mcp.masking import Mask
from hiclaw.domain.mcp.servers import Registration
from hiclaw.domain.mcp.templates import Template

USERS = [{"name": "ann", "age": 41, "on": True}, {"name": "bo", "age": 7, "on": False}]
DATA = {"users": USERS, "a.b": 1, "title": "Hi"}
AWKWARD = st.text(st.sampled_from('ab./\\?#&=%@:;"{}\r\n é'), max_size=12)


def connection(**registration):
    return Registration.parse(registration).connection()[0]


def one_tool(args=({"name": "x"},), **request):
    server = {"config": {"base": "https://api.test", "accessToken": "s3cret-token"}}
    tool = {"name": "t", "args": args, "requestTemplate": request}
    return connection(template=json.dumps({"server": server, "tools": [tool]})).definition


def build(definition, at=0, /, **arguments):
    return rest.build(definition.server, definition.tools[at], arguments, {})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{.title | upper}} {{.missing.deep}}{{.users.1.name}}", "HI bo"),
        (
            "{{range $i, $u := .users}}{{add $i 1}}.{{$u.name}}{{$.title}} {{end}}",
            "1.annHi 2.boHi ",
        ),
        ("{{range .none}}x{{else}}empty{{end}}", "empty"),
        ("{{if .no}}a{{else if gt (len .users) 1}}b{{else}}c{{end}}d", "bd"),
        ('a \n{{- /* why }} */ -}}\n b{{ "}}" }}{{-1}}', "ab}}-1"),
        ("{{with .users.0}}{{toJson .}}{{end}}", '{"name":"ann","age":41,"on":true}'),
        ("{{$n := 0}}{{range .users}}{{$n = add $n .age}}{{end}}{{$n}}", "48"),
        ('{{.no | default "x" | b64enc}} {{index . "a.b"}}', "eA== 1"),
        ('{{gjson "users.#(age>=30)#.name"}} {{gjson "users.#"}}', '["ann"] 2'),
        ('{{gjson `users.#(name=="bo").age`}} {{gjson `a\\.b`}}', "7 1"),
        ('{{gjson "users.@reverse.#.name" | join ", "}}', "bo, ann"),
    ],
)
def test_the_template_language(source, expected):
    assert Template(source).render(DATA) == expected


@pytest.mark.parametrize(
    "source", ["{{if .a}}", "{{end}}", "{{.a", "{{now}}", "{{(.a}}", '{{gjson "{a,b}"}}', "{{}}"]
)
def test_what_is_not_supported_is_refused_when_it_is_read(source):
    with pytest.raises(ValueError):
        Template(source)


WORDS = (
    'if else end range with $x := = , | ( ) . .users .title 1 "s" add len index gjson join trunc'
)
ACTIONS = st.lists(st.sampled_from(WORDS.split()), max_size=4).map(" ".join)


@given(st.lists(ACTIONS.map("{{{{{}}}}}".format) | st.text('{}-" a', max_size=4), max_size=4))
def test_any_template_renders_or_is_refused(parts):
    try:
        template = Template("".join(parts))
    except ValueError:
        return
    with suppress(Invalid):
        assert isinstance(template.render(DATA), str)


def test_rendering_is_bounded():
    doubling = '{{$s := "x"}}{{range .}}{{$s = toJson (list $s $s)}}{{end}}'
    for source in ("{{range $}}" * 5 + "{{end}}" * 5, doubling):
        with pytest.raises(Invalid, match="too many steps"):
            Template(source).render(list(range(100)))


@given(AWKWARD, st.sampled_from(["{x}", "{{.args.x}}", "{{with .args}}{{.x}}{{end}}"]))
@example("..", "{x}")
@example("a/../b", "{x}")
@example("", "{x}")
def test_an_argument_is_one_path_segment_or_one_query_value(value, hole):
    definition = one_tool(url="{{.config.base}}/a/" + hole + "/z?q=" + hole)
    try:
        url = urlsplit(build(definition, x=value).url)
    except Invalid:
        assert not value or "." in value
        return
    assert value and ".." not in value.split("/")
    assert (url.netloc, url.fragment) == ("api.test", "")
    assert list(map(unquote, url.path.split("/"))) == ["", "a", value, "z"]
    assert parse_qsl(url.query) == [("q", value)]


@given(AWKWARD)
def test_an_argument_is_one_value_of_a_body(value):
    body = '{"a": "<{{.args.x}}>", "b": {{toJson .args.x}}, "c": {{.args.x}}, "d": "\\""}'
    sent = json.loads(build(one_tool(url="https://api.test", body=body), x=value).body)
    assert list(sent) == ["a", "b", "c", "d"]
    assert (sent["a"], sent["b"]) == (f"<{value}>", value)


@pytest.mark.parametrize("value", ["a\r\nX-Admin: 1", "a\nb", "a\0"])
def test_an_argument_adds_no_header(value):
    templated = one_tool(url="https://api.test", headers=[{"key": "X", "value": "{{.args.x}}"}])
    placed = one_tool([{"name": "x", "position": "header"}], url="https://api.test")
    for definition in (templated, placed):
        with pytest.raises(Invalid, match="one line"):
            build(definition, x=value)


@pytest.mark.parametrize(
    "url", ["{{.args.x}}", "https://{x}.api.test/", "https://api.test{{.args.x}}", "file:///a"]
)
def test_an_argument_cannot_choose_the_host(url):
    with pytest.raises(Invalid, match="host"):
        one_tool(url=url)


def test_arguments_go_where_the_template_puts_them():
    args = [{"name": "x"}, {"name": "n", "default": 2}, {"name": "c", "position": "cookie"}]
    given = {"x": "a b", "c": "1; admin=1"}
    url = "https://api.test/"
    assert build(one_tool(args, url=url, argsToUrlParam=True), **given).url == f"{url}?x=a%20b&n=2"
    assert build(one_tool(args, url=url, argsToJsonBody=True), **given).body == b'{"x":"a b","n":2}'
    form = build(one_tool(args, url=url, argsToFormBody=True), **given)
    assert (form.body, form.headers["cookie"]) == (b"x=a%20b&n=2", "c=1%3B%20admin%3D1")
    with pytest.raises(Invalid, match="no argument 'role'"):
        build(one_tool(args, url=url, argsToJsonBody=True), role="admin")
    with pytest.raises(Invalid, match="passthrough"):
        one_tool(url=url, security={"id": "a", "passthrough": True})


PETS = """
openapi: 3.0.3
servers: [{url: "https://{region}.pets.test/v1", variables: {region: {default: eu}}}]
security: [{key: []}]
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, schema: {type: integer}}]
    put:
      operationId: replace pet
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}
    post:
      requestBody: {content: {application/json: {schema: {type: array}}}}
    patch:
      requestBody: {content: {image/png: {}}}
components:
  securitySchemes: {key: {type: apiKey, in: query, name: api_key}}
  schemas:
    Pet:
      allOf: [{required: [name], properties: {name: {type: string}}}]
      properties: {parent: {$ref: "#/components/schemas/Pet"}, id: {readOnly: true}}
"""


def test_an_openapi_file_becomes_tools():
    found, notes = Registration.parse({"openapi": PETS, "credential": "k3y-k3y"}).connection()
    assert notes == ["PATCH /pets/{id} is left out: its body is neither JSON nor a form"]
    listings = [tool.listing for tool in found.definition.tools]
    assert [tool["name"] for tool in listings] == ["post_pets_id", "replace_pet"]
    assert listings[1]["inputSchema"]["required"] == ["id", "name"]
    put = build(found.definition, 1, id=7, name="Rex")
    assert (put.url, put.body) == (
        "https://eu.pets.test/v1/pets/7?api_key=k3y-k3y",
        b'{"name":"Rex"}',
    )
    assert build(found.definition, 0, id=7, body=[1]).body == b"[1]"


def test_a_file_that_unfolds_without_end_is_refused():
    lines = ["a0: &a0 [1]", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40))]
    with pytest.raises(TooLarge):
        connection(template="\n".join(lines))


def test_every_github_tool_builds_a_request_and_can_be_found():
    definition = connection(preset="github", credential="s3cret-token").definition
    samples = {"string": "x", "integer": 1, "boolean": True, "array": [], "object": {}}
    for at, tool in enumerate(definition.tools):
        arguments = {a.name: a.json_schema.get("enum", [samples[a.type]])[0] for a in tool.args}
        request = build(definition, at, **arguments)
        assert request.url.startswith("https://api.github.com/") and "{" not in request.url
        assert request.headers["authorization"] == "Bearer s3cret-token"
        assert request.method == "GET" or "owner" not in json.loads(request.body)
    tools = {f"github/{tool.name}": tool.listing for tool in definition.tools}
    assert finding.describe(tools, "merge the pull request").startswith("github/merge_pull_request")
    assert finding.describe(tools, "list branch").startswith("github/list_branches")
    (branches,) = [tool for tool in definition.tools if tool.name == "list_branches"]
    assert rest.result_text(branches, 200, '[{"name":"main","commit":{"sha":"a1"}}]') == "main a1\n"


@given(st.text('ABC123/+="é', min_size=6, max_size=20), AWKWARD)
def test_a_credential_is_masked_as_it_is_commonly_echoed(secret, around):
    mask = Mask([f"Bearer {secret}"])
    for form in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1]):
        masked = mask({"content": [{"text": around + form + around}]})["content"][0]["text"]
        assert form not in masked and "[hidden]" in masked
