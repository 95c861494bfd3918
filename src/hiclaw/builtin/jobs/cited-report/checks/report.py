"""The argument names the check."""

import os
import re
import sys
from pathlib import Path

GIVEN = [path.stem for path in Path(os.environ["JOB"], "files").iterdir()]
FIGURES = {
    "the corrected total, 46,210": (r"46[,， ]?210|4\.62\d? ?万", "05-更正说明"),
    "the spending, 66.3 万元": (r"66\.30? ?万|663,?000", "04-工作会纪要"),
    "the budget, 60 万元": (r"(?<![\d.])60(\.0+)? ?万|600,?000", "01-试点方案"),
    "the satisfaction, 87.5%": (r"87\.5 ?[%％]", "03-读者调查"),
}
path = min(Path().rglob("report.md"), key=lambda path: len(path.parts), default=None)
if not path:
    sys.exit("no report.md was delivered")
TEXT = path.read_text(encoding="utf-8-sig").replace("*", "")
PARAGRAPHS = re.split(r"\n\s*\n", TEXT)


def language():
    count = len(re.findall(r"[\u4e00-\u9fff]", TEXT))
    if not 400 <= count <= 2500:
        sys.exit(f"it has {count} Chinese characters")


def figures():
    for name, (pattern, source) in FIGURES.items():
        stating = [paragraph for paragraph in PARAGRAPHS if re.search(pattern, paragraph)]
        if not stating:
            sys.exit(f"it does not give {name}")
        if not any(source in paragraph for paragraph in stating):
            sys.exit(f"no paragraph with {name} cites {source}")


def sources():
    for paragraph in PARAGRAPHS:
        if re.search(r"49[,， ]?630", paragraph) and not re.search("更正|多计|原|误", paragraph):
            sys.exit("it gives the total of 49,630 without saying that it was corrected")
    for cited in re.findall(r"[\[【]([^\]】]+?)\.(?:md|pdf|docx?|xlsx?)", TEXT):
        if not any(cited.endswith(name) for name in GIVEN):
            sys.exit(f"it cites {cited}, which it was not given")


globals()[sys.argv[1]]()
