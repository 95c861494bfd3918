"""The tools with which a Worker reads documents, and gets ready to write them."""

from importlib.resources import files as package_files

from hiclaw.agents.tools import hands
from hiclaw.agents.tools.tool import Arguments, Bench, SandboxTool, Tool
from hiclaw.domain import text
from hiclaw.domain.errors import Invalid, Refusal
from hiclaw.sandbox import reading

# Only wheels, so that nothing is compiled. The last holds one font, for hosts that have none.
PACKAGES = (
    "'fpdf2>=2.8.5,<3' 'matplotlib>=3.9,<4' 'openpyxl>=3.1,<4' 'pypdf>=6' 'pypdfium2>=5,<6' "
    "'python-docx>=1.2,<2' 'python-pptx>=1,<2' 'xlsxwriter>=3.2,<4' noto-cjk-sans-otc==0.0.1"
)
_HELPER = "/tmp/hiclaw_documents.py"


@SandboxTool
async def read_document(workspace: Bench, args: hands.Read) -> str:
    """Read the text of a PDF, Word, Excel, PowerPoint or HTML file."""
    if not (kind := reading.kind_of(args.path)):
        raise Invalid(f"It reads {', '.join(reading.KINDS)}. For text, use `read`.")
    found = await reading.read_in(workspace.sandbox, kind, workspace.resolve(args.path))
    if not any(part for _, part in found.parts):
        raise Invalid(f"{args.path} cannot be read: {found.problem}.")
    return hands.page(found.text.encode(), args, workspace.window.output_bytes)


@SandboxTool
async def prepare_documents(workspace: Bench, args: Arguments) -> str:
    """Install the libraries and the font for making documents and charts."""
    helper = package_files("hiclaw.sandbox").joinpath("hiclaw_documents.py")
    await workspace.sandbox.write(_HELPER, helper.read_bytes())
    install = f"python3 -m pip install -q --user --no-compile --only-binary :all: {PACKAGES}"
    command = f"{install} --no-warn-script-location && python3 {_HELPER}"
    ran = await workspace.run(command, workspace.command_timeout)
    if ran.status or ran.timed_out:
        raise Refusal(text.clipped(ran.output, 2000))
    looking = "You can" if workspace.window.vision else "Your model takes no images, so you cannot"
    return f"Ready. Repeat this if a later turn finds them missing. {looking} look at pictures."


TOOLS: list[Tool] = [read_document, prepare_documents]
